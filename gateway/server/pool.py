"""Telling a pooled connection that was stale from an upstream that read the request and then failed.

An upstream may close an idle connection just as a request is written to it. That request has not been made,
so sending it on a new connection is no retry. One that the upstream may have read is not resent,
with one exception: a prompt reset looks the same whether or not the request was read.
"""

import errno
import os
import socket
import struct
import sys
from contextvars import ContextVar
from time import monotonic
from typing import Any, Self
from weakref import WeakSet

import aiohttp
from aiohttp.connector import Connection

# Closing a socket with unread data resets it at once. A later reset may have cut off a model at work.
_PROMPT_RESET_SECONDS = 1
# We answer the end of a TLS session with an alert, which the upstream may still acknowledge.
_MAX_ALERT_BYTES = 31
_BYTES_ACKED = struct.Struct("=120xQ")  # in Linux's `struct tcp_info`


class Reuse:
    """Watches the pooled connection, if any, that a request within its `with` block is given."""

    def __init__(self) -> None:
        self._began: float | None = None
        self._socket: socket.SocketType | None = None
        self._acked = 0

    def __enter__(self) -> Self:
        _reuse.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        if self._socket is not None:
            self._socket.close()

    def watch(self, connection: Connection) -> None:
        self._began = monotonic()
        if sys.platform == "linux" and connection.transport is not None:
            # A duplicate, since the event loop closes its own before it reports a failure.
            descriptor = os.dup(connection.transport.get_extra_info("socket").fileno())
            self._socket = socket.SocketType(socket.AF_INET, socket.SOCK_STREAM, 0, descriptor)
            self._acked = _bytes_acked(self._socket)

    def was_stale(self, error: Exception) -> bool:
        if self._began is None:
            return False
        # A used connection has a count, unless the kernel is an emulated one that keeps none.
        if self._socket and self._acked and _bytes_acked(self._socket) - self._acked <= _MAX_ALERT_BYTES:
            return True
        is_reset = isinstance(error, OSError) and error.errno in (errno.ECONNRESET, errno.EPIPE)
        return is_reset and monotonic() - self._began < _PROMPT_RESET_SECONDS


_reuse: ContextVar[Reuse] = ContextVar("reuse")


class Pool(aiohttp.TCPConnector):
    def __init__(self) -> None:
        super().__init__(limit=0)
        self._used: WeakSet[object] = WeakSet()

    async def connect(self, *arguments: Any, **options: Any) -> Connection:
        connection = await super().connect(*arguments, **options)
        if connection.protocol not in self._used:
            self._used.add(connection.protocol)
            return connection
        try:
            _reuse.get().watch(connection)
        except OSError:
            connection.close()
            raise
        return connection


def _bytes_acked(connected: socket.SocketType) -> int:
    assert sys.platform == "linux"
    count: int = _BYTES_ACKED.unpack(
        connected.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _BYTES_ACKED.size)
    )[0]
    return count
