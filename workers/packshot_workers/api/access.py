"""Who may call a route, and how often."""

import secrets
from dataclasses import dataclass, field
from time import monotonic
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from packshot_workers.api.problems import Refusal


class RateLimit:
    """A token bucket that holds one second's worth of requests."""

    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._tokens = self._capacity = max(per_second, 1)
        self._filled_at = monotonic()

    def take(self) -> None:
        now = monotonic()
        self._tokens = min(self._capacity, self._tokens + (now - self._filled_at) * self._per_second)
        self._filled_at = now
        if self._tokens < 1:
            detail = f"this key is over its limit of {self._per_second:g} requests a second (PACKSHOT_RATE_LIMIT)"
            raise Refusal(429, detail, retry_after=(1 - self._tokens) / self._per_second)
        self._tokens -= 1


@dataclass(frozen=True, slots=True)
class Key:
    secret: str = field(repr=False)
    may_change: bool
    limit: RateLimit


_bearer = HTTPBearer(auto_error=False, description="PACKSHOT_API_KEY, or PACKSHOT_QUERY_KEY for routes that only ask")


async def any_key(request: Request, offered: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]) -> Key:
    if offered is None:
        raise Refusal(401, "send the service's key in the header 'Authorization: Bearer KEY'")
    keys: list[Key] = request.app.state.keys
    for key in keys:
        if secrets.compare_digest(offered.credentials.strip().encode("latin-1"), key.secret.encode()):
            key.limit.take()
            return key
    raise Refusal(401, "this is not a key of this service")


async def _changing_key(key: Annotated[Key, Depends(any_key)]) -> None:
    if not key.may_change:
        raise Refusal(403, "this key may only ask; this route needs PACKSHOT_API_KEY")


MAY_CHANGE = [Depends(_changing_key)]
