from collections.abc import Callable
from typing import Any

from django.core.cache.backends.locmem import LocMemCache
from django.core.cache.backends.redis import RedisCache
from redis import RedisError


def _or_locally(name: str) -> Callable[..., Any]:
    def method(self: "SharedCache", *args: Any, **kwargs: Any) -> Any:
        try:
            return getattr(RedisCache, name)(self, *args, **kwargs)
        except RedisError:
            return getattr(LocMemCache("while Redis is away", {}), name)(*args, **kwargs)

    return method


class SharedCache(RedisCache):
    """Redis, or local memory while Redis is away: requests go on, and throttles count per process."""

    add = _or_locally("add")
    get = _or_locally("get")
    get_many = _or_locally("get_many")
    has_key = _or_locally("has_key")
    set = _or_locally("set")
    set_many = _or_locally("set_many")
    incr = _or_locally("incr")
    touch = _or_locally("touch")
    delete = _or_locally("delete")
    delete_many = _or_locally("delete_many")
