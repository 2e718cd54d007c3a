"""The handles that guests signal. A handle's memo also keeps the signals that were heard."""

import json
import secrets
from collections.abc import Mapping

from hotplate.cloud import ApiError, Cloud, signals
from hotplate.model.abilities import Adoptable, Guarded, Recoverable, WithHelpers
from hotplate.model.declaration import attribute
from hotplate.model.errors import Refused
from hotplate.model.fields import Effect, updates
from hotplate.model.live import Diff, HeatOrigin, LiveObject, Marked
from hotplate.model.values import Json
from hotplate.services.nova import NOVA
from hotplate.services.swift import SWIFT
from .local import LocalResource
from .signal_box import PREFIX, SignalBox

TRANSPORTS = ("CFN_SIGNAL", "TEMP_URL_SIGNAL", "HEAT_SIGNAL", "NO_SIGNAL", "ZAQAR_SIGNAL", "TOKEN_SIGNAL")
KEY = "temp_url_key"  # in the memo, from before its container is made


def box_of(live: LiveObject) -> SignalBox | None:
    if KEY not in live.memo:
        return None
    return SignalBox(live.target, signals.token_for(live.id), live.memo[KEY], live.marker)


async def read_console(cloud: Cloud, server_id: str, lines: int | None = None) -> str:
    """Nothing while the server has no console to read. Refuses where the cloud never gives one."""
    request = {"os-getConsoleOutput": {"length": lines} if lines else {}}
    try:
        reply = await NOVA.on(cloud).post("servers", server_id, "action", json=request, repeatable=True)
    except ApiError as error:
        if error.status in (404, 409):
            return ""
        if error.status not in (400, 403, 501):
            raise
        raise Refused(
            f"signals are read from servers' consoles, which this cloud does not allow: {error.detail}",
            hint="use OS::Heat::SwiftSignalHandle and OS::Heat::SwiftSignal",
        ) from None
    return str(reply.get("output") or "")


class Handle(LocalResource, Recoverable, Guarded, WithHelpers, Adoptable):
    def needs_swift(self) -> bool:
        return True

    def uses_console(self) -> bool:
        return False

    def is_silent(self) -> bool:
        return False

    async def preflight(self, live: LiveObject, diffs: Mapping[str, Diff] | None) -> None:
        cloud: Cloud = live.target
        if self.needs_swift() and not await SWIFT.on(cloud).is_offered():
            if not self.uses_console():
                raise Refused(
                    "a handle's URL needs Swift, which this cloud does not have",
                    hint="use the curl_cli of an OS::Heat::WaitConditionHandle",
                )
            live.warn("this cloud has no Swift, so `endpoint` is null and only curl_cli can signal")

    def makes_secret(self) -> bool:
        return self.needs_swift()

    def _note_key(self, live: LiveObject) -> None:
        if self.needs_swift() and SWIFT.on(live.target).available:
            live.memo.setdefault(KEY, secrets.token_hex(32))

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

    def effect(self, diff: Diff, live: LiveObject) -> Effect:
        """Any other change would make its attributes look unsure, and so threaten the servers that hold them."""
        return Effect.UPDATE if self.needs_swift() and KEY not in live.memo else Effect.NONE

    async def preflight(self, live: LiveObject, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        cloud: Cloud = live.target
        if self.needs_swift() and SWIFT.on(cloud).available:
            live.warn("its URL is Swift's: whatever calls it must use PUT, not POST, and quote it")
        if self.uses_console():
            await cloud.once("a console can be read", lambda: _try_a_console(cloud))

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


async def _try_a_console(cloud: Cloud) -> None:
    """Nova looks for the server before it looks at the rules, so only a real one can tell."""
    for server in (await NOVA.on(cloud).get("servers", query={"status": "ACTIVE", "limit": 1}))["servers"]:
        await read_console(cloud, server["id"], lines=1)


class SwiftSignalHandle(Handle, name="OS::Heat::SwiftSignalHandle"):
    """A Swift temporary URL that servers signal. `get_resource` gives the URL."""

    reference_attribute = "endpoint"
    example = "{}"

    @classmethod
    def memo_from_helper(cls, helper: Marked) -> Json | None:
        """A handle's id is its token, and its container is named after that."""
        return {KEY: ""} if helper.id.startswith(PREFIX) else None

    @attribute("curl_cli", secret=True)
    async def curl_cli(self, live: LiveObject) -> str:
        """A curl command that sends a signal. Add `--data-binary`."""
        return f"curl -i -X PUT '{await self.endpoint(live)}'"
