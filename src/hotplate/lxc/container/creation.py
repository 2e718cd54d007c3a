"""The commands that make a container from a template, a tarball or another container."""

import re
from collections.abc import Iterator

from hotplate.model.coerce import Complaint
from hotplate.model.errors import InputError, OperationError, Refused, closest
from . import values
from .config import Storage
from .declaration import SOURCES, Declaration
from .host import LxcHost
from .listing import ContainerInfo, Listing
from .shell import TARBALL_TEMPLATE, words, write_file

IDMAP = "lxc.idmap"
# The backing stores for which each option means something.
_STORES_FOR = {
    "size": ("loop", "lvm"),
    "fstype": ("loop", "lvm"),
    "vgname": ("lvm",),
    "lvname": ("lvm",),
    "thinpool": ("lvm",),
    "zfsroot": ("zfs",),
}
# From another store, lxc-copy makes a plain folder and calls it btrfs.
_INTO_A_SUBVOLUME = [
    'btrfs subvolume create "$d/subvolume" >/dev/null',
    'cp -a --reflink=auto "$d/rootfs/." "$d/subvolume"',
    'rm -rf "$d/rootfs"; mv "$d/subvolume" "$d/rootfs"',
]


def _backing(wanted: Declaration) -> str | None:
    return wanted.backing or ("lvm" if wanted.vgname else None)


def check(wanted: Declaration) -> Iterator[Complaint]:
    if len(sources := [name for name in SOURCES if wanted.raw.get(name)]) > 1:
        yield Complaint((sources[1],), f"cannot be given together with {sources[0]}")
    backing = _backing(wanted)
    for name, stores in _STORES_FOR.items():
        if not wanted.raw.get(name):
            continue
        if wanted.clone_from and name != "size":
            yield Complaint((name,), "cannot be honoured for a clone, since lxc-copy has no such option")
        elif backing not in stores:
            hint = f"remove it, or set `backing: {stores[0]}`"
            yield Complaint((name,), f"cannot be honoured with the backing store {backing or 'dir'}", hint)
    if not wanted.clone_from and (wanted.is_snapshot or backing == "overlay"):
        yield Complaint(("snapshot" if wanted.is_snapshot else "backing",), "needs clone_from")
    elif wanted.clone_from == wanted.name:
        yield Complaint(("clone_from",), "a container cannot be a clone of itself")
    if wanted.options and not wanted.template:
        yield Complaint(("options",), "are flags for a template, and there is none")
    yield from _check_flags(wanted)


def _check_flags(wanted: Declaration) -> Iterator[Complaint]:
    flags = wanted.options or {}
    for flag, value in flags.items():
        path = ("options", flag)
        if not re.fullmatch("-{0,2}[A-Za-z0-9][A-Za-z0-9_-]*", flag):
            yield Complaint(path, "is not a flag")
        elif flag.lstrip("-") in ("name", "path", "rootfs"):
            yield Complaint(path, "is for LXC itself to give")
        elif "password" in flag.lower():
            yield Complaint(path, "would show in the host's list of processes", "use the option `password`")
        elif isinstance(value, list | dict):
            yield Complaint(path, "must be text, a number, or true for a flag without a value")
        else:
            try:
                values.line(value)
            except ValueError as error:
                yield Complaint(path, str(error))
    missing = [flag for flag in ("dist", "release", "arch") if not {flag, flag[0]} & flags.keys()]
    if wanted.template == "download" and missing:
        yield Complaint(("options",), f"the download template needs {', '.join(missing)}")


def find_base(wanted: Declaration, listing: Listing, path: str) -> ContainerInfo | None:
    """One in the same path wins."""
    found = listing.named(wanted.clone_from)
    found = [info for info in found if listing.is_in(info, path)] or found
    if len(found) > 1:
        raise Refused(f"clone_from: '{wanted.clone_from}' is in both {found[0].path} and {found[1].path}")
    return found[0] if found else None


def _usable_base(wanted: Declaration, host: LxcHost, listing: Listing, path: str) -> ContainerInfo:
    base, name = find_base(wanted, listing, path), wanted.clone_from
    if base is None:
        hint = closest(name, (info.name for info in listing.containers))
        raise InputError(f"clone_from: there is no container '{name}' on {host.name}", hint=hint)
    if base.state != "stopped":
        hint = f"LXC copies only a stopped container: hotplate lxc stop {name}" if base.is_up else None
        raise Refused(f"clone_from: '{name}' is {base.state}", hint=hint)
    if (wanted.lxc_conf or {}).get(IDMAP) not in (None, base.config.values(IDMAP)):
        raise Refused(f"lxc_conf: a clone has the {IDMAP} of its base, and that of '{name}' differs")
    return base


async def preflight(wanted: Declaration, host: LxcHost, path: str) -> None:
    if wanted.clone_from:
        if wanted.clone_from not in host.in_this_run:
            _usable_base(wanted, host, await host.look(), path)
    elif wanted.tarball:
        if "://" in (tarball := wanted.tarball.removeprefix("file://")):
            if not hasattr(host.connection, "call"):
                raise InputError("image: only a minion can fetch a URL", hint="give a path on the host")
        else:
            await host.read(
                [f'[ -f {words(tarball)} ] || {{ echo "there is no such file" >&2; exit 1; }}'],
                f"read {tarball}",
            )
    elif not wanted.template:
        raise InputError(
            f"it does not exist, and the profile '{wanted.profile}' does not say what to make it from",
            hint="give template, image or clone_from",
        )
    elif "/" not in wanted.template and wanted.template not in (known := await host.templates()):
        hint = closest(wanted.template, known) or "`hotplate lxc images` lists them"
        raise InputError(f"template: {host.name} has no template '{wanted.template}'", hint=hint)


