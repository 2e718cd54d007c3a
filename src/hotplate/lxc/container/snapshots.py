"""A container's snapshots, kept as `lxc-snapshot` keeps them.

That tool restores by destroying the container and then copying. Here the copy comes first, and is renamed into place.
"""

import json
import posixpath
from dataclasses import dataclass

from hotplate.model.errors import Refused, closest
from hotplate.model.values import Json
from .config import ROOTFS, Config, Storage
from .host import LxcHost
from .listing import BROKEN, INCOMPLETE, NOTES, ContainerInfo, is_within, read_notes
from .shell import UNMOUNTED, words, write_file

_KINDS = ("dir", "overlay", "btrfs", "loop")
_STAGE = '"$d/hotplate.staging"'
_CAN_COPY = [
    """[ "$(id -u)" = 0 ] || { echo "only root can copy its files with their owners" >&2; exit 1; }""",
    'unmounted "$d"',
]
_BEGIN = [
    'lock || fail "it is gone"',
    '[ ! -e "$mark" ] || fail "it is half made"',
    *_CAN_COPY,
    f"rm -rf {_STAGE} && mkdir {_STAGE} || exit",
    "afterwards=:",
    f"""trap '$afterwards; rm -rf {_STAGE} "$t"' EXIT""",
    """trap 'trap "" TERM HUP PIPE; exit 143' TERM HUP PIPE""",  # `timeout` repeats a signal
]
# The time is written last, by LXC too, so a snapshot that lacks it is not whole.
_READ = f"""for s in "$d"/snaps/*; do
  [ -f "$s/config" ] || continue
  printf 'snapshot %s\\n' "${{s##*/}}"
  [ ! -f "$s/ts" ] || {{ echo "time $(cat "$s/ts")"; echo "order $(date -r "$s/ts" +%s%N)"; }}
  [ ! -f "$s/{NOTES}" ] || printf 'notes %s\\n' "$(cat "$s/{NOTES}")"
  awk '{{ print "line " $0 }}' "$s/config" || exit
done"""


@dataclass(frozen=True)
class Snapshot:
    name: str
    taken: str | None  # by the host's clock; None if it is not whole
    config: Config
    notes: Json | None  # None if LXC's own tool took it


async def read(host: LxcHost, info: ContainerInfo) -> list[Snapshot]:
    """The oldest first."""
    done = await host.read([f"d={words(info.folder)}", _READ], "list its snapshots")
    found: list[dict[str, str]] = []
    for line in done.stdout.decode(errors="surrogateescape").split("\n"):
        word, _, rest = line.partition(" ")
        if word == "snapshot":
            found.append({"name": rest, "config": ""})
        elif word == "line":
            found[-1]["config"] += f"{rest}\n"
        elif found:
            found[-1][word] = rest
    return [
        Snapshot(
            entry["name"],
            entry["time"].replace(":", "-", 2) if "time" in entry else None,
            Config(entry["config"]),
            read_notes(entry["notes"]) if "notes" in entry else None,
        )
        for entry in sorted(found, key=lambda entry: entry.get("order", ""))
    ]


def choose(found: list[Snapshot], name: str | None) -> Snapshot:
    """With no name, the newest."""
    names = [snapshot.name for snapshot in found]
    if not found:
        raise Refused("it has no snapshot")
    if name is not None and name not in names:
        raise Refused(
            f"it has no snapshot '{name}'", hint=closest(name, names) or f"it has {', '.join(names)}"
        )
    return found[-1 if name is None else names.index(name)]


def next_name(info: ContainerInfo) -> str:
    numbers = (name.removeprefix("snap") for name in info.snapshots if name.startswith("snap"))
    return f"snap{max((int(number) for number in numbers if number.isdecimal()), default=-1) + 1}"


def own_storage(info: ContainerInfo) -> Storage:
    """Raises Refused unless it is one that can be copied."""
    storage = info.config.storage
    if info.state in (INCOMPLETE, BROKEN) or not storage:
        raise Refused(f"it is {info.state}")
    if storage.kind not in _KINDS:
        hint = f"use the tools of {storage.kind} on its host"
        raise Refused(f"Hotplate has no snapshots for the backing store {storage.kind}", hint=hint)
    if not info.holds(storage.written) or _relative(info, storage) == ".":
        raise Refused(f"its files are in {storage.written}, and only those within its folder have snapshots")
    return storage


def _relative(info: ContainerInfo, storage: Storage) -> str:
    folder = info.folder if is_within(storage.written, info.folder) else f"{info.real_path}/{info.name}"
    return posixpath.relpath(storage.written, folder)


def files_of(snapshot: Snapshot, info: ContainerInfo) -> Storage | None:
    """Raises Refused if its config names files that are not its own."""
    storage = snapshot.config.storage
    if storage and not (
        info.holds(storage.written) and is_within(_relative(info, storage), f"snaps/{snapshot.name}")
    ):
        raise Refused(f"the config of its snapshot '{snapshot.name}' names other files, {storage.written}")
    return storage


async def check_host(host: LxcHost, info: ContainerInfo, what: str) -> None:
    """Raises what the host would say to a copy."""
    await host.read([f"d={words(info.folder)}", UNMOUNTED, *_CAN_COPY], what)


async def check_deletable(host: LxcHost, info: ContainerInfo, snapshot: Snapshot) -> None:
    folder = words(f"{info.folder}/snaps/{snapshot.name}")
    await host.read([UNMOUNTED, f"unmounted {folder}"], "delete the snapshot")


def needs_stop(info: ContainerInfo) -> bool:
    """The kernel writes to a mounted disk even while no process runs."""
    return info.is_up and own_storage(info).kind == "loop"


