"""Listening to a handle: on the consoles of the servers that hold it, and in its Swift container."""

import asyncio
import math
import time
from collections.abc import Sequence

from hotplate.cloud import Cloud, signals
from hotplate.cloud.signals import FAILURE, SUCCESS
from hotplate.model.errors import OperationError, Refused
from hotplate.model.live import LiveObject
from hotplate.model.values import Json
from .signal_console import USE_SWIFT, NoConsole, read_console
from .signal_handles import box_of

HEARD = "signals"  # in the handle's memo
TAIL_LINES, TAILS = 15, 3
ROUNDS_PER_FULL_ROUND = 10


def _source(server: LiveObject) -> str:
    return f"{server.id}/{server.memo.get(signals.INCARNATION, 0)}"


class Watch:
    """An entry of the memo has a `key`, the servers that it may be `from`, and a `signal` unless it made no sense."""

    def __init__(self, condition: LiveObject, handle: LiveObject, count: int, *, strict: bool) -> None:
        self._condition, self._handle, self._count = condition, handle, count
        self._strict = strict  # a signal that makes no sense is a failure, rather than passed over
        self._cloud: Cloud = handle.target
        self._token = signals.token_for(handle.id)
        self._heard: list[Json] = handle.memo.setdefault(HEARD, [])
        self._consoles: dict[str, str] = {}
        self._holds: dict[str, bool] = {}
        self._trouble: list[str] = []
        self._among: set[str] | None = None

    async def catch_up(self) -> None:
        """Before a server is rebuilt, or what it said earlier would be taken for news."""
        await self._listen(everyone=True)

    def narrow_to(self, renewed: Sequence[LiveObject], *, was_met: bool) -> bool:
        """Wait only for these servers' share of the signals. Says whether they have any.

        Unless the count `was_met` before, it may be meant for servers yet to be made, so a share is one signal.
        """
        holders = self._holders() or [server for server in self._watched() if server in renewed]
        senders = {entry["sender"] for entry in self._heard}
        # With fewer signals than servers, the consoles show which of them are meant to send one.
        places = len({server.address for server in holders if not server.is_temporary}) or 1
        is_for_all = self._count >= places or None in senders or not senders
        own = [
            server for server in holders if server in renewed and (is_for_all or server.address in senders)
        ]
        if own:
            share = math.ceil(self._count * len(own) / places) if was_met else len(own)
            self._among, self._count = set(map(_source, own)), share
        return bool(own)

    async def wait(self, seconds: float) -> list[Json]:
        """The signals, once enough have come."""
        began, pace, rounds, reported = time.monotonic(), self._cloud.route.pace, 0, -1
        while True:
            await self._listen(everyone=rounds % ROUNDS_PER_FULL_ROUND == 0)
            if rounds and len(self._current()) >= self._count:
                await self._listen(everyone=True)  # one that was passed over may have said more since
            current = self._current()
            if failures := [entry for entry in current.values() if entry["signal"]["status"] == FAILURE]:
                await self._fail(failures)
            found = [{**entry["signal"], "id": name} for name, entry in current.items()]
            if self._cloud.route.caveat("signals"):
                spare = (
                    str(number) for number in range(1, 2 * self._count + 1) if str(number) not in current
                )
                found += [{"id": next(spare)} for _ in range(self._count - len(found))]
            if len(found) >= self._count:
                return found
            if len(found) != reported:
                reported = len(found)
                self._condition.report(f"{reported} of {self._count} signals")
            waited, rounds = time.monotonic() - began, rounds + 1
            if waited >= seconds:
                raise await self._time_out(len(found), seconds)
            await asyncio.sleep(min(seconds - waited, 10, max(4 * pace, waited / 20)))

    def _servers(self) -> list[LiveObject]:
        return [live for live in self._condition.neighbours() if hasattr(live.resource, "guest_inputs")]

    def _holders(self) -> list[LiveObject]:
        servers = self._servers()
        for server in servers:
            if _source(server) not in self._holds:
                self._holds[_source(server)] = self._token in signals.tokens_in(
                    server.resource.guest_inputs()
                )
        return [server for server in servers if self._holds[_source(server)]]

    def _watched(self) -> list[LiveObject]:
        """If none is seen to hold the command, it may have reached any of them in disguise."""
        return (self._holders() or self._servers()) if self._handle.resource.uses_console() else []

    async def _listen(self, everyone: bool) -> None:
        servers, before = self._watched(), len(self._heard)
        if not everyone and self._count <= len(servers):  # most likely each sends one signal
            spoken = {source for entry in self._current().values() for source in entry["from"]}
            servers = [server for server in servers if _source(server) not in spoken]
        await asyncio.gather(*map(self._read, servers))
        for server in servers:
            for nonce, body in signals.on_console(self._consoles.get(server.id, ""), self._token):
                self._note(f"{server.id}/{nonce}", [_source(server)], body, server.address)
        if box := box_of(self._handle):
            for key, body in await box.read({entry["key"] for entry in self._heard}):
                self._note(key, sorted(map(_source, self._holders())), body, None)
                if self._count > 1 and box.may_have_overwritten(key):
                    self._remember(
                        "a signal came to the handle's own URL, which keeps only the last: use curl_cli"
                    )
        if len(self._heard) > before:
            await self._handle.save()  # a console keeps only its end

    async def _read(self, server: LiveObject) -> None:
        try:
            self._consoles[server.id] = await read_console(server.target, server.id)
        except Refused:
            raise
        except OperationError as error:  # one host in trouble must not end a long wait
            if isinstance(error, NoConsole) and self._holds.get(_source(server)) and not box_of(self._handle):
                raise Refused(f"{error}, so its signal cannot be heard", hint=USE_SWIFT) from None
            self._remember(f"the console of {server.address} could not be read: {error}")

    def _remember(self, trouble: str) -> None:
        if trouble not in self._trouble and len(self._trouble) < TAILS:
            self._trouble.append(trouble)
            self._condition.warn(trouble)

    def _note(self, key: str, sources: list[str], body: bytes, sender: str | None) -> None:
        if any(entry["key"] == key for entry in self._heard):
            return
        try:
            signal = signals.parse(body)
        except ValueError as error:
            if not self._strict:
                self._remember(f"a signal from {sender or 'its URL'} was ignored, because {error}")
                return
            signal = {"status": FAILURE, "reason": f"a signal was not understood, because {error}"}
        if signal["status"] == SUCCESS:
            for entry in self._heard:
                # Someone has seen the failure, mended the server and signalled again.
                if entry.get("reported") and entry["from"] == sources:
                    entry["withdrawn"] = True
        self._heard.append({"key": key, "from": sources, "sender": sender, "signal": signal})

    def _current(self) -> dict[str, Json]:
        """By id, as in Heat: a later signal takes the place of an earlier one with its id."""
        alive = set(map(_source, self._servers()))
        current: dict[str, Json] = {}
        for entry in self._heard:
            left = [source in alive for source in entry["from"]] or [True]
            # Swift does not tell which server it was. A failure is stale once any suspect has gone.
            stands = all(left) if entry["signal"]["status"] == FAILURE else any(left)
            stands &= self._among is None or not self._among.isdisjoint(entry["from"])
            if stands and not entry.get("withdrawn"):
                current[str(entry["signal"].get("id", len(current) + 1))] = entry
        return current

    async def _fail(self, failures: list[Json]) -> None:
        reasons = []
        for entry in failures:
            entry["reported"] = True
            reason = entry["signal"].get("reason") or "it gave no reason"
            reasons.append(f"{entry['sender'] or 'a guest'} signalled FAILURE: {reason}")
        await self._handle.save()
        hint = "change the server so that it is replaced, or mend it and signal SUCCESS from it; then apply again"
        raise OperationError("; ".join(reasons), hint=hint)

    async def _time_out(self, received: int, seconds: float) -> OperationError:
        lines = [f"{received} of {self._count} signals came within {seconds:g} s", *self._trouble]
        spoken = {entry["sender"] for entry in self._current().values()}
        holders = sorted(self._holders(), key=lambda server: (server.address in spoken, server.address))
        for server in holders[:TAILS]:
            try:
                output = await read_console(server.target, server.id, TAIL_LINES + 1)
            except OperationError:
                continue
            tail = [f"  {line[:300]}" for line in output.splitlines()[-TAIL_LINES:]]
            lines += [f"the console of {server.address} {'ends with:' if tail else 'is empty'}", *tail]
        hint = "apply again to wait once more" if holders else "no server's user data holds the handle"
        return OperationError("\n".join(lines), hint=hint)
