from config.cache import SharedCache
from tests.support.programs import free_port


def test_a_throttle_goes_on_counting_while_redis_is_away():
    cache = SharedCache(f"redis://127.0.0.1:{free_port()}/0", {})
    cache.add("requests", 0)
    assert [cache.incr("requests"), cache.incr("requests"), cache.get("requests")] == [1, 2, 2]
