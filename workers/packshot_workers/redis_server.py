"""The connection to Redis, and what must be true of the server before it is trusted with jobs."""

from time import monotonic, sleep

from redis import AuthenticationError, Redis, RedisError

from packshot.errors import InvalidInput
from packshot_workers.errors import REDIS_FULL, Unavailable, UnsafeRedis, redis_errors
from packshot_workers.settings import ServiceSettings

TIMEOUT = 5  # seconds for any reply, so a blocking read must be shorter
_FULL_SHARE = 0.9  # the rest is for the workers, which need room to finish what was accepted


def url_of(settings: ServiceSettings) -> str:
    if settings.redis_url is None:
        raise InvalidInput("set PACKSHOT_REDIS_URL to the service's Redis, or use `packshot serve`, which starts one")
    return settings.redis_url.get_secret_value()


def connect(settings: ServiceSettings) -> Redis:
    # A client made from a URL never repeats a command, which could apply a write twice.
    return Redis.from_url(
        url_of(settings), protocol=2, socket_timeout=TIMEOUT, socket_connect_timeout=TIMEOUT, max_connections=1000
    )


def wait_until_up(redis: Redis, seconds: float) -> None:
    deadline = monotonic() + seconds
    with redis_errors():
        while True:
            try:
                redis.ping()
                return
            except RedisError as error:
                if isinstance(error, AuthenticationError) or monotonic() > deadline:
                    raise
            sleep(0.05)


def check_safety(redis: Redis) -> None:
    """Refuse a server that would forget or evict jobs. INFO tells, even where CONFIG is forbidden."""
    info = redis.info()
    if int(str(info["redis_version"]).split(".")[0]) < 7:
        raise UnsafeRedis(f"Redis {info['redis_version']} is too old: packshot needs Redis 7 or Valkey")
    if info.get("cluster_enabled"):
        raise UnsafeRedis("this Redis is part of a cluster, and packshot needs a single server")
    if not info["aof_enabled"]:
        raise UnsafeRedis("this Redis would forget accepted jobs when it stops: set `appendonly yes`")
    if info["maxmemory_policy"] != "noeviction":
        raise UnsafeRedis("this Redis would evict accepted jobs when it is full: set `maxmemory-policy noeviction`")


def check_room(redis: Redis) -> None:
    memory = redis.info("memory")
    if memory["maxmemory"] and memory["used_memory"] > _FULL_SHARE * memory["maxmemory"]:
        raise Unavailable(REDIS_FULL, retry_after=10)


def wait_until_written(redis: Redis) -> None:
    """Return once the writes so far are in the append-only file, where they outlive a kill of Redis.

    With `appendfsync everysec`, Redis replies first and writes up to two seconds later if the disk is busy.
    """
    deadline, goal = monotonic() + TIMEOUT, None
    while True:
        info = redis.info("persistence")
        size, unwritten = info.get("aof_current_size", 0), info.get("aof_buffer_length", 0)
        goal = size + unwritten if goal is None else goal
        if not unwritten or size >= goal:
            return
        if info["aof_last_write_status"] != "ok" or monotonic() > deadline:
            raise Unavailable("Redis cannot write its append-only file: the disk is full or stalled", retry_after=10)
        sleep(0.002)
