import time

MOST_KEYS = 10_000
BURST_SECONDS = 10


class Rate:
    """For each key, so many a second, with ten seconds' worth at once. It is for the event loop's thread alone."""

    def __init__(self, each_second: float) -> None:
        self._step = 1 / each_second
        self._paid_until: dict[str, float] = {}

    def is_spent(self, key: str) -> bool:
        return self._paid_until.get(key, 0) > time.monotonic() + BURST_SECONDS

    def spend(self, key: str) -> None:
        now = time.monotonic()
        self._paid_until[key] = max(self._paid_until.pop(key, 0), now) + self._step
        if len(self._paid_until) > MOST_KEYS:
            del self._paid_until[next(iter(self._paid_until))]
