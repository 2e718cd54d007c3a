"""A container, known by its name on one host."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from hotplate.model.abilities import Exclusive, Guarded, Named, Predictable
from hotplate.model.coerce import Complaint
from hotplate.model.errors import OperationError, Refused
from hotplate.model.fields import Effect, Field
from hotplate.model.live import Condition, Diff, Health, LiveObject
from hotplate.model.resource import Resource
from hotplate.model.values import Json
from . import accounts, checks, creation, edits, inside, minion_setup, network, origin, provisioning
from .declaration import Declaration
from .edits import Edit
from .host import LxcHost, Transition
from .listing import INCOMPLETE, ContainerInfo, Listing
from .minion_setup import MinionSetup

# What is done inside a container, with the file in /etc that shows it. Where that cannot be read, its notes count.
_NOTED = {
    "dnsservers": "resolv.conf",
    "searchdomains": "resolv.conf",
    "users": "passwd",
    "password": "shadow",
}


@dataclass(eq=False)
class ContainerLive(LiveObject):
    target: LxcHost
    info: ContainerInfo = None  # type: ignore[assignment]  # set whenever `body` is
    listing: Listing = None  # type: ignore[assignment]
    minion_shortfall: str | None = None
    jobs: Sequence[provisioning.Job] = ()


class Container(
    Declaration, Resource[ContainerLive], Named, Predictable, Guarded, Exclusive, name="lxc.container"
):
    """An LXC container, which may be a Salt minion."""

    live_class = ContainerLive
    holds = "its root file system"

    def _path(self, listing: Listing) -> str:
        return self.path or listing.default_path

    def _is_made_anew(self, live: ContainerLive) -> bool:
        return bool(self.profile) and live.was_ready and self.name in live.target.leaving

    def _maps(self, info: ContainerInfo) -> list[str]:
        """Those that it is to remember."""
        return sorted({*info.maps, *(self.maps or ())} - {self.former_map})

    def _maps_note(self, info: ContainerInfo) -> Json:
        return {"maps": maps} if (maps := self._maps(info)) else {}

    def _as_noted(self, name: str, info: ContainerInfo) -> str:
        if name != "password":
            return " ".join(self.raw[name])
        salt = f"{info.notes.get('token')} {self.users} {bool(self.password_encrypted)}"
        entries = [*info.files.get("passwd", ()), *info.files.get("shadow", ())]
        hashes = accounts.hashes(entries, self.users or ()) if "shadow" in info.files else None
        return _digest(self.password, salt) + (_digest(hashes, salt) if hashes is not None else "")

    def _present(self, name: str, info: ContainerInfo) -> list[str]:
        if name == "password" or _NOTED[name] not in info.files:
            return list(info.notes.get(name, "").split())
        return accounts.shown(name, info.files[_NOTED[name]], self.raw[name])

    def _lacks(self, name: str, info: ContainerInfo) -> bool:
        if not self.raw.get(name):
            return False
        if name == "password":  # with no shadow to read, only the first half of its note counts
            return not info.notes.get(name, "").startswith(self._as_noted(name, info))
        return bool(self._present(name, info) != self.raw[name])

    async def _look_inside(self, host: LxcHost, info: ContainerInfo) -> None:
        names = {file for name, file in _NOTED.items() if self.raw.get(name)}
        if "shadow" in names:
            names.add("passwd")  # which says whether shadow counts
        if names:
            info.files = await inside.read_files(host, info, sorted(names))

    # Planning

    def check(self) -> Iterable[Complaint]:
        yield from creation.check(self)
        yield from edits.check(self)
        yield from provisioning.check(self)
        if self.minion:
            yield from minion_setup.check(self)

    def read_field(self, field: Field, live: ContainerLive) -> Any:
        name, info = field.name, live.info
        declared = self.raw.get(name)
        if name == "state":
            return info.state
        if name == "minion":
            return live.minion_shortfall or declared
        if name in _NOTED:
            return self._present(name, info) if self._lacks(name, info) else declared
        edit = Edit(self, info, live.listing)
        return edit.before(name) if name in edit.changed else declared

    def effect(self, diff: Diff, live: ContainerLive) -> Effect:
        return Effect.RESIZE if Edit(self, live.info, live.listing).needs_restart(diff.name) else diff.effect

    def hidden_diffs(self, live: ContainerLive) -> Iterable[Diff]:
        """Its maps, what is yet to be copied or run, and lines that an `lxc_conf` added where there is none now."""
        if (maps := self._maps(live.info)) != live.info.maps:
            yield Diff("maps", live.info.maps or None, maps)
        yield from provisioning.diffs(live.jobs, live.info)
        edit = Edit(self, live.info, live.listing) if self.profile and self.lxc_conf is None else None
        if edit and "lxc_conf" in edit.changed:
            diff = Diff("lxc_conf", edit.before("lxc_conf"), None)
            yield replace(diff, effect=self.effect(diff, live))

    def health(self, live: ContainerLive) -> Health:
        if self.profile and live.info.state == INCOMPLETE:
            return Health(Condition.BROKEN, "it is half made, and is made again")
        if self._is_made_anew(live):
            reasons = ("a replacement was asked for", *origin.differences(self, live.info))
            return Health(Condition.BROKEN, "; ".join(reasons))
        if self.profile and not live.info.is_finished:
            return Health(Condition.UNFINISHED, "an earlier run did not finish it")
        return Health()

    def loss(self, live: ContainerLive, successor: Any) -> str | None:
        if live.info.state == INCOMPLETE:
            return None
        return f"{self.holds} and its snapshots" if live.info.snapshots else self.holds

    def status(self, live: ContainerLive) -> str:
        return live.info.state

    # Reading

    async def find(self, live: ContainerLive) -> None:
        await self._read(live, again=False)
        if live.body is None or not self.profile or self._is_made_anew(live):
            return
        live.jobs = await provisioning.jobs_for(self, live.target)
        newer = await origin.newer_source(self, live.info, live.listing, live.target)
        if reasons := "; ".join(filter(None, (*origin.differences(self, live.info), newer))):
            live.warn(f"{reasons}. It stays so; --replace {self.name} would make it anew, without its data")
        if self.size and live.info.is_finished:
            await checks.refuse_to_stay_small(self.size, live.info, live.target)
        if self.minion and live.info.state != INCOMPLETE:
            live.minion_shortfall = await MinionSetup(self, live.target).shortfall(live.info)

    async def refresh(self, live: ContainerLive) -> None:
        await self._read(live, again=True)

    async def _read(self, live: ContainerLive, *, again: bool) -> None:
        live.listing = listing = await live.target.look(again=again)
        found = listing.named(self.name)
        live.body = None
        for info in found:
            if not listing.is_in(info, self._path(listing)):
                where = f"{info.path} on {live.target.name}"
                raise Refused(
                    f"there is a container of that name in {where}, rather than in {self._path(listing)}"
                )
            keys = [listing.cgroups.key(name) for name, limit in self.limits.items() if limit and info.is_up]
            keys += listing.cgroups.plain_numbers(self.lxc_conf) if info.is_up else ()
            in_effect = await live.target.limits_in_effect(info, keys) if keys else {}
            self._take(live, replace(info, in_effect=in_effect))
            if self._is_made_anew(live):
                return
            if info.state != INCOMPLETE:
                await self._look_inside(live.target, live.info)
            if info.state == "running" and network.is_addressed(self.interfaces):
                await inside.read_network(live.target, live.info)

    def _take(self, live: ContainerLive, info: ContainerInfo) -> None:
        live.id, live.info, live.body = info.name, info, info.summary()

    async def preflight(self, live: ContainerLive, diffs: Mapping[str, Diff] | None) -> None:
        host, listing = live.target, await live.target.look()
        listing.cgroups.check(self.limits, self.lxc_conf or ())
        info = ContainerInfo(self.name, self._path(listing)) if diffs is None else live.info
        edit = Edit(self, info, listing)
        work = [name for name in diffs or () if name in (*_NOTED, *provisioning.OPTIONS, "minion")]
        if diffs is None:
            await creation.preflight(self, host, info.path)
            jobs = await provisioning.jobs_for(self, host)
            work = [*filter(self.raw.get, (*_NOTED, "minion")), *dict.fromkeys(job.option for job in jobs)]
        elif creation.IDMAP in info.config.differences(edit.config):
            raise Refused(
                f"{creation.IDMAP} cannot change, since the container's files belong to the ids it has"
            )
        checks.refuse_taken_addresses(info, edit.config, listing, host)
        starts = not info.is_up and (self.state in ("running", "frozen") or bool(work))
        if work and self.state != "running" and info.state != "running":
            first, then = ("unfrozen", "frozen") if info.state == "frozen" else ("started", "stopped")
            live.warn(f"it is {first} for its {', '.join(work)}, and then {then} again")
        if starts and diffs is not None:
            checks.refuse_to_run_a_base(info, listing)
        if starts or any(map(edit.needs_restart, edit.changed)):
            checks.refuse_missing_links(edit.config, listing, host)
        if "lxc_conf" in edit.changed or (
            "interfaces" in edit.changed and network.has_unusual_keys(self.interfaces or {})
        ):
            await host.check_config(edit.config)
        if self.minion and (diffs is None or live.minion_shortfall):
            replaced = live.replaces.info if isinstance(live.replaces, ContainerLive) else None
            await MinionSetup(self, live.target).preflight(None if diffs is None else info, replaced)

    async def try_create(self, old: ContainerLive) -> None:
        """A base that this run changes, and a tarball that is yet to be fetched, could not be checked earlier."""
        await creation.commands(self, old.target, self._path(old.listing))

    async def preflight_delete(self, live: ContainerLive) -> None:
        host, info = live.target, live.info
        dependents = [other for other in live.listing.dependents(info) if other.name != info.name]
        # Whatever else is leaving goes before one that is only destroyed, but not before one that is made anew.
        checks.refuse_dependents(
            [other for other in dependents if self.profile or other.name not in host.leaving]
        )
        await host.refuse_mounts(info)
        if info.shares_storage_with:
            live.warn(f"its config names the files of {info.shares_storage_with}, which are left alone")
        if "fingerprint" in info.notes:
            try:
                await host.pool.master.keys()
            except OperationError as error:
                live.warn(f"its key stays on the master: {error.problems[0].message}")

    # Writing

    async def create(self, live: ContainerLive) -> None:
        host = live.target
        live.listing = await host.look()
        info = ContainerInfo(self.name, self._path(live.listing))
        info.notes = {**origin.notes_for(self), "token": os.urandom(8).hex(), "unfinished": True}
        info.notes |= self._maps_note(info)
        live.jobs = await provisioning.jobs_for(self, host)
        await creation.make(self, host, info)
        self._take(live, info)
        live.minion_shortfall = "not enrolled" if self.minion else None

    async def wait_until_ready(self, live: ContainerLive) -> None:
        if live.was_ready:
            await self._read_anew(live)
        await self._converge(live, may_restart=True)

    async def update(self, live: ContainerLive, diffs: Mapping[str, Diff]) -> None:
        await self._read_anew(live)
        await self._converge(live, may_restart=any(diff.effect is Effect.RESIZE for diff in diffs.values()))

    async def _read_anew(self, live: ContainerLive) -> None:
        """A plan may wait long for its approval, and the config is written as a whole."""
        await self.refresh(live)
        if live.body is None or live.info.state == INCOMPLETE:
            raise OperationError("it was destroyed while it was being changed")

    async def _converge(self, live: ContainerLive, *, may_restart: bool) -> None:
        host, info = live.target, live.info
        if not self.profile:
            await host.apply(
                info, Transition(info.config, self.state or info.state, info.notes | self._maps_note(info))
            )
            return
        edit = Edit(self, info, live.listing)
        restart = any(map(edit.needs_restart, edit.changed))
        if restart and not may_restart:
            raise OperationError("it has changed since the plan, and would need a restart", hint="try again")
        notes = {"token": os.urandom(8).hex(), **info.notes, **self._maps_note(info), "added": edit.added}
        if not edit.added:
            del notes["added"]
        if live.minion_shortfall:
            notes["minion"] = MinionSetup(self, live.target).id
        lacking = [name for name in _NOTED if self._lacks(name, info)]
        final = self.state or (info.state if info.is_up and info.is_finished else "stopped")
        step = Transition(edit.config, final, _finished(notes), restart=restart)
        if info.is_up and not restart:
            commands = network.live_commands(info.wired or info.config, edit.config)
            step = replace(step, cgroup=edit.cgroup_changes(), ip=commands)
        is_unread = final == "running" and not info.files and any(map(self.raw.get, _NOTED))
        jobs = provisioning.pending(live.jobs, info, *provisioning.OPTIONS)
        if lacking or is_unread or live.minion_shortfall or jobs:
            await host.apply(info, replace(step, state="running", notes=notes))
            await self._look_inside(host, info)
            lacking = [name for name in _NOTED if self._lacks(name, info)]
            done = await self._provision(live, lacking)
            step = Transition(info.config, final, _finished(info.notes | done))
        await host.apply(info, step)
        self._take(live, info)
        live.minion_shortfall = None

    async def _provision(self, live: ContainerLive, lacking: list[str]) -> Json:
        host, info = live.target, live.info
        script = []
        if "dnsservers" in lacking or "searchdomains" in lacking:
            script += accounts.dns_script(self.dnsservers or (), self.searchdomains or ())
        if "users" in lacking or "password" in lacking:
            script += accounts.account_script(self.users or (), self.password, bool(self.password_encrypted))
        if script:
            await host.inside(info, script, f"set {' and '.join(lacking)}", host.timeouts.start)
            await self._look_inside(host, info)
        done = {name: self._as_noted(name, info) for name in _NOTED if self.raw.get(name)}

        async def note(more: Json) -> None:
            await host.apply(info, Transition(info.config, info.state, info.notes | done | more))

        async def do(*options: str) -> None:
            for job in provisioning.pending(live.jobs, info, *options):
                live.report(f"working on its {job.option}")
                await job.do(info)
                await note(provisioning.record(live.jobs, info, job))

        if info.notes.get("provisioned") and provisioning.pending(live.jobs, info, "file_map"):
            await note(provisioning.record(live.jobs, info))  # a copy that fails leaves neither version
        await do("file_map")
        if live.minion_shortfall:
            done |= await MinionSetup(self, live.target).carry_out(info, note, live.report)
            await note({})
        await do(*provisioning.RUN_COMMANDS)
        return done

    async def delete(self, live: ContainerLive) -> None:
        """The key goes first: nothing could find it later."""
        host, info = live.target, live.info
        is_leftover = bool(self.profile) and not self._is_made_anew(live)
        if not is_leftover and (info.minion_key or "fingerprint" in info.notes):
            await _remove_key(host, info)
        if aside := await host.destroy(info, only_if_incomplete=is_leftover):
            live.warn(f"what was in its folder is now in {aside}")


def _digest(secret: str, salt: str) -> str:
    """Twenty bits tell that it changed, and are too few to tell what it is."""
    return hashlib.pbkdf2_hmac(
        "sha256", secret.encode(errors="replace"), salt.encode(errors="replace"), 5000
    ).hex()[:5]


def _finished(notes: Json) -> Json:
    return {key: value for key, value in notes.items() if key != "unfinished"}


async def _remove_key(host: LxcHost, info: ContainerInfo) -> None:
    try:
        keys = await host.pool.master.keys()
    except OperationError:
        return  # the plan said so, if it is known to have one
    if key := minion_setup.key_of(info):
        keys.remove(*key)