_LOCK_THE_CACHE = (
    'if [ "$(id -u)" = 0 ]; then c=/var/cache/lxc; else c=$HOME/.cache/lxc; fi; c=${{LXC_CACHE_PATH:-$c}}; '
    'mkdir -p "$c"; exec 7<"$c"; flock {mode} 7'
)


async def make(wanted: Declaration, host: LxcHost, info: ContainerInfo) -> None:
    """The download template has no lock on its cache, so the first of each image fills that alone.

    The lock on the host keeps other runs from emptying the cache while this one unpacks from it.
    """
    script = await commands(wanted, host, info.path)
    if wanted.template == "download":
        given = sorted(" ".join(flag) for flag in flags(wanted))
        async with host.downloading:
            if given not in host.downloaded or "--flush-cache" in given:
                await host.make(info, [_LOCK_THE_CACHE.format(mode="-x"), *script])
                host.downloaded.append(given)
                return
        script = [_LOCK_THE_CACHE.format(mode="-s"), *script]
    await host.make(info, script)


async def commands(wanted: Declaration, host: LxcHost, path: str) -> list[str]:
    if wanted.clone_from:
        listing = await host.look(again=wanted.clone_from in host.in_this_run)
        if wanted.clone_from in host.in_this_run:  # the first may have begun before the base was done
            listing = await host.look(again=True)
        base = _usable_base(wanted, host, listing, path)
        is_converted = wanted.backing == "btrfs" and (base.config.storage or Storage("", "")).kind != "btrfs"
        return [_clone(wanted, base), *_INTO_A_SUBVOLUME * is_converted]
    script, arguments = [], ["-B", _backing(wanted) or "dir"]
    for name in _STORES_FOR:
        if value := wanted.raw.get(name):
            arguments += ["--fssize", _size(value)] if name == "size" else [f"--{name}", value]
    config = ""
    if idmap := (wanted.lxc_conf or {}).get(IDMAP):  # the template must know whose files to make
        script.append('grep -v "^ *lxc.idmap" "$(lxc-config lxc.default_config)" >"$t/default" || :')
        script.append(write_file('>"$t/default"', "".join(f"{IDMAP} = {value}\n" for value in idmap)))
        config = '-f "$t/default" '
    if wanted.tarball:
        # In its own folder, since /tmp may not allow programs.
        script.append(write_file('"$d/unpack"', TARBALL_TEMPLATE) + '; chmod 755 "$d/unpack"')
        flag = words(f"--tarball={await _on_host(wanted.tarball, host)}")
        return [
            *script,
            f'here create {config}{words(*arguments)} -t "$d/unpack" -- {flag}',
            'rm "$d/unpack"',
        ]
    given = (word for flag in flags(wanted) for word in flag)
    return [*script, f"here create {config}{words(*arguments, '-t', wanted.template, '--', *given)}"]


def _size(text: str) -> str:
    """LXC takes a bare number as megabytes."""
    return re.sub("(?i)[ ib]", "", text).upper()


def flags(wanted: Declaration) -> Iterator[list[str]]:
    """Each of the template's, with its value if it has one."""
    for flag, value in (wanted.options or {}).items():
        if value is not False:
            written = flag if flag.startswith("-") else f"-{flag}" if len(flag) == 1 else f"--{flag}"
            yield [written] if value is True or value in (None, "") else [written, str(value)]


def _clone(wanted: Declaration, base: ContainerInfo) -> str:
    backing, storage = wanted.backing, base.config.storage
    arguments = ["-P", base.path, "-n", base.name, "-N", wanted.name]
    if wanted.is_snapshot or backing == "overlay":
        # A snapshot of a folder is an overlay, which LXC picks by itself.
        arguments += ["-s"] + ["-B", backing] * (backing not in (None, "dir"))
    elif backing or (storage and storage.kind == "overlay"):
        arguments += ["-B", backing or "dir"]
    if wanted.size:
        arguments += ["-L", _size(wanted.size)]
    return f'lxc copy {words(*arguments)} -p "$p"'


async def _on_host(tarball: str, host: LxcHost) -> str:
    tarball = tarball.removeprefix("file://")
    if "://" not in tarball:
        return tarball
    return await cached_by_minion(host, tarball, host.timeouts.create)


async def cached_by_minion(host: LxcHost, url: str, timeout: float) -> str:
    from hotplate.hosts.minion import MinionHost

    if not isinstance(host.connection, MinionHost):
        raise InputError(f"only a minion can fetch {url}", hint="give the path of a file")
    cached = await host.connection.call("cp.cache_file", url, timeout=timeout)
    if not isinstance(cached, str) or not cached.startswith("/"):
        raise OperationError(f"the minion '{host.name}' could not fetch {url}")
    return cached
