"""A host, as the place where containers are: what it has, and every command that changes that."""

import asyncio
import json
import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hotplate.hosts import Completed, Host, Hosts, TimedOut
from hotplate.model.errors import HotplateError, InputError, OperationError
from hotplate.model.values import Json
from . import listing, shell
from .config import Config
from .listing import BROKEN, INCOMPLETE, LOCK, ContainerInfo, Listing
from .shell import words, write_file

_TEMPLATES = """for d in "$(dirname "$(command -v lxc-create)")/../share" /usr/share /usr/local/share; do
  for f in "$d"/lxc/templates/lxc-*; do [ -x "$f" ] && printf '%s\\n' "${f##*/lxc-}"; done
done; command -v lxc-create >/dev/null || { echo "LXC is not installed" >&2; exit 1; }
"""
_DENIED = 13
# The lock outlives us, as the command does. The command does not get it, or a daemon would keep it for ever.
_ALONE = 'exec 8>>"$0" && flock 8 && "$@" 8>&-; exit $?'


class _LostLoopDevice(OperationError):
    """Another process took the device that LXC had picked."""


@dataclass(frozen=True)
class Timeouts:
    """Seconds for each kind of operation."""

    reach: float = 20
    read: float = 60
    create: float = 1800
    start: float = 120
    stop: float = 60  # for a clean shutdown, after which it is killed
    destroy: float = 600
    bootstrap: float = 1800
    enrol: float = 180
    exec: float = 3600  # only where the output is collected rather than shown live


@dataclass(frozen=True)
class Transition:
    """What takes a container from how it is to how it should be."""

    config: Config
    state: str
    notes: Json
    cgroup: Sequence[tuple[str, str]] = ()
    ip: Sequence[tuple[list[str], bool]] = ()
    restart: bool = False


