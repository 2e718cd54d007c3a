import asyncio
import random

from hotplate.model.abilities import Suspendable
from hotplate.model.fields import Effect, updates
from hotplate.model.live import Diff, LiveObject
from .local import LocalResource


class Delay(LocalResource, Suspendable, name="OS::Heat::Delay"):
    """Waits, so that what depends on it starts later."""

    example = "min_wait: 0.1"

    min_wait: float = updates(0, min=0, doc="Seconds.")
    max_jitter: float = updates(0, min=0, doc="Up to this much more is added at random.")
    jitter_multiplier: float = updates(1.0, min=0, doc="Seconds in each unit of max_jitter.")
    actions: list[str] = updates(
        ["CREATE"], choices=("CREATE", "DELETE", "SUSPEND", "RESUME"), doc="When to wait."
    )

    async def _wait(self, live: LiveObject, action: str) -> None:
        if action in self.actions:
            seconds = self.min_wait + random.random() * self.max_jitter * self.jitter_multiplier
            live.report(f"waiting {seconds:.0f} s")
            await asyncio.sleep(seconds)

    def effect(self, diff: Diff, live: LiveObject) -> Effect:
        return diff.effect if live.was_ready else Effect.REPLACE  # or it would wait as it was first told to

    async def wait_until_ready(self, live: LiveObject) -> None:
        await self._wait(live, "CREATE")

    async def delete(self, live: LiveObject) -> None:
        await self._wait(live, "DELETE")

    async def suspend(self, live: LiveObject) -> None:
        await self._wait(live, "SUSPEND")
        live.memo["suspended"] = True
        await live.save()

    async def resume(self, live: LiveObject) -> None:
        await self._wait(live, "RESUME")
        live.memo["suspended"] = False
        await live.save()

    def is_suspended(self, live: LiveObject) -> bool:
        return bool(live.memo.get("suspended"))
