import json
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress

from hotplate.cloud import signals
from hotplate.model.abilities import Adoptable, Ordered, Watching
from hotplate.model.declaration import attribute
from hotplate.model.errors import InputError
from hotplate.model.fields import replaces, updates
from hotplate.model.live import Diff, HeatOrigin, LiveObject, OrderKey
from .local import LocalResource
from .signal_handles import Handle
from .signal_watch import Watch


class WaitCondition(LocalResource, Ordered, Adoptable, Watching, name="OS::Heat::WaitCondition"):
    """Holds up what depends on it until enough servers have signalled success."""

    example = "handle: {get_resource: handle}\ntimeout: 600"
    tells_ahead = True

    handle: str = replaces(required=True, doc="get_resource of a handle.")
    timeout: float = updates(required=True, min=1, max=43200, doc="Seconds, from when its servers are built.")
    count: int = updates(1, min=1, affects=["data"], doc="How many signals to wait for.")

    @property
    def token(self) -> str:
        return min(signals.tokens_in(self.handle), default=None) or signals.token_for(self.handle)

    def needs(self) -> Iterable[OrderKey]:
        yield signals.MAY_SIGNAL
        yield ("signals", self.token)

    @classmethod
    async def read_all(cls, lives: Sequence[LiveObject]) -> None:
        """One that never had its signals starts afresh, with whatever count and timeout it has by then."""
        for live in lives:
            live.body = live.memo if live.was_ready else None

    def _handle(self, live: LiveObject) -> LiveObject:
        token = self.token
        for other in live.neighbours():
            if isinstance(other.resource, Handle) and signals.token_for(other.id) == token:
                return other
        raise InputError("handle: is not a handle of this stack", hint="give {get_resource: NAME} of one")

    async def preflight(self, live: LiveObject, diffs: Mapping[str, Diff] | None) -> None:
        if diffs is None or "count" in diffs:
            if caveat := live.target.route.caveat("signals"):
                live.warn(caveat)
            self._check_count(live, self._handle(live))

    def _check_count(self, live: LiveObject, handle: LiveObject) -> None:
        wanted = live.peers.wanted.get(handle.id, handle.resource)  # this very change may take the hint
        if warning := wanted.check_count(handle, self.count):
            live.warn(warning)

    async def wait_until_ready(self, live: LiveObject) -> None:
        if watch := self._watch(live):
            self._check_count(live, self._handle(live))
            live.memo["data"] = {
                signal["id"]: signal.get("data") for signal in await watch.wait(self.timeout)
            }

    def watches(self) -> Iterable[Hashable]:
        yield "signals", self.token

    def _watch(self, live: LiveObject) -> Watch | None:
        handle = self._handle(live)
        strict = isinstance(self, SwiftSignal)
        return None if handle.resource.is_silent() else Watch(live, handle, self.count, strict=strict)

    async def step_out(self, live: LiveObject) -> None:
        with suppress(InputError):  # its handle has been replaced, so what that hears no longer counts
            if watch := self._watch(live):
                await watch.catch_up()

    async def prove_healthy(self, live: LiveObject, renewed: Sequence[LiveObject], seconds: float) -> None:
        was_met = len(live.memo.get("data", ())) >= self.count
        if (watch := self._watch(live)) and watch.narrow_to(renewed, was_met=was_met):
            await watch.wait(self.timeout or seconds)

    async def take_from_heat(self, live: LiveObject, origin: HeatOrigin) -> None:
        live.memo["data"] = json.loads(await origin.attribute("data") or "{}")

    async def update_fields(self, live: LiveObject, diffs: Mapping[str, Diff]) -> None:
        if "count" in diffs:
            await self.wait_until_ready(live)

    @attribute("data")
    async def data(self, live: LiveObject) -> str:
        """JSON: the `data` of each signal that it waited for, by the signal's `id`."""
        return json.dumps(live.memo.get("data", {}))


class SwiftSignal(WaitCondition, name="OS::Heat::SwiftSignal"):
    """Holds up what depends on it until enough signals of success have reached a SwiftSignalHandle."""