@dataclass(eq=False)
class LxcHost:
    connection: Host
    pool: Hosts  # for the Salt master
    timeouts: Timeouts
    paths: list[str] = field(default_factory=list)  # an empty one is LXC's default
    script_folders: Sequence[Path] = ()
    in_this_run: set[str] = field(default_factory=set)  # the names that this run creates or changes
    readdressed: set[str] = field(default_factory=set)  # those of them whose addresses it declares
    leaving: set[str] = field(default_factory=set)  # those that it destroys, or was asked to make anew
    downloading: asyncio.Lock = field(default_factory=asyncio.Lock)
    downloaded: list[list[str]] = field(default_factory=list)  # the flags of each image that is in the cache
    _last_changes: "dict[str, asyncio.Future[Completed]]" = field(default_factory=dict)
    _listing: "asyncio.Future[Listing] | None" = None
    _templates: "asyncio.Future[list[str]] | None" = None

    @property
    def name(self) -> str:
        return self.connection.name

    async def _run(
        self, script: list[str], what: str, timeout: float, *, read_only: bool = False
    ) -> Completed:
        stdin, attempt = shell.whole(script), f"the attempt to {what}"
        done = await self.connection.run(
            ["sh"], stdin=stdin, timeout=timeout, read_only=read_only, what=attempt
        )
        if done.code:
            is_denied = read_only and done.code == _DENIED
            hint = "log in as root, or set `sudo: true` in the provider" if is_denied else None
            kind = _LostLoopDevice if shell.LOST_LOOP_DEVICE.encode() in done.stderr else OperationError
            raise kind(f"cannot {what} on {self.name}: {shell.reason(done)}", hint=hint)
        return done

    # Reading

    async def look(self, *, again: bool = False) -> Listing:
        """All who ask share one command. With `again`, an answer that is already there does not count."""
        if self._listing is None or (again and self._listing.done()):
            self._listing = asyncio.ensure_future(self._take_listing())
        return await asyncio.shield(self._listing)

    async def _take_listing(self) -> Listing:
        script = [f"set -- {words(*dict.fromkeys(self.paths))}", listing.SCRIPT]
        try:
            found = listing.parse((await self.read(script, "list the containers")).stdout)
        except ValueError as error:
            raise OperationError(f"cannot list the containers on {self.name}: {error}") from None
        if found.volumes:
            listing.take_origins(found, (await self.read([listing.ORIGINS], "list the volumes")).text)
        return found

    async def templates(self) -> list[str]:
        async def fetch() -> list[str]:
            return sorted(set((await self.read([_TEMPLATES], "list the templates")).text.splitlines()))

        self._templates = self._templates or asyncio.ensure_future(fetch())
        return await asyncio.shield(self._templates)

    async def read(self, script: list[str], what: str) -> Completed:
        return await self._run(script, what, self.timeouts.read, read_only=True)

    async def check_config(self, config: Config) -> None:
        """Raises LXC's reason if it would not load it."""
        script = ["p=/ n=try", shell.PRELUDE, write_file('"$t/config"', config.text), 'loads "$t/config"']
        done = await self.connection.run(
            ["sh"], stdin=shell.whole(script), timeout=self.timeouts.read, read_only=True
        )
        if done.code:
            raise InputError(f"LXC on {self.name} rejects its configuration: {shell.reason(done)}")

    async def limits_in_effect(self, info: ContainerInfo, keys: Sequence[str]) -> dict[str, str]:
        """A running container need not have what its config says. What cannot be read is left out."""
        tool = words("lxc-cgroup", "-P", info.path, "-n", info.name)
        script = [f'echo "$({tool} {words(key.split(".", 2)[2])} 2>/dev/null | head -n 1)"' for key in keys]
        lines = (await self.read(script, "read its limits")).text.splitlines()
        return {key: line for key, line in zip(keys, lines, strict=False) if line}

    async def last_change(self, place: str) -> float:
        """When a file, or anything in a folder, last changed. 0 if that cannot be told."""
        newest = "awk '$1 + 0 > last + 0 { last = $1 } END { print last }'"
        script = [f"find -H {words(place)} -xdev -printf '%C@\\n' 2>/dev/null | {newest}"]
        if place not in self._last_changes:
            self._last_changes[place] = asyncio.ensure_future(self.read(script, f"look at {place}"))
        try:
            return float((await asyncio.shield(self._last_changes[place])).text)
        except (TimedOut, ValueError):
            return 0

    async def refuse_mounts(self, info: ContainerInfo) -> None:
        await self.read([shell.UNMOUNTED, *_mount_checks(info)], "destroy it")

    async def disk_use(self, info: ContainerInfo) -> int | None:
        """In bytes, where its files are in its folder."""
        storage = info.config.storage
        try:
            if storage and info.holds(storage.written):
                done = await self.read([f"du -skx {words(storage.written)} 2>/dev/null; :"], "measure it")
                return int(done.text.split()[0]) * 1024
        except (HotplateError, ValueError, IndexError):
            pass
        return None

    # Writing

    async def change(self, info: ContainerInfo, script: list[str], what: str, timeout: float) -> Completed:
        script = [f"p={words(info.path)} n={words(info.name)}", shell.PRELUDE, *script]
        return await self._run(script, what, timeout)

    async def make(self, info: ContainerInfo, commands: list[str]) -> None:
        """Until `commands` have succeeded the folder is marked. If another run got there first, its work stands."""
        script = [
            'mkdir -p "$p" || exit',
            'until lock; do mkdir -m 770 "$d" 2>"$t/why" || [ -d "$d" ] || fail "$(cat "$t/why")"; done',
            'if [ -z "$(ls -A "$d")" ]; then',
            ': >"$mark" || exit',
            "(set -e",
            *commands,
            ")",
            # Never lxc-destroy here: the config may still name the base's files.
            '[ $? = 0 ] || { [ ! -d "$d" ] || remove_folder; exit 1; }',
            f"""printf '%s, "made": "%s"}}\\n' {words(json.dumps(info.notes)[:-1])} "$(date +%s.%N)" >"$notes" """
            '&& chmod 600 "$notes" || exit',
            'rm -f "$mark"',
            "fi",
            '[ ! -e "$mark" ] || fail "another run left it half made; try again"',
            '[ -f "$d/config" ] || fail "$d holds files, and is not a container"',
            '''printf '%s\\n' "$(cat "$notes" 2>/dev/null)"; cat "$d/config"''',
        ]
        for attempt in range(1, shell.LOOP_ATTEMPTS + 1):
            try:
                done = await self.change(info, script, "make it", self.timeouts.create)
                break
            except _LostLoopDevice:  # LXC has removed the folder, and with it our lock and mark
                if attempt == shell.LOOP_ATTEMPTS:
                    raise
        notes, _, config = done.stdout.decode(errors="surrogateescape").partition("\n")
        info.notes, info.config, info.state = listing.read_notes(notes), Config(config), "stopped"

    async def apply(self, info: ContainerInfo, step: Transition) -> None:
        """In an order such that the config never says more than is true, wherever this is cut short."""
        script = [
            'lock || fail "it is gone"',
            '[ ! -e "$mark" ] || rm "$mark"' if info.is_up else '[ ! -e "$mark" ] || fail "it is half made"',
        ]
        state, stop = info.state, f"stop -t {max(round(self.timeouts.stop), 1)}"
        edits = step.config.text != info.config.text
        if edits:
            script += [write_file('"$t/config"', step.config.text), 'loads "$t/config" || exit']
        # A frozen container would sit out a shutdown, and could not be attached to.
        if state == "frozen" and (step.state != "frozen" or step.restart or step.ip):
            script.append("here unfreeze || exit")
            state = "running"
        if step.restart or (step.state == "stopped" and info.is_up):
            script += [f"{stop} || exit", 'cp "$d/config" "$t/before"']
            state = "stopped"
        else:
            script += [f"here cgroup -- {words(*setting)} || exit" for setting in step.cgroup]
            for arguments, needed in step.ip:
                attach = f'lxc-attach -P "$p" -n "$n" -e -s NETWORK -- ip {words(*arguments)} 2>&1'
                script.append(f"said=$({attach})" + (' || fail "$said"' if needed else ""))
        if edits:
            script.append('install "$t/config" "$d/config"')
        if state == BROKEN:  # it may have been running all along
            script += ['loads "$d/config" || exit', f"{stop} || exit"]
        if step.state != "stopped" and state not in ("running", "frozen"):
            # Our log would take the place of the container's own, so it only serves to learn a reason.
            own_log = 'lxc-start -P "$p" -n "$n" 9<&- || ' if step.config.value("lxc.log.file") else ""
            undo = 'install "$t/before" "$d/config"; start 2>/dev/null; ' if step.restart else ""
            script.append(f"{own_log}start || {{ {undo}exit 1; }}")
        if step.state == "frozen" and state != "frozen":
            script.append("here freeze || exit")
        if step.notes != info.notes:
            script += ["umask 077", write_file('"$t/notes"', json.dumps(step.notes) + "\n")]
            script.append('install "$t/notes" "$notes"')
        verb = {"running": "start", "stopped": "stop", "frozen": "freeze"}.get(step.state, "change")
        verb = "restart" if step.restart else "change" if step.state == info.state else verb
        await self.change(info, script, f"{verb} it", self.timeouts.start + self.timeouts.stop)
        info.config, info.state, info.notes = step.config, step.state, step.notes
        info.in_effect, info.wired = {}, None

    async def inside(
        self, info: ContainerInfo, script: list[str], what: str, timeout: float, *, alone: bool = False
    ) -> str:
        """From within, a symbolic link in the container cannot lead to the host's files.

        With `alone`, it first waits for any other such script, which a run that was killed may have left.
        """
        script = [f"export HOME=/root {shell.PATH}", *script]
        lock = ["sh", "-c", _ALONE, f"{info.folder}/{LOCK}"] if alone else []
        return (await self._attach([*lock, *_shell_in(info)], shell.whole(script), what, timeout)).text

    async def pipe(self, info: ContainerInfo, script: list[str], what: str, data: bytes = b"") -> bytes:
        """As `inside`, with data for its input. So the script is an argument, and must hold no secret."""
        text = "\n".join([f"export {shell.PATH}", *script])
        return (await self._attach([*_shell_in(info), "-c", text], data, what, self.timeouts.exec)).stdout

    async def _attach(self, attach: list[str], stdin: bytes, what: str, timeout: float) -> Completed:
        done = await self.connection.run(
            attach, stdin=stdin, timeout=timeout, secret=True, what=f"the attempt to {what}"
        )
        if done.code:
            raise OperationError(f"cannot {what}: {shell.reason(done)}")
        return done

    async def destroy(self, info: ContainerInfo, *, only_if_incomplete: bool) -> str | None:
        """Gives the place to which it moved a folder that it could not be sure about."""
        script = ["lock || exit 0"]
        if only_if_incomplete and info.marked:
            script.append('[ -e "$mark" ] || [ -e "$d/partial" ] || exit 0')
        script.append(
            'if [ -e "$d/partial" ] && grep -q ":$(stat -c %i "$d/partial") " /proc/locks; then'
            ' fail "lxc-create is still at work on it"; fi'
        )
        if only_if_incomplete and not info.marked:
            script.append('aside=$(mktemp -d "$p/.$n.incomplete.XXXXXX") && mv "$d" "$aside" || exit')
            script.append('printf %s "$aside/$n"')
        else:
            script += [*_mount_checks(info), *_destruction(info)]
        return (await self.change(info, script, "destroy it", self.timeouts.destroy)).text or None


