"""Who may ask, and how much a request may hold. It is settled before any route runs."""

from base64 import b64decode
from collections.abc import Callable
from hmac import compare_digest
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from volfit.errors import SettingError

LARGEST_BODY = 2_000_000  # bytes
LARGEST_UPLOAD = 10_000_000
UPLOAD_PATH = "/fit"
SHORTEST_TOKEN = 16
_OPEN_PATH = "/health"  # a monitor has no token, and learns no figure from it
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
]


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def require_protection(host: str, token: str | None) -> None:
    """Refuse to show the desk's figures to a network without a token worth the name."""
    if token is None and not is_loopback(host):
        raise SettingError(
            f"Serving on {host!r} would let other machines in, so it needs a token: set "
            f"VOLFIT_TOKEN to a secret of {SHORTEST_TOKEN} characters or more."
        )
    if token is not None and (len(token) < SHORTEST_TOKEN or token != token.strip()):
        raise SettingError(
            f"The token must have {SHORTEST_TOKEN} characters or more, and no space at either end."
        )


class Guard:
    """`page` gives a browser its refusal, from the status and the cause."""

    def __init__(
        self, app: ASGIApp, token: str | None, page: Callable[[int, str], Response]
    ) -> None:
        self._app, self._token, self._page = app, token, page

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received, most, what = 0, LARGEST_BODY, "A request"
        if scope["path"] == UPLOAD_PATH:
            most, what = LARGEST_UPLOAD, "An upload"

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > most:
                raise HTTPException(413, f"{what} may hold {most:,} bytes at most.")
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        answer = self._refusal(Headers(scope=scope), scope["path"]) or self._app
        return await answer(scope, receive_within_limit, send_with_headers)

    def _refusal(self, headers: Headers, path: str) -> Response | None:
        if self._token is None:
            # Otherwise a web page could read the figures, by pointing its own name at loopback.
            if is_loopback(_host(headers)):
                return None
            detail = "Without a token, this server answers only to localhost or a loopback address."
            return self._worded(headers, 403, detail)
        if path == _OPEN_PATH or compare_digest(_secret(headers), self._token.encode()):
            return None
        detail = "Send the token as `Authorization: Bearer TOKEN`, or as a browser's password."
        response = self._worded(headers, 401, detail)
        response.headers["WWW-Authenticate"] = 'Basic realm="volfit"'
        return response

    def _worded(self, headers: Headers, status: int, detail: str) -> Response:
        if is_browser(headers):
            return self._page(status, detail)
        return JSONResponse({"detail": detail}, status)


def is_browser(headers: Headers) -> bool:
    return "text/html" in headers.get("accept", "")


def _host(headers: Headers) -> str:
    try:
        return urlsplit(f"//{headers.get('host', '')}").hostname or ""
    except ValueError:
        return ""


def _secret(headers: Headers) -> bytes:
    scheme, _, value = headers.get("authorization", "").encode("latin-1").partition(b" ")
    if scheme.lower() != b"basic":
        return value if scheme.lower() == b"bearer" else b""
    try:
        return b64decode(value).partition(b":")[2]
    except ValueError:
        return b""
