"""A container, known by its name on one host."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from hotplate.model.abilities import Guarded, Named, Predictable
from hotplate.model.coerce import Complaint
from hotplate.model.errors import OperationError, Refused
from hotplate.model.fields import Effect, Field
from hotplate.model.live import Condition, Diff, Health, LiveObject
from hotplate.model.resource import Resource
from hotplate.model.values import Json
from . import accounts, creation, edits, inside, network, obstacles
from .declaration import Declaration
from .edits import Edit
from .site import Site, Transition
from .survey import INCOMPLETE, Seen, Survey

if TYPE_CHECKING:
    from .enrolment import Enrolment

# What is done inside a container, with the file in /etc that shows it. Where that cannot be read, its notes count.
_NOTED = {
    "dnsservers": "resolv.conf",
    "searchdomains": "resolv.conf",
    "users": "passwd",
    "password": "shadow",
}


@dataclass(eq=False)
class ContainerLive(LiveObject):
    target: Site
    seen: Seen = None  # type: ignore[assignment]  # set whenever `body` is
    survey: Survey = None  # type: ignore[assignment]
    minion_shortfall: str | None = None


class Container(Declaration, Resource[ContainerLive], Named, Predictable, Guarded, name="lxc.container"):
    """An LXC container, which may be a Salt minion."""

    live_class = ContainerLive
    holds = "its root file system"

    def _enrolment(self, live: ContainerLive) -> "Enrolment":
        from .enrolment import Enrolment

        return Enrolment(self, live.target)

    def _path(self, survey: Survey) -> str:
        return self.path or survey.default_path

    def _as_noted(self, name: str, seen: Seen) -> str:
        if name != "password":
            return " ".join(self.raw[name])
        salt = f"{seen.notes.get('token')} {self.users} {bool(self.password_encrypted)}"
        entries = [*seen.files.get("passwd", ()), *seen.files.get("shadow", ())]
        hashes = accounts.hashes(entries, self.users or ()) if "shadow" in seen.files else None
        return _digest(self.password, salt) + (_digest(hashes, salt) if hashes is not None else "")

    def _present(self, name: str, seen: Seen) -> list[str]:
        if name == "password" or _NOTED[name] not in seen.files:
            return list(seen.notes.get(name, "").split())
        return accounts.shown(name, seen.files[_NOTED[name]], self.raw[name])

    def _lacks(self, name: str, seen: Seen) -> bool:
        if not self.raw.get(name):
            return False
        if name == "password":  # with no shadow to read, only the first half of its note counts
            return not seen.notes.get(name, "").startswith(self._as_noted(name, seen))
        return bool(self._present(name, seen) != self.raw[name])

    async def _look_inside(self, site: Site, seen: Seen) -> None:
        names = {file for name, file in _NOTED.items() if self.raw.get(name)}
        if "shadow" in names:
            names.add("passwd")  # which says whether shadow counts
        if names:
            seen.files = await inside.read_files(site, seen, sorted(names))

    # Planning

    def check(self) -> Iterable[Complaint]:
        yield from creation.check(self)
        yield from edits.check(self)
        if self.minion:
            from . import enrolment

            yield from enrolment.check(self)

    def read_field(self, field: Field, live: ContainerLive) -> Any:
        name, seen = field.name, live.seen
        declared = self.raw.get(name)
        if name == "state":
            return seen.state
        if name == "minion":
            return live.minion_shortfall or declared
        if name in _NOTED:
            return self._present(name, seen) if self._lacks(name, seen) else declared
        edit = Edit(self, seen, live.survey)
        return edit.before(name) if name in edit.changed else declared

    def effect(self, diff: Diff, live: ContainerLive) -> Effect:
        return Effect.RESIZE if Edit(self, live.seen, live.survey).needs_restart(diff.name) else diff.effect

    def hidden_diffs(self, live: ContainerLive) -> Iterable[Diff]:
        """Lines that an `lxc_conf` added, where there is none now."""
        edit = Edit(self, live.seen, live.survey) if self.profile and self.lxc_conf is None else None
        if edit and "lxc_conf" in edit.changed:
            diff = Diff("lxc_conf", edit.before("lxc_conf"), None)
            yield replace(diff, effect=self.effect(diff, live))

    def health(self, live: ContainerLive) -> Health:
        if self.profile and live.seen.state == INCOMPLETE:
            return Health(Condition.BROKEN, "it is half made, and is made again")
        if self.profile and not live.seen.is_finished:
            return Health(Condition.UNFINISHED, "an earlier run did not finish it")
        return Health()

    def loss(self, live: ContainerLive, successor: Any) -> str | None:
        return None if live.seen.state == INCOMPLETE else self.holds

    def status(self, live: ContainerLive) -> str:
        return live.seen.state

    # Reading

    async def find(self, live: ContainerLive) -> None:
        await self._read(live, again=False)
        if live.body is None or not self.profile:
            return
        made_from = live.seen.notes.get("image")
        if made_from and self.source and made_from != self.source:
            live.warn(
                f"it was made from {made_from}, and stays so; destroy it to have one from {self.source}"
            )
        storage = live.seen.config.storage
        if self.backing and storage and self.backing != storage.kind and not self.is_snapshot:
            live.warn(
                f"its backing store is {storage.kind}, and stays so; destroy it to have one on {self.backing}"
            )
        if self.size and live.seen.is_finished:
            await obstacles.refuse_to_stay_small(self.size, live.seen, live.target)
        if self.minion and live.seen.state != INCOMPLETE:
            live.minion_shortfall = await self._enrolment(live).shortfall(live.seen)

    async def refresh(self, live: ContainerLive) -> None:
        await self._read(live, again=True)

    async def _read(self, live: ContainerLive, *, again: bool) -> None:
        live.survey = survey = await live.target.look(again=again)
        found = survey.named(self.name)
        live.body = None
        for seen in found:
            if not survey.is_in(seen, self._path(survey)):
                where = f"{seen.path} on {live.target.host.name}"
                raise Refused(
                    f"there is a container of that name in {where}, rather than in {self._path(survey)}"
                )
            keys = [survey.cgroups.key(name) for name, limit in self.limits.items() if limit and seen.is_up]
            keys += survey.cgroups.plain_numbers(self.lxc_conf) if seen.is_up else ()
            in_effect = await live.target.limits_in_effect(seen, keys) if keys else {}
            self._take(live, replace(seen, in_effect=in_effect))
            if seen.state != INCOMPLETE:
                await self._look_inside(live.target, live.seen)
            if seen.state == "running" and network.is_addressed(self.interfaces):
                await inside.read_network(live.target, live.seen)

    def _take(self, live: ContainerLive, seen: Seen) -> None:
        live.id, live.seen, live.body = seen.name, seen, seen.summary()

    async def preflight(self, live: ContainerLive, diffs: Mapping[str, Diff] | None) -> None:
        site, survey = live.target, await live.target.look()
        survey.cgroups.check(self.limits, self.lxc_conf or ())
        seen = Seen(self.name, self._path(survey)) if diffs is None else live.seen
        edit = Edit(self, seen, survey)
        if diffs is None:
            await creation.preflight(self, site, seen.path)
        elif creation.IDMAP in seen.config.differences(edit.config):
            raise Refused(
                f"{creation.IDMAP} cannot change, since the container's files belong to the ids it has"
            )
        obstacles.refuse_taken_addresses(seen, edit.config, survey, site)
        is_provisioned = (diffs or {}).keys() & {*_NOTED, "minion"}
        starts = not seen.is_up and (self.state in ("running", "frozen") or is_provisioned)
        if starts and diffs is not None:
            obstacles.refuse_to_run_a_base(seen, survey)
        if starts or any(map(edit.needs_restart, edit.changed)):
            obstacles.refuse_missing_links(edit.config, survey, site)
        if "lxc_conf" in edit.changed or (
            "interfaces" in edit.changed and network.has_unusual_keys(self.interfaces or {})
        ):
            await site.check_config(edit.config)
        if self.minion and (diffs is None or live.minion_shortfall):
            await self._enrolment(live).preflight(None if diffs is None else seen)

    async def preflight_delete(self, live: ContainerLive) -> None:
        site, seen = live.target, live.seen
        dependents = [other.name for other in live.survey.dependents(seen) if other.name != seen.name]
        if staying := [name for name in dependents if self.profile or name not in site.in_this_run]:
            raise Refused(f"its files are also those of {', '.join(staying)}", hint="destroy those first")
        await site.refuse_mounts(seen)
        if seen.shares_storage_with:
            live.warn(f"its config names the files of {seen.shares_storage_with}, which are left alone")
        if "fingerprint" in seen.notes:
            try:
                await site.hosts.master.keys()
            except OperationError as error:
                live.warn(f"its key stays on the master: {error.problems[0].message}")

    # Writing

    async def create(self, live: ContainerLive) -> None:
        site = live.target
        live.survey = await site.look()
        seen = Seen(self.name, self._path(live.survey))
        seen.notes = {"image": self.source, "token": os.urandom(8).hex(), "unfinished": True}
        seen.notes |= {"size": self.size} if self.size else {}
        await site.make(seen, await creation.commands(self, site, seen.path))
        self._take(live, seen)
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
        if live.body is None or live.seen.state == INCOMPLETE:
            raise OperationError("it was destroyed while it was being changed")

    async def _converge(self, live: ContainerLive, *, may_restart: bool) -> None:
        site, seen = live.target, live.seen
        if not self.profile:
            await site.apply(seen, Transition(seen.config, self.state, seen.notes))
            return
        edit = Edit(self, seen, live.survey)
        restart = any(map(edit.needs_restart, edit.changed))
        if restart and not may_restart:
            raise OperationError("it has changed since the plan, and would need a restart", hint="try again")
        notes = {"token": os.urandom(8).hex(), **seen.notes, "added": edit.added}
        if not edit.added:
            del notes["added"]
        if live.minion_shortfall:
            notes["minion"] = self._enrolment(live).id
        lacking = [name for name in _NOTED if self._lacks(name, seen)]
        final = self.state or (seen.state if seen.is_up and seen.is_finished else "stopped")
        step = Transition(edit.config, final, _finished(notes), restart=restart)
        if seen.is_up and not restart:
            commands = network.live_commands(seen.wired or seen.config, edit.config)
            step = replace(step, cgroup=edit.cgroup_changes(), ip=commands)
        is_unread = final == "running" and not seen.files and any(map(self.raw.get, _NOTED))
        if lacking or is_unread or live.minion_shortfall:
            await site.apply(seen, replace(step, state="running", notes=notes))
            await self._look_inside(site, seen)
            lacking = [name for name in _NOTED if self._lacks(name, seen)]
            done = await self._provision(live, lacking)
            step = Transition(seen.config, final, _finished(seen.notes | done))
        await site.apply(seen, step)
        self._take(live, seen)
        live.minion_shortfall = None

    async def _provision(self, live: ContainerLive, lacking: list[str]) -> Json:
        site, seen = live.target, live.seen
        script = []
        if "dnsservers" in lacking or "searchdomains" in lacking:
            script += accounts.dns_script(self.dnsservers or (), self.searchdomains or ())
        if "users" in lacking or "password" in lacking:
            script += accounts.account_script(self.users or (), self.password, bool(self.password_encrypted))
        if script:
            await site.inside(seen, script, f"set {' and '.join(lacking)}", site.timeouts.start)
            await self._look_inside(site, seen)
        done = {name: self._as_noted(name, seen) for name in _NOTED if self.raw.get(name)}

        async def note(more: Json) -> None:
            await site.apply(seen, Transition(seen.config, seen.state, seen.notes | done | more))

        if live.minion_shortfall:
            done |= await self._enrolment(live).carry_out(seen, note, live.report)
        return done

    async def delete(self, live: ContainerLive) -> None:
        """With a profile, this is to make a half-made one again. The key goes first: nothing could find it later."""
        site, seen = live.target, live.seen
        if not self.profile and (seen.minion_key or "fingerprint" in seen.notes):
            await _remove_key(site, seen)
        if aside := await site.destroy(seen, only_if_incomplete=bool(self.profile)):
            live.warn(f"what was in its folder is now in {aside}")


def _digest(secret: str, salt: str) -> str:
    """Twenty bits tell that it changed, and are too few to tell what it is."""
    return hashlib.pbkdf2_hmac(
        "sha256", secret.encode(errors="replace"), salt.encode(errors="replace"), 5000
    ).hex()[:5]


def _finished(notes: Json) -> Json:
    return {key: value for key, value in notes.items() if key != "unfinished"}


async def _remove_key(site: Site, seen: Seen) -> None:
    from .enrolment import key_of

    try:
        keys = await site.hosts.master.keys()
    except OperationError:
        return  # the plan said so, if it is known to have one
    if key := key_of(seen):
        keys.remove(*key)
