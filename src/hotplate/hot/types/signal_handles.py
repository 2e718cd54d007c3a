"""The handles that guests signal. A handle's memo also keeps the signals that were heard."""

import json
from collections.abc import Mapping, Sequence

from hotplate.cloud import Cloud, signals
from hotplate.cloud.features import offered
from hotplate.model.abilities import Adoptable, Guarded, Recoverable, Signallable, WithHelpers
from hotplate.model.declaration import attribute
from hotplate.model.errors import Refused
from hotplate.model.fields import Effect, updates
from hotplate.model.live import Diff, HeatOrigin, LiveObject, Marked
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from hotplate.services.swift import SWIFT
from .local import LocalResource
from .signal_box import ALL, KEY, LAST, LAYOUT, PREFIX, SignalBox, plan_box
from .signal_console import try_a_console

TRANSPORTS = ("CFN_SIGNAL", "TEMP_URL_SIGNAL", "HEAT_SIGNAL", "NO_SIGNAL", "ZAQAR_SIGNAL", "TOKEN_SIGNAL")


def box_of(live: LiveObject) -> SignalBox | None:
    if KEY not in live.memo:
        return None
    return SignalBox(live.target, signals.token_for(live.id), live.memo, live.marker)


class Handle(LocalResource, Recoverable, Guarded, WithHelpers, Adoptable, Signallable):
    def needs_swift(self) -> bool:
        return True

    def uses_console(self) -> bool:
        return False

    def is_silent(self) -> bool:
        return False

    def shares_one_object(self, box: SignalBox) -> bool:
        """Whether its signals are seen to go to one URL, rather than by a command that keeps them apart."""
        return True

    def check_count(self, live: LiveObject, count: int) -> str | None:
        """Refuses if Swift cannot keep that many signals, and gives a warning if it may not."""
        box = box_of(live)
        if not box or box.is_planned_only or box.keeps == ALL or not self.shares_one_object(box):
            return None
        hint = "give each sender a handle of its own" + (
            ", or use only the handle's curl_cli" if box.spreads or self.uses_console() else ""
        )
        if box.keeps != LAST:
            return (
                f"of two signals that reach its URL at one instant, Swift may keep one: {hint}"
                if count > 1
                else None
            )
        trouble = (
            "this cloud's Swift keeps no versions, so a signal to the handle's URL overwrites the one before"
        )
        if count > 1:
            raise Refused(f"count: cannot be {count}, since {trouble}", hint=hint)
        return f"{trouble}, even a FAILURE: send only one"

    def show(self, live: LiveObject) -> Json:
        return {name: value for name, value in live.found.items() if name not in (KEY, LAYOUT)}

    async def preflight(self, live: LiveObject, diffs: Mapping[str, Diff] | None) -> None:
        cloud: Cloud = live.target
        if self.needs_swift() and not await SWIFT.on(cloud).is_offered():
            if not self.uses_console():
                raise Refused(
                    "a handle's URL needs Swift, which this cloud does not have",
                    hint="use the curl_cli of an OS::Heat::WaitConditionHandle",
                )
            live.warn("this cloud has no Swift, so `endpoint` is null and only curl_cli can signal")
        elif self.needs_swift() and (why := await offered(SWIFT).lack(cloud)):
            hint = "use only the curl_cli of an OS::Heat::WaitConditionHandle"
            raise Refused(f"a handle's URL needs Swift, and {why}", hint=hint)

    @classmethod
    async def read_all(cls, lives: Sequence[LiveObject]) -> None:
        """At another object store its URL would change, and with it the servers that hold it."""
        await super().read_all(lives)
        await gather(*(box.confirm_home() for box in map(box_of, lives) if box))

    def makes_secret(self) -> bool:
        return self.needs_swift()

    def _note_key(self, live: LiveObject) -> None:
        if self.needs_swift() and SWIFT.on(live.target).available:
            plan_box(live.memo)

    async def wait_until_ready(self, live: LiveObject) -> None:
        self._note_key(live)
        if box := box_of(live):
            await live.save()
            await box.open()

    async def take_from_heat(self, live: LiveObject, origin: HeatOrigin) -> None:
        self._note_key(live)

    async def write_marker(self, live: LiveObject) -> None:
        """An adopted handle gets a container of ours, for the servers that are made from now on."""
        if live.marker:
            await self.wait_until_ready(live)
        elif box := box_of(live):
            await box.open()  # without the marker

    async def take_signal(self, live: LiveObject, body: bytes) -> None:
        if not (box := box_of(live)):
            raise Refused("the handle is signalled only through a server's console", hint="use its curl_cli")
        await box.put(body)

    async def delete_helpers(self, live: LiveObject) -> None:
        if box := box_of(live):
            await box.remove()

    @attribute("endpoint", secret=True)
    async def endpoint(self, live: LiveObject) -> str | None:
        """A Swift temporary URL that takes a signal by PUT."""
        box = box_of(live)
        return box.url if box else None

    @attribute("token")
    async def token(self, live: LiveObject) -> str:
        """Empty: the URL needs none."""
        return ""


