"""Counting and timing requests. Totals go to Redis once a second, which keeps that write off each request's path."""

import asyncio
from collections import defaultdict
from time import perf_counter

from fastapi.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from packshot_workers.metrics import Metrics
from packshot_workers.metrics.recording import REQUEST_TIME, REQUESTS


class RequestTotals:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._unsent: dict[str, float] = defaultdict(float)

    def count(self, method: str, route: str, code: int, seconds: float) -> None:
        increments = REQUESTS.increment(method, route, str(code)) | REQUEST_TIME.observe(seconds, method, route)
        for field, amount in increments.items():
            self._unsent[field] += amount

    async def send(self) -> None:
        unsent, self._unsent = self._unsent, defaultdict(float)
        if unsent:
            await run_in_threadpool(self._metrics.add, unsent)

    async def keep_sending(self) -> None:
        while True:
            await asyncio.sleep(1)
            await self.send()


class CountRequests:
    """Middleware for /v1. Labels come from the matched route, so no caller can invent series."""

    def __init__(self, app: ASGIApp, totals: RequestTotals) -> None:
        self._app = app
        self._totals = totals

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not scope.get("path", "").startswith("/v1/"):
            return await self._app(scope, receive, send)
        code, start = 500, perf_counter()

        async def send_noting_code(message: Message) -> None:
            nonlocal code
            code = message.get("status", code)
            await send(message)

        try:
            await self._app(scope, receive, send_noting_code)
        finally:
            route = scope.get("route")
            known = route and scope["method"] in route.methods
            method, path = (scope["method"], scope["route"].path) if known else ("other", "other")
            self._totals.count(method, path, code, perf_counter() - start)
