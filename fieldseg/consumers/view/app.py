"""The page's routes. Each viewer asks for its next picture, so a slow one holds up nobody."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import cv2
from aiohttp import web

from fieldseg.consumers.view.feed import Feed
from fieldseg.consumers.view.state import describe
from fieldseg.sockets import Inlet
from fieldseg.web.server import form_response, make_app

_LONGEST_WAIT_S = 1.0


def give_way() -> None:
    """Leave the processor to the daemon. Threads started after this inherit it."""
    cv2.setNumThreads(0)
    os.nice(10)
    with suppress(OSError):  # a sandbox may forbid it
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))  # never preempts on waking


def view_app(endpoint: str) -> web.Application:
    Inlet(endpoint).close()  # refuses a mistyped endpoint
    arrived = asyncio.Event()
    feed: Feed

    async def listening(_: web.Application) -> AsyncIterator[None]:
        nonlocal feed
        feed = Feed(endpoint, partial(asyncio.get_running_loop().call_soon_threadsafe, arrived.set))
        yield
        feed.close()

    async def state(_: web.Request) -> web.Response:
        feed.want()
        return web.json_response(describe(feed))

    async def picture(request: web.Request) -> web.Response:
        feed.want()
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_WAIT_S):
                while not (newest := feed.picture) or str(newest.number) == request.query.get(
                    "has"
                ):
                    arrived.clear()
                    await arrived.wait()
                response = form_response(newest.parts)
                response.headers["Picture-Number"] = str(newest.number)
                return response
        return web.Response(status=204)

    app = make_app(Path(__file__).parent / "static")
    app.cleanup_ctx.append(listening)
    app.add_routes([web.get("/state", state), web.get("/picture", picture)])
    return app
