"""Which workers are alive."""

from redis import Redis

from packshot_workers.jobs.stage import Stage


class Roster:
    def __init__(self, redis: Redis, lease_seconds: float) -> None:
        self._redis = redis
        self._lease_milliseconds = int(lease_seconds * 1000)

    def report(self, stage: Stage) -> None:
        self._redis.set(f"packshot:staffed:{stage}", 1, px=self._lease_milliseconds)

    def unstaffed(self) -> list[Stage]:
        """The stages none of whose workers has reported within a lease."""
        reports = self._redis.mget([f"packshot:staffed:{stage}" for stage in Stage])
        return [stage for stage, report in zip(Stage, reports, strict=True) if report is None]
