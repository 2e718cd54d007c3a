import asyncio
import math
from collections.abc import Mapping

from hotplate.model.declaration import attribute
from hotplate.model.errors import OperationError
from hotplate.model.fields import Effect, Shape, option, refused, replaces, updates
from hotplate.model.live import Diff, LiveObject
from .local import LocalResource

FOR_HEAT = "it puts load on Heat's own engine, which does not run here"


class Waits(Shape):
    create: float | None = option()
    update: float | None = option()
    delete: float | None = option()


class Trial(LocalResource, name="OS::Heat::TestResource"):
    """Holds a text, and waits or fails on request. It is for trying out how a template behaves."""

    example = "value: first\nupdate_replace: true"

    value: str = updates("test_string", affects=["output"])
    update_replace: bool = updates(False, doc="A change to `value` replaces it.")
    update_replace_value: str | None = replaces()
    fail: bool = updates(False, doc="Its create or update fails.")
    wait_secs: float = updates(0, doc="How long each action takes. -1 is for ever.")
    action_wait_secs: Waits | None = updates(doc="The same, for one action.")
    client_name: str = refused(FOR_HEAT, "")
    entity_name: str = refused(FOR_HEAT, "")
    attr_wait_secs: float = refused(FOR_HEAT, 0)
    constraint_prop_secs: float = refused(FOR_HEAT, 0)

    @attribute("output", from_inputs=True)
    def output(self) -> str:
        """The value."""
        return self.value

    def effect(self, diff: Diff, live: LiveObject) -> Effect:
        is_stuck = not live.was_ready  # its create would go on waiting as it was first told to
        return Effect.REPLACE if is_stuck or (diff.name == "value" and self.update_replace) else diff.effect

    def _fail_if_asked(self) -> None:
        if self.fail:
            raise OperationError("it failed, as its property fail asks")

    async def _wait(self, action: str) -> None:
        seconds = getattr(self.action_wait_secs, action, None)
        seconds = self.wait_secs if seconds is None else seconds
        await asyncio.sleep(math.inf if seconds < 0 else seconds)

    async def create(self, live: LiveObject) -> None:
        self._fail_if_asked()
        await super().create(live)

    async def wait_until_ready(self, live: LiveObject) -> None:
        """Not in `create`, which a run that is stopped waits for."""
        await self._wait("create")

    async def update_fields(self, live: LiveObject, diffs: Mapping[str, Diff]) -> None:
        self._fail_if_asked()
        await self._wait("update")

    async def delete(self, live: LiveObject) -> None:
        await self._wait("delete")
