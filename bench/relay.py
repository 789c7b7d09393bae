"""The floor for a Python proxy: aiohttp on uvloop, copying bytes and checking nothing."""

import sys
from collections.abc import AsyncIterator

import aiohttp
import uvloop
from aiohttp import web

SESSION = web.AppKey("session", aiohttp.ClientSession)


def application(upstream: str) -> web.Application:
    async def pool(app: web.Application) -> AsyncIterator[None]:
        connector, jar = aiohttp.TCPConnector(limit=0), aiohttp.DummyCookieJar()
        async with aiohttp.ClientSession(upstream, connector=connector, cookie_jar=jar) as app[SESSION]:
            yield

    app = web.Application(client_max_size=64 << 20)
    app.cleanup_ctx.append(pool)
    app.router.add_post("/{path:.*}", relay)
    return app


async def relay(request: web.Request) -> web.StreamResponse:
    headers = request.headers.copy()
    del headers["Host"]
    body = await request.read()
    async with request.app[SESSION].post(request.rel_url, data=body, headers=headers) as answer:
        media_type = {"Content-Type": answer.headers["Content-Type"]}
        response = web.StreamResponse(status=answer.status, headers=media_type)
        await response.prepare(request)
        async for data in answer.content.iter_any():
            await response.write(data)
    return response


if __name__ == "__main__":
    upstream, port = sys.argv[1:]
    loop = uvloop.new_event_loop()
    web.run_app(application(upstream), host="127.0.0.1", port=int(port), access_log=None, loop=loop)
