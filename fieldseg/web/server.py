"""Serving one page, its files and its routes."""

import asyncio
import errno
import fcntl
import ipaddress
import logging
import mimetypes
import signal
import socket
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from aiohttp import FormData, web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from fieldseg.errors import InputError
from fieldseg.web.access import Access

MAX_REQUEST_BYTES = 1 << 20

_SHARED_FILES = Path(__file__).parent / "static"
_GET_INTERFACE_ADDRESS = 0x8915  # SIOCGIFADDR

log = logging.getLogger(__name__)
# What a browser sends wrongly is answered with a 400, and is no news to the person at the terminal.
log.addFilter(lambda r: not (r.exc_info and isinstance(r.exc_info[1], HttpProcessingError)))


def make_app(files: Path) -> web.Application:
    """An application that serves the page in `files`. No request ever names a path on disk."""
    app = web.Application(middlewares=[_explain], client_max_size=MAX_REQUEST_BYTES)
    for file in (*_SHARED_FILES.iterdir(), *files.iterdir()):
        app.router.add_get("/" + file.name.removesuffix("index.html"), _constant(file))
    return app


def form_response(parts: Mapping[str, bytes]) -> web.Response:
    """Pictures and figures that belong together, for the browser's `Response.formData`."""
    form = FormData()
    for name, content in parts.items():
        form.add_field(name, content, filename=name)
    return web.Response(body=form())


def serve(app: web.Application, host: str, port: int) -> None:
    """Print the page's link, and serve until SIGINT or SIGTERM."""
    access = Access.for_host(host)
    access.protect(app)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        code = getattr(error, "errno", None)
        taken = code == errno.EADDRINUSE
        cause = (
            "already in use; choose another --port" if taken else "not an address of this machine"
        )
        cause = "permission denied" if code == errno.EACCES else cause
        raise InputError(f"cannot serve on {host} port {port}: {cause}") from None
    with listener:
        asyncio.run(_run(app, listener, access))


async def _run(app: web.Application, listener: socket.socket, access: Access) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    runner = web.AppRunner(app, access_log=None, logger=log, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        address, port = listener.getsockname()[:2]
        query = f"?token={access.token}" if access.token else ""
        for name in _names_of(address):
            print(f"Open http://{name}:{port}/{query}", flush=True)
        await stop.wait()
    finally:
        await runner.cleanup()


def _names_of(address: str) -> list[str]:
    """What to type into a browser to reach a socket that is bound to `address`."""
    if address == "0.0.0.0":
        return sorted(own_addresses(), key=lambda own: ipaddress.ip_address(own).is_loopback)
    if address == "::":
        return [socket.gethostname(), "[::1]"]
    return [f"[{address}]" if ":" in address else address]


def own_addresses() -> Iterator[str]:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        for _, name in socket.if_nameindex():
            with suppress(OSError):  # it has no IPv4 address
                request = struct.pack("40s", name.encode())
                yield socket.inet_ntoa(fcntl.ioctl(probe, _GET_INTERFACE_ADDRESS, request)[20:24])


def _constant(file: Path) -> Handler:
    content, (kind, _) = file.read_bytes(), mimetypes.guess_type(file)

    async def handle(_: web.Request) -> web.Response:
        return web.Response(body=content, content_type=kind, charset="utf-8")

    return handle


@web.middleware
async def _explain(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except InputError as error:
        return web.Response(status=400, body=str(error).encode(errors="replace"))
    except ConnectionError:
        raise web.HTTPBadRequest from None  # the browser left in the middle of its request
