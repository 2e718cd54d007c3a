"""What is done to a container once, and so has no declaration: each checks, and then says what it would do."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hotplate.hosts.local import in_thread
from hotplate.model.errors import Refused
from hotplate.model.plan import Action, Change, FieldChange
from .attach import refuse_unless_running
from .container import checks, snapshots, upload
from .container.host import Transition
from .container.lifecycle import Container
from .container.listing import is_within
from .fleet import Entry

SNAPSHOT = "lxc.snapshot"


@dataclass(frozen=True)
class Task:
    changes: tuple[Change, ...]
    do: Callable[[], Awaitable[None]]


def _on(entry: Entry, action: Action, reason: str, *fields: FieldChange, loses: str | None = None) -> Change:
    name = entry.info.name
    return Change(name, Container.type_name, action, fields, id=name, loses=loses, reason=reason)


async def restart(entry: Entry) -> Task:
    host, info, listing = entry.host, entry.info, await entry.host.look()
    if info.state not in ("running", "frozen", "stopped"):
        raise Refused(f"cannot restart it: it is {info.state}")
    if not info.is_up:
        checks.refuse_to_run_a_base(info, listing)
    checks.refuse_missing_links(info.config, listing, host)
    reason = "it is shut down, and started again" if info.is_up else "it is stopped, and is started"
    step = Transition(info.config, "running", info.notes, restart=info.is_up)
    return Task((_on(entry, Action.UPDATE, reason),), partial(host.apply, info, step))


async def snapshot(entry: Entry, name: str | None) -> Task:
    info = entry.info
    snapshots.own_storage(info)
    name = name or snapshots.next_name(info)
    if name in info.snapshots:
        raise Refused(f"it has a snapshot '{name}' already", hint="give another --name")
    await snapshots.check_host(entry.host, info, "take the snapshot")
    stops = snapshots.needs_stop(info)
    pause = (
        f"{info.name} is frozen while its files are copied" if info.state == "running" and not stops else None
    )
    changes = [Change(f"{info.name}/{name}", SNAPSHOT, Action.CREATE, id=name, reason=pause)]
    if stops:
        checks.refuse_missing_links(info.config, await entry.host.look(), entry.host)
        outage = _on(entry, Action.UPDATE, "it is shut down while its disk is copied, and started again")
        changes.insert(0, replace(outage, goes_down=True))
    return Task(tuple(changes), partial(snapshots.take, entry.host, info, name))


async def delete_snapshot(entry: Entry, name: str) -> Task:
    host, info = entry.host, entry.info
    chosen = snapshots.choose(await snapshots.read(host, info), name)
    files = snapshots.files_of(chosen, info)
    for other in (await host.look()).containers if files else ():
        storage = other.config.storage
        places = (storage.written, *storage.beneath) if storage else ()
        if files and any(is_within(place, files.written) for place in places):
            raise Refused(f"the files of its snapshot '{name}' are also those of {other.name}")
    await snapshots.check_deletable(host, info, chosen)
    change = Change(f"{info.name}/{name}", SNAPSHOT, Action.DELETE, id=name, loses="the snapshot's files")
    return Task((change,), partial(snapshots.delete, host, info, chosen))


async def restore(entry: Entry, name: str | None) -> Task:
    host, info, listing = entry.host, entry.info, await entry.host.look()
    chosen = snapshots.choose(await snapshots.read(host, info), name)
    snapshots.check_restorable(chosen, info)
    await snapshots.check_host(host, info, "restore it")
    checks.refuse_dependents(listing.dependents(info))
    config = snapshots.restored_config(chosen, info)
    checks.refuse_taken_addresses(info, config, listing, host)
    if info.is_up:
        checks.refuse_missing_links(config, listing, host)
    fields = (
        FieldChange(key, info.config.values(key), config.values(key))
        for key in info.config.differences(config)
    )
    reason = f"it goes back to the snapshot {chosen.name}" + ", and is restarted" * info.is_up
    change = _on(
        entry, Action.REBUILD, reason, *fields, loses=f"all that it has written since {chosen.taken}"
    )
    return Task((change,), partial(snapshots.restore, host, info, chosen))


async def push(entry: Entry, written: str, destination: str) -> Task:
    source, destination = Path(written), upload.target(written, destination)
    size = await in_thread(lambda: upload.size(source))
    refuse_unless_running(entry.info)
    change = _on(entry, Action.UPDATE, f"{source} ({size:,} bytes) is copied to {destination}")
    return Task((change,), partial(upload.send, entry.host, entry.info, source, destination))
