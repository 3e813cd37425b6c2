"""Who may see a page: this machine's user, or whoever was given the link. Never another site."""

import ipaddress
import os
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from aiohttp import web
from aiohttp.typedefs import Handler

from fieldseg.errors import InputError

TOKEN_VARIABLE = "FIELDSEG_TOKEN"
_COOKIE_AGE_S = 30 * 86400

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    """Any other name may be made to point elsewhere, so it does not count."""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


@dataclass(frozen=True)
class Access:
    token: str | None
    """None on loopback."""

    @classmethod
    def for_host(cls, host: str) -> Self:
        if is_loopback(host):
            return cls(None)
        token = os.environ.get(TOKEN_VARIABLE) or secrets.token_urlsafe(16)
        if not re.fullmatch(r"[\w-]{16,128}", token, re.ASCII):
            raise InputError(f"{TOKEN_VARIABLE} must be 16 to 128 letters, digits, - or _")
        return cls(token)

    def protect(self, app: web.Application) -> None:
        app.middlewares.insert(0, self._guard)
        app.on_response_prepare.append(_add_headers)

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if _is_from_another_site(request):
            raise web.HTTPForbidden(text="Other web sites may not use this page.")
        if self.token is None:
            # A site can point its own name at 127.0.0.1, and would then count as this one.
            if not is_loopback(re.sub(r":\d+$", "", request.host).strip("[]").lower()):
                raise web.HTTPForbidden(text="Open this page as 127.0.0.1 or localhost.")
            return await handler(request)
        # Cookies ignore ports, and a machine may serve several pages.
        cookie = f"fieldseg-{request.get_extra_info('sockname', ('', 0))[1]}"
        offered = request.query.get("token") or request.cookies.get(cookie, "")
        if not (offered.isascii() and secrets.compare_digest(offered, self.token)):
            raise web.HTTPForbidden(text="Open the whole link that fieldseg printed at its start.")
        response = await handler(request)
        if "token" in request.query:
            response.set_cookie(
                cookie, self.token, max_age=_COOKIE_AGE_S, httponly=True, samesite="Strict"
            )
        return response


def _is_from_another_site(request: web.Request) -> bool:
    headers = request.headers
    own = f"http://{request.host}"
    if headers.get("Origin", own) != own:
        return True
    follows_a_link = request.path == "/" and headers.get("Sec-Fetch-Dest") == "document"
    site = headers.get("Sec-Fetch-Site", "none")
    return site not in ("same-origin", "none") and not follows_a_link


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
