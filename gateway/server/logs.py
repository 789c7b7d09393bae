"""The log: readable on a terminal, JSON lines elsewhere, and never a place where a key can land."""

import logging
import sys
import traceback
from contextlib import suppress
from typing import Any

import orjson
import structlog
from structlog.typing import FilteringBoundLogger, Processor

from gateway.server.log_text import as_text
from gateway.settings import Settings

Log = FilteringBoundLogger


class _Stderr:
    """A full disk or a closed pipe loses a line, and must not lose the exchange with it."""

    def info(self, line: str) -> None:
        with suppress(OSError, ValueError):
            sys.stderr.write(line + "\n")
            sys.stderr.flush()

    debug = warning = error = info


def make_log(settings: Settings) -> Log:
    renderer = _renderer(settings)
    log: Log = structlog.wrap_logger(
        _Stderr(),
        processors=[structlog.processors.add_log_level, structlog.processors.TimeStamper("iso"), renderer],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
    ).bind()
    return log


def _renderer(settings: Settings) -> Processor:
    is_terminal = sys.stderr.isatty()
    if settings.log_format == "text" or (settings.log_format == "auto" and is_terminal):
        return lambda _logger, _method, event: as_text(event, colours=is_terminal)
    return structlog.processors.JSONRenderer(lambda line, **_: orjson.dumps(line).decode())


def described(error: BaseException) -> dict[str, Any]:
    """An exception's type and traceback. Its message is left out: it can quote a URL or an argument."""
    return {"error": type(error).__qualname__, "traceback": "".join(traceback.format_tb(error.__traceback__))}


class _LibraryHandler(logging.Handler):
    def __init__(self, log: Log) -> None:
        super().__init__(logging.ERROR)
        self._log = log

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        self._log.error("library_error", source=record.name, **(described(error) if error else {}))


def library_logger(log: Log) -> logging.Logger:
    """A logger for aiohttp, which would otherwise print malformed requests whole."""
    logger = logging.Logger("aiohttp.server")
    logger.addHandler(_LibraryHandler(log))
    return logger
