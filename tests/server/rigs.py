"""What the server's tests share."""

import asyncio

from gateway.testing.replies import Call

GOOD = Call("note", '{"text":"A"}')
INVALID = Call("note", '{"text":5}')


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def raw_request(running, head, body=b""):
    """Send exact bytes, which a client library would tidy up, and return the whole answer."""
    host, port = running.gateway.url.removeprefix("http://").split(":")
    reader, writer = await asyncio.open_connection(host, port)
    writer.write(f"{head}\r\nHost: {host}:{port}\r\nConnection: close\r\n\r\n".encode() + body)
    answer = await reader.read()
    writer.close()
    return answer
