"""A run over SSH. It goes on in the guest whatever becomes of the connection, or of this process."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from hotplate.cloud import ApiError
from hotplate.hosts import TimedOut, Unreachable
from hotplate.hosts.guest import GuestHost, host_keys
from hotplate.model.errors import OperationError, Uncertain
from hotplate.model.live import LiveObject
from hotplate.model.values import Json
from hotplate.services.nova import NOVA
from . import guest_script
from .guests import ERASURES, KEYS, Guest

BOOT_SECONDS = 600  # for which a guest that does not let us in may still be starting
LONGEST_PAUSE = 10
_AS_ROOT = '[ "$(id -u)" = 0 ] && exec sh -s; exec sudo -n sh -s'


class PushedRun:
    def __init__(
        self, deployment: LiveObject, guest: Guest, login: Json, on_login: Callable[[], Awaitable[None]]
    ) -> None:
        self._deployment, self._guest, self._login, self._on_login = deployment, guest, login, on_login
        self._host: GuestHost | None = None
        self.trouble = ""  # why the last attempt to reach it failed

    async def run(self, entry: Json, waits: bool, check_server: Callable[[], Awaitable[None]]) -> Json:
        program = guest_script.program(entry, self._deployment.id, waits=waits)
        reached, pause = time.monotonic(), self._guest.cloud.route.pace
        try:
            while True:
                try:
                    reply = guest_script.reply_in(await self._send(program), entry)
                except (Unreachable, Uncertain, TimedOut) as error:
                    await self._leave()
                    await check_server()
                    if self.trouble != (trouble := error.problems[0].message):
                        self.trouble = trouble
                        self._deployment.report(f"waiting for SSH: {trouble.splitlines()[-1]}")
                    if time.monotonic() - reached > BOOT_SECONDS:
                        raise OperationError(trouble, hint=self.hint) from None
                    await asyncio.sleep(pause := min(2 * pause, LONGEST_PAUSE))
                    continue
                if reply is not None or not waits:
                    return reply or {}
                reached, self.trouble = time.monotonic(), ""
        finally:
            await self._leave()

    @property
    def hint(self) -> str:
        if "Host key verification" in self.trouble:
            return "neither its console nor known_hosts has its key: check the key, add it there, and apply again"
        return "check that ssh reaches it without asking anything, and apply again"

    async def _leave(self) -> None:
        if host := self._host:
            self._host = None
            await host.leave()

    async def _send(self, program: bytes) -> str:
        argv = ["sh", "-c", _AS_ROOT] if self._login.get("sudo", True) else ["sh", "-s"]
        host = self._host or await self._connect()
        done = await host.run(
            argv, stdin=program, timeout=10 * guest_script.WAIT_SECONDS, what="the deployment"
        )
        if done.code:
            hint = "let the user run sudo without a password, or set `sudo: false` for it under `ssh`"
            raise OperationError(
                f"it could not be started on {host.name}: {done.complaint}",
                hint=hint if "sudo" in done.complaint else None,
            )
        return done.text

    async def _connect(self) -> GuestHost:
        target, keys = await self._target(), await self._keys()
        for trusted in (keys, []) if keys else ([],):
            self._host = host = GuestHost(target, trusted)
            try:
                await host.run(["sh", "-c", ":"], read_only=True)
            except Unreachable as error:
                await self._leave()
                if not (trusted and "Host key verification" in str(error)):
                    raise
            else:
                if trusted:
                    self._deployment.memo[KEYS] = trusted
                break
        await self._on_login()
        return host

    async def _target(self) -> str:
        login = self._login
        host = login.get("host") or self._address(await self._guest.look() or {})
        user, port = (f"{login['user']}@" if login.get("user") else ""), login.get("port")
        return f"ssh://{user}{f'[{host}]' if ':' in host else host}{f':{port}' if port else ''}"

    def _address(self, server: Json) -> str:
        networks, chosen = server.get("addresses") or {}, self._login.get("network")
        if chosen and networks and chosen not in networks:
            hint = f"it is on {', '.join(sorted(networks))}"
            raise OperationError(f"ssh: {self._guest} is on no network '{chosen}'", hint=hint)
        entries = [entry for name in sorted(networks) if chosen in (None, name) for entry in networks[name]]
        if not entries:
            raise Unreachable(f"{self._guest} has no address")
        # Whoever names a network is on it.
        preferred = "fixed" if chosen else "floating"
        return str(
            min(entries, key=lambda each: (each.get("OS-EXT-IPS:type") != preferred, each["version"]))["addr"]
        )

    async def _keys(self) -> list[str]:
        guest = self._guest
        if guest.is_in_nova:
            with suppress(ApiError):  # not every cloud gives its consoles
                request: Json = {"os-getConsoleOutput": {}}
                reply = await NOVA.on(guest.cloud).post(
                    "servers", guest.id, "action", json=request, repeatable=True
                )
                if keys := host_keys(str(reply.get("output") or "")):
                    return keys
        # Also those of its other deployments, unless they are from before a rebuild.
        memos = [
            live.memo for live in self._deployment.recorded() if live.resource.raw.get("server") == guest.id
        ]
        return sorted(
            {key for memo in memos if memo.get(ERASURES) == guest.erasures for key in memo.get(KEYS, ())}
        )