def _copy(kind: str, source: str, copy: str) -> str:
    """`copy` is shell text. A btrfs snapshot would leave out the subvolumes that were made inside."""
    cp = "cp -a --reflink=auto --sparse=auto"
    if kind == "btrfs":
        return f"btrfs subvolume create {copy} >/dev/null && {cp} {words(source + '/.')} {copy} || exit"
    return f"{cp} {words(source + '/.' * (kind != 'loop'))} {copy} || exit"


async def take(host: LxcHost, info: ContainerInfo, name: str) -> None:
    storage, folder = own_storage(info), f"{info.folder}/snaps/{name}"
    relative, config = _relative(info, storage), info.config.copy()
    config.set(ROOTFS, [":".join((storage.kind, *storage.beneath, f"{folder}/{relative}"))])
    script = [*_BEGIN, f"[ ! -e {words(folder)} ] || fail 'it has a snapshot of that name'", _unchanged(info)]
    if needs_stop(info):
        script += ["afterwards=start", *_shut_down(host, info)]
    elif info.state == "running":
        script.append("afterwards='here unfreeze'; here freeze || exit")
    script += [
        f"mkdir -p {_STAGE}/{words(posixpath.dirname(relative) or '.')} || exit",
        _copy(storage.kind, storage.written, f"{_STAGE}/{words(relative)}"),
        "resume=$afterwards afterwards=:; $resume; resumed=$?",
        *(["here freeze"] if needs_stop(info) and info.state == "frozen" else ()),
        f"mkdir -p {_STAGE}/rootfs && " + write_file(f"{_STAGE}/config", config.text) + " || exit",
        f"(umask 077; {write_file(f'{_STAGE}/{NOTES}', json.dumps(info.notes))}) || exit",
        f"""printf %s "$(date '+%Y:%m:%d %H:%M:%S')" >{_STAGE}/ts && sync -f {_STAGE} || exit""",
        f'mkdir -p "$d/snaps" && mv {_STAGE} {words(folder)} && exit $resumed',
    ]
    await host.change(info, script, "take the snapshot", host.timeouts.create)


def _unchanged(info: ContainerInfo) -> str:
    """A plan may wait long for its approval."""
    state = '"$(lxc-info -P "$p" -n "$n" -sH)"'
    return f"[ {state} = {words(info.state.upper())} ] || fail {words(f'it is no longer {info.state}')}"


def _shut_down(host: LxcHost, info: ContainerInfo) -> list[str]:
    thaw = ["here unfreeze || exit"] * (info.state == "frozen")
    return [*thaw, f"stop -t {max(round(host.timeouts.stop), 1)} || exit"]


def restored_config(snapshot: Snapshot, info: ContainerInfo) -> Config:
    """LXC's tool points hooks and the fstab at copies in the snapshot, which may be deleted later."""
    config = Config(snapshot.config.text.replace(f"{info.folder}/snaps/{snapshot.name}/", f"{info.folder}/"))
    config.set(ROOTFS, info.config.values(ROOTFS))
    return config


def check_restorable(snapshot: Snapshot, info: ContainerInfo) -> Storage:
    own, saved = own_storage(info), files_of(snapshot, info)
    if not snapshot.taken or not saved:
        hint = f"hotplate lxc snapshot {words(info.name, '--delete', snapshot.name)}"
        raise Refused(f"its snapshot '{snapshot.name}' is not whole", hint=hint)
    if (saved.kind, saved.beneath) != (own.kind, own.beneath):
        hint = f"on its host: {words('lxc-snapshot', '-P', info.path, '-n', info.name, '-r', snapshot.name)}"
        raise Refused(f"its snapshot '{snapshot.name}' has another backing store than it has", hint=hint)
    return saved


async def restore(host: LxcHost, info: ContainerInfo, snapshot: Snapshot) -> None:
    saved, written = check_restorable(snapshot, info), words(own_storage(info).written)
    # These say which key the master has, and which maps have the container. Neither goes back in time.
    lasting = {key: info.notes[key] for key in ("minion", "fingerprint", "maps") if key in info.notes}
    notes = (info.notes if snapshot.notes is None else snapshot.notes) | lasting
    if snapshot.notes is not None and snapshot.notes.get("fingerprint") != notes.get("fingerprint"):
        notes.pop("minion_config", None)
    script = [
        *_BEGIN,
        write_file('"$t/config"', restored_config(snapshot, info).text) + ' && loads "$t/config" || exit',
        write_file('"$t/notes"', json.dumps(notes) + "\n") + " || exit",
        _copy(saved.kind, saved.written, f"{_STAGE}/new"),
        f"sync -f {_STAGE} || exit",
        _unchanged(info),
        *(_shut_down(host, info) if info.is_up else ()),
        "trap '' TERM HUP PIPE",
        f"[ ! -e {written} ] || mv {written} {_STAGE}/old || exit",
        f"mv {_STAGE}/new {written} || {{ mv {_STAGE}/old {written}; exit 1; }}",
        'install "$t/config" "$d/config"; (umask 077; install "$t/notes" "$notes") || exit',
        "trap 'exit 143' TERM HUP PIPE",  # a container would inherit their being ignored
        *["start || exit"] * info.is_up,
        *["here freeze"] * (info.state == "frozen"),
    ]
    await host.change(info, script, "restore it", host.timeouts.create)


async def delete(host: LxcHost, info: ContainerInfo, snapshot: Snapshot) -> None:
    folder = words(f"{info.folder}/snaps/{snapshot.name}")
    script = [
        'lock || fail "it is gone"',
        f"unmounted {folder}; rm -f {folder}/ts",
        f'lxc destroy -P "$d/snaps" -n {words(snapshot.name)} || exit',
        'rmdir "$d/snaps" 2>/dev/null; :',
    ]
    await host.change(info, script, "delete the snapshot", host.timeouts.destroy)
