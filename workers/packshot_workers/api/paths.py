"""Refusing paths that would mean something else once decoded."""

from urllib.parse import unquote_to_bytes

from starlette.types import ASGIApp, Receive, Scope, Send

from packshot_workers.api.problems import Refusal


class UnambiguousPaths:
    """Middleware. Routing sees the decoded path, where the id `a%2Fimages%2Fb` would name an image of product `a`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        raw_path = scope.get("raw_path", b"")
        if b"%2f" in raw_path.lower():
            answer = Refusal(422, "an id in the path holds a slash").response()
        elif raw_path and unquote_to_bytes(raw_path) != scope["path"].encode():
            answer = Refusal(422, "an id in the path is not percent-encoded UTF-8").response()
        await answer(scope, receive, send)
