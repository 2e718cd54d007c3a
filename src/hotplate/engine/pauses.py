"""The points at which a run waits for a person, and what the state remembers of them."""

import time
from collections.abc import Awaitable, Callable, Collection
from dataclasses import field

from hotplate.model.classes import dataclass
from hotplate.model.plan import Pause
from hotplate.model.values import Json

DUE = "due"  # the change before it has begun
WAITING = "waiting"  # a run has stopped there
CLEARED = "cleared"  # the next run may pass


async def _nobody(pause: Pause) -> bool:
    return False


@dataclass
class Pauses:
    """`entries` is the stack's own list, which `save` journals."""

    entries: list[Json] = field(default_factory=list)
    save: Callable[[], None] = lambda: None
    ask: Callable[[Pause], Awaitable[bool]] = _nobody
    passed: set[Pause] = field(default_factory=set)  # in this run
    asked: set[Pause] = field(default_factory=set)  # these hold even where nothing changes
    began: float = field(default_factory=time.time)
    resumed: float | None = None

    def having(self, *states: str) -> list[Pause]:
        return [Pause(each["address"], each["hook"]) for each in self.entries if each["state"] in states]

    def put(self, pause: Pause, state: str | None) -> None:
        """None forgets it."""
        kept = {Pause(each["address"], each["hook"]): each for each in self.entries}
        entry = {**kept.pop(pause, pause.to_json()), "state": state}
        self.entries[:] = [*kept.values(), *[entry] * bool(state)]
        self.save()

    async def may_pass(self, pause: Pause) -> bool:
        if pause not in self.passed and pause not in self.having(CLEARED):
            self.put(pause, WAITING)
            if not await self.ask(pause):
                return False
        self.passed.add(pause)
        self.put(pause, None)
        return True

    # A `--replace` that was paused must not begin again with what it has done.

    def since(self, replace: Collection[str]) -> float | None:
        """When the first run began of those that were asked to replace these, and paused."""
        same = (each["since"] for each in self.entries if each.get("replace") == sorted(replace))
        self.resumed = self.resumed or min(same, default=None)
        return self.resumed

    def note_replacing(self, replace: Collection[str]) -> None:
        for each in self.entries if replace else ():
            each.update(replace=sorted(replace), since=self.resumed or self.began)
