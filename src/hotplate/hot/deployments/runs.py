"""One run of a deployment, from its note in the memo to the guest's reply.

The run's id is journalled before the guest can learn of it, and a guest never repeats an id. So whoever
finds a run that is still pending can take every step again.
"""

import asyncio
import time
import uuid
from collections.abc import Callable
from typing import Any

from hotplate.files import reach
from hotplate.model.errors import InputError, OperationError, Refused
from hotplate.model.live import LiveObject
from hotplate.model.values import Json
from hotplate.services.swift import polling
from . import documents
from .guests import ERASURES, KEYS, Guest, Way
from .polled import PolledRun, put_entry

# In the memo.
RUN = "run"  # the latest: its `id`, `action`, the `digest` of its inputs, its `way`, and whether it is `pending`
MADE = "made"  # it was not recovered, so the guest has nothing of it that the memo does not know
HEATS = "heat config"  # the id of the run that Heat left with the guest
MARK = "hotplate"  # in an entry of the polled document: whose it is

Entry = Callable[[Json], Json]  # gives what the guest is sent, from the inputs that say how to reply


class Silent(OperationError):
    """The server cannot answer."""

    why = ""


class Run:
    def __init__(self, live: LiveObject, guest: Guest) -> None:
        self._live, self.guest = live, guest
        self._last: Json = live.memo.get(RUN, {})

    async def way(self, *, planning: bool = False) -> Way:
        """A login that has left the environment still serves for the actions that end a deployment."""
        try:
            return await self.guest.way(planning=planning)
        except (InputError, Refused):
            if self._last.get("way", {}).get("login") is None:
                raise
            return Way(**self._last["way"])

    def resumes(self, action: str, digest: str) -> bool:
        last, is_same_disk = self._last, self._live.memo.get(ERASURES) == self.guest.erasures
        return bool(
            last.get("pending") and is_same_disk and (last["action"], last["digest"]) == (action, digest)
        )

    async def is_unanswered(self, action: str) -> bool:
        """Whether it was last given this, and the guest has yet to show any sign of that."""
        if not self._last.get("pending") or self._last["action"] != action:
            return False
        place = self._last["way"]["place"]
        if place is None:
            return not self._last.get("reached")
        return not await PolledRun(self.guest.cloud, place, self._last["id"]).reply()

    async def carry_out(self, action: str, digest: str, entry: Entry, *, waits: bool) -> Json:
        """Gives the reply. The run stays pending until `close`."""
        live, guest = self._live, self.guest
        is_new = not self.resumes(action, digest)
        if is_new:
            way = await self.way()
            if self._last.get("pending"):
                await self._drop_reply()
            if live.memo.get(ERASURES) != guest.erasures:
                live.memo.pop(KEYS, None)
            self._last = {"id": str(uuid.uuid4()), "action": action, "digest": digest, "pending": True}
            self._last |= {"way": vars(way), "began": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())}
            live.memo.update({RUN: self._last, ERASURES: guest.erasures})
        elif self._last["way"]["login"] is not None:
            self._last["way"]["login"] = (
                guest.login() or self._last["way"]["login"]
            )  # it may have been mended
        await live.save()

        way, seconds = Way(**self._last["way"]), live.peers.directives.deployment_timeout
        stamp = {"id": self._last["id"], "creation_time": self._last["began"]}
        self._trouble: Callable[[], tuple[str, str]] = lambda: (
            "",
            "check that its agent runs, reaches Swift and has a hook for the group; "
            "then apply again, which waits for the same run",
        )
        live.report(f"waiting for {guest} to run {action}, {way}" if waits else f"sending {action}, {way}")
        try:
            work = (
                self._poll(way.place, stamp, entry, is_new, waits)
                if way.place
                else self._push(way, stamp, entry, waits)
            )
            return await asyncio.wait_for(work, seconds)
        except asyncio.TimeoutError:
            cause, hint = self._trouble()
            raise OperationError(f"{guest} did not answer within {seconds:g} s{cause}", hint=hint) from None

    async def check_server(self) -> None:
        if why := await self.guest.why_silent():
            error = Silent(f"it cannot be run: {why}", hint="start the server, and apply again")
            error.why = why
            raise error

    async def _poll(self, place: Json, stamp: Json, entry: Entry, is_new: bool, waits: bool) -> Json:
        guest, live = self.guest, self._live
        run = PolledRun(guest.cloud, place, stamp["id"])
        signal = {"deploy_signal_transport": "NO_SIGNAL"}
        if waits:
            signal = {
                "deploy_signal_transport": "TEMP_URL_SIGNAL",
                "deploy_signal_id": await run.open(is_new),
            }
            signal["deploy_signal_verb"] = "PUT"
        assert live.marker
        whole = {**entry(signal), **stamp, MARK: {"owner": live.id, "address": live.marker.address}}
        await put_entry(guest.cloud, self._place_now(place), whole, self._is_mine, self._base())
        return documents.parse_reply(await run.wait(self.check_server)) if waits else {}

    async def _push(self, way: Way, stamp: Json, entry: Entry, waits: bool) -> Json:
        from .pushed import PushedRun

        reach.refuse_if_confined("use SSH", hint="apply or destroy this stack with the hotplate command")
        whole = {**entry({"deploy_signal_transport": "NO_SIGNAL"}), **stamp}
        if self.guest.cloud.route.caveat("agents"):  # a made-up address may be somebody's real one
            outputs = {each["name"]: "" for each in whole["outputs"] if not each.get("error_output")}
            return {**outputs, documents.STDOUT: "", documents.STDERR: "", documents.CODE: 0}

        async def reached() -> None:
            self._last["reached"] = True
            await self._live.save()

        run = PushedRun(self._live, self.guest, way.login or {}, reached)
        again = "apply again, which waits for the same run"
        self._trouble = lambda: (f": {run.trouble}", run.hint) if run.trouble else ("", again)
        return await run.run(whole, waits, self.check_server)

    def _place_now(self, earlier: Any = None) -> Any:
        server = self.guest.live
        return server.memo[polling.PLACE] if server and polling.is_open(server) else earlier

    def _base(self) -> Json:
        return polling.bootstrap(self.guest.live) if self.guest.live else {}

    def _is_mine(self, entry: Json) -> bool:
        live, mark = self._live, entry.get(MARK, {})
        is_inherited = MADE not in live.memo and live.marker and mark.get("address") == live.marker.address
        return bool(mark.get("owner") == live.id or entry["id"] == live.memo.get(HEATS) or is_inherited)

    async def answer(self, body: bytes) -> None:
        """In the guest's place."""
        if not (self._last.get("pending") and (place := self._last["way"]["place"])):
            raise InputError("the deployment waits for no signal")
        await PolledRun(self.guest.cloud, place, self._last["id"]).answer(body)

    async def close(self) -> None:
        """Journals the run as over, in one commit with whatever the caller has made of its reply."""
        self._last["pending"] = False
        await self._live.save()
        await self._drop_reply()

    async def abandon(self) -> None:
        """A run that nobody wants any more must not begin after all."""
        if self._last.get("pending"):
            await self.withdraw()
            await self.close()

    async def _drop_reply(self) -> None:
        if place := self._last.get("way", {}).get("place"):
            await PolledRun(self.guest.cloud, place, self._last["id"]).close()

    async def withdraw(self) -> None:
        """Take it out of what the guest polls."""
        if place := self._place_now(self._last.get("way", {}).get("place")):
            await put_entry(self.guest.cloud, place, None, self._is_mine, {})
        await self._drop_reply()