def _shell_in(info: ContainerInfo) -> list[str]:
    return ["lxc-attach", "-P", info.path, "-n", info.name, "--clear-env", "--", "/bin/sh"]


def _mount_checks(info: ContainerInfo) -> list[str]:
    storage = None if info.shares_storage_with else info.config.storage
    own = storage.written if storage and storage.kind in ("btrfs", "zfs") else ""
    if storage and storage.kind == "zfs":  # which names a data set
        own = f"{info.folder}/rootfs"
    folders = [info.folder, *([storage.written] if storage and storage.written.startswith("/") else ())]
    return [f"unmounted {words(folder, own)}" for folder in folders]


def _destruction(info: ContainerInfo) -> list[str]:
    """lxc-destroy deletes whatever the config names, and with -s every clone too."""
    storage = info.config.storage
    kill = "stop -k || exit" if info.is_up else "stop -k 2>/dev/null"
    if not storage or info.shares_storage_with:
        return [kill, "remove_folder"]
    beside = posixpath.dirname(storage.written.removesuffix("/delta")) + "/config"
    minimal = [f"lxc.rootfs.path = {info.config.value('lxc.rootfs.path') or info.config.value('lxc.rootfs')}"]
    minimal += [f"lxc.idmap = {value}" for value in info.config.values("lxc.idmap")]
    script = []
    if not info.holds(storage.written):
        another = f'[ -f {words(beside)} ] && ! [ {words(beside)} -ef "$d/config" ]'
        script.append(f"if {another}; then {kill}; remove_folder; exit; fi")
    if storage.kind == "lvm":  # lvremove would take the volume's snapshots with it, whoever made them
        kind = f"$(lvs --noheadings -o lv_attr {words(storage.written)} 2>/dev/null | tr -d ' ')"
        script.append(f'case {kind} in [oO]*) fail "its volume has LVM snapshots; remove those first"; esac')
    script += [
        '[ -f "$d/lxc_snapshots" ] && while read -r path && read -r clone; do',
        '  case $path in "$d"/*) continue; esac',
        '  ! grep -qsxF "$n" "$path/$clone/lxc_rdepends" || fail "its snapshot clone $path/$clone still needs it"',
        'done <"$d/lxc_snapshots"',
        'rm -f "$d/lxc_snapshots"',
    ]
    if info.state in (BROKEN, INCOMPLETE):  # LXC refuses to destroy what it cannot load
        script.append(write_file('"$d/config"', "\n".join(minimal) + "\n"))
    script += [
        kill,
        ': >"$mark"; set --; [ -d "$d/snaps" ] && set -- -s',
        'here destroy -q "$@" && exit',
        "remove_folder" if info.state == INCOMPLETE else 'rm -f "$mark"; exit 1',
    ]
    return script
