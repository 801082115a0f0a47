"""The token that keeps other users of this computer out of the dashboard."""

import hmac
import os
import secrets

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ngm.errors import InputError

TOKEN_VARIABLE = "NGM_TOKEN"

_SHORTEST = 16
_OPEN_PATH = "/_stcore/health"
_REFUSAL = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="color-scheme" content="light dark">
<title>ngm</title>
<body style="font: 17px/1.5 system-ui, sans-serif; max-width: 34rem; margin: 18vh auto">
<h1>This dashboard is private</h1>
<p>Open the whole link that <code>ngm</code> shows in the terminal where it was started.
The link is new each time that ngm starts.</p>"""


def new_token() -> str:
    if len(token := os.environ.get(TOKEN_VARIABLE) or secrets.token_hex(24)) < _SHORTEST:
        raise InputError(f"${TOKEN_VARIABLE} is easy to guess. Use {_SHORTEST} or more characters.")
    return token


class TokenGate:
    """It stands before every page, download, upload and WebSocket.

    The token is exchanged for a cookie, and leaves the address, so a reload works without it.
    """

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token
        self._cookie = f"ngm-{port}"  # a browser shares a host's cookies among its ports
        self._pass = hmac.new(token.encode(), b"cookie", "sha256").hexdigest()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        await answer(scope, receive, send)

    def _answer(self, request: HTTPConnection) -> ASGIApp:
        is_page = request.scope["type"] == "http"
        if is_page and _are_same(request.query_params.get("token", ""), self._token):
            query = request.url.remove_query_params("token").query
            path = "/" + request.scope["path"].lstrip("/\\")
            response: Response = RedirectResponse(f"{path}?{query}" if query else path, 303)
            response.set_cookie(self._cookie, self._pass, httponly=True, samesite="lax")
            return response
        if _are_same(request.cookies.get(self._cookie, ""), self._pass):
            return self._app
        if not is_page:
            return WebSocketClose(1008)
        return self._app if request.scope["path"] == _OPEN_PATH else HTMLResponse(_REFUSAL, 403)


def _are_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())
