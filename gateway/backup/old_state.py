"""A Redis that outlived the old install still holds its books, which the restored journal cannot vouch for."""

from redis import Redis, RedisError

from gateway.errors import CannotStart

# A generation's number is the time at which it was built. Without the marker, the state is built again.
_DISOWN = """
if tonumber(redis.call('HGET', KEYS[1], 'number') or 0) <= tonumber(ARGV[1]) then redis.call('DEL', KEYS[1]) end
"""


def disown_state_before(redis_url: str, install_id: str, restored_ms: int) -> None:
    try:
        with Redis.from_url(redis_url, socket_timeout=5, socket_connect_timeout=5, protocol=2) as redis:
            redis.eval(_DISOWN, 1, f"pehra:{install_id}:generation", restored_ms)
    except (RedisError, ValueError) as error:
        raise CannotStart(
            f"Cannot reach Redis ({type(error).__name__}), to clear it of the state from before the restore. "
            "Check PEHRA_REDIS_URL, and that it is running."
        ) from None