class WaitConditionHandle(Handle, name="OS::Heat::WaitConditionHandle"):
    """What a server signals, through its own console. Members of the project can read what it sends."""

    usage_field = "used_attributes"
    example = "{}"

    signal_transport: str = updates(
        "TOKEN_SIGNAL",
        choices=TRANSPORTS,
        affects=["endpoint", "signal"],
        doc="With NO_SIGNAL nothing is waited for. The others are alike: the attributes in use decide.",
    )
    used_attributes: list[str] = updates(
        affects=["endpoint", "signal"], doc="Filled in from the template. A URL needs a Swift container."
    )

    def _is_used(self, *names: str) -> bool:
        return not self.is_silent() and any(name in (self.used_attributes or ()) for name in ("*", *names))

    def is_silent(self) -> bool:
        return self.signal_transport == "NO_SIGNAL"

    def needs_swift(self) -> bool:
        return self._is_used("endpoint", "signal")

    def uses_console(self) -> bool:
        return self._is_used("curl_cli")

    def shares_one_object(self, box: SignalBox) -> bool:
        return self.needs_swift() and not {"endpoint", "signal"}.isdisjoint(self.used_attributes)

    def effect(self, diff: Diff, live: LiveObject) -> Effect:
        """Any other change would make its attributes look unsure, and so threaten the servers that hold them."""
        return Effect.UPDATE if self.needs_swift() and KEY not in live.memo else Effect.NONE

    async def preflight(self, live: LiveObject, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        cloud: Cloud = live.target
        if self.needs_swift() and SWIFT.on(cloud).available:
            live.warn("its URL is Swift's: whatever calls it must use PUT, not POST, and quote it")
        if self.uses_console() and (doubt := await cloud.once("a console", lambda: try_a_console(cloud))):
            live.warn(doubt)

    async def update_fields(self, live: LiveObject, diffs: Mapping[str, Diff]) -> None:
        await self.wait_until_ready(live)

    @attribute("curl_cli")
    async def curl_cli(self, live: LiveObject) -> str:
        """A command that sends a signal. It takes curl's `--data-binary`."""
        return signals.command(signals.token_for(live.id))

    @attribute("signal", secret=True)
    async def signal(self, live: LiveObject) -> str:
        """JSON, with the URL as `alarm_url`."""
        url = await self.endpoint(live)
        return json.dumps({"alarm_url": url} if url else {})


class SwiftSignalHandle(Handle, name="OS::Heat::SwiftSignalHandle"):
    """A Swift temporary URL that servers signal. `get_resource` gives the URL."""

    reference_attribute = "endpoint"
    usage_field = "used_attributes"
    example = "{}"

    used_attributes: list[str] = updates(doc="Filled in from the template.")

    def effect(self, diff: Diff, live: LiveObject) -> Effect:
        return Effect.NONE

    def shares_one_object(self, box: SignalBox) -> bool:
        """With no attribute in use, it is `get_resource` that gives it."""
        used = set(self.used_attributes or ())
        return not box.spreads or "endpoint" in used or used.isdisjoint(("curl_cli", "*"))

    @classmethod
    def memo_from_helper(cls, helper: Marked) -> Json | None:
        """A handle's id is its token, and its container is named after that."""
        return {KEY: ""} if helper.id.startswith(PREFIX) else None

    @attribute("curl_cli", secret=True)
    async def curl_cli(self, live: LiveObject) -> str:
        """A curl command that sends a signal. Add `--data-binary`."""
        box = box_of(live)
        assert box
        return box.command
