"""Bounds on what one API process holds at once, so that overload is refused and memory stays level."""

import asyncio

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from packshot_workers.api.problems import Refusal

MAX_REQUESTS_IN_FLIGHT = 512
MAX_BYTES_IN_FLIGHT = 200 * 2**20
STALL_SECONDS = 30


class Admission:
    """Middleware that counts unanswered /v1 requests, and their body bytes as they arrive."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._requests = 0
        self._bytes = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope.get("path", "").startswith("/v1/"):
            return await self._app(scope, receive, send)
        if self._requests >= MAX_REQUESTS_IN_FLIGHT:
            return await _busy("requests").response()(scope, receive, send)
        received = 0

        async def receive_within_budget() -> Message:
            nonlocal received
            try:
                async with asyncio.timeout(STALL_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise Refusal(408, f"no part of the body arrived for {STALL_SECONDS} seconds") from None
            size = len(message.get("body", b""))
            if self._bytes + size > MAX_BYTES_IN_FLIGHT:
                raise _busy("uploads")
            received += size
            self._bytes += size
            return message

        self._requests += 1
        try:
            await self._app(scope, receive_within_budget, send)
        finally:
            self._requests -= 1
            self._bytes -= received


def _busy(what: str) -> Refusal:
    return Refusal(503, f"the service is busy with other {what}; try again shortly", retry_after=1)
