"""Everything about a host and its containers, in one command."""

import ipaddress
import json
import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass, field

from hotplate.model.values import Json
from .config import Config, Storage
from .limits import Cgroups, cores

NOTES = "hotplate.json"  # in a container's folder: what cannot be read back from the container
MARK = "hotplate.partial"  # there while it is being made or destroyed
LOCK = "hotplate.lock"  # held while a script runs inside
INCOMPLETE, BROKEN = "incomplete", "broken"

# Takes the paths, where an empty one is LXC's default. Each line of output begins with a word of ours,
# so no file's content can pass for something else. lxc-ls alone would not do: it leaves out a container
# whose config it rejects, and some versions destroy one that has a `partial` file on sight.
SCRIPT = r"""
command -v lxc-ls >/dev/null || { echo "LXC is not installed" >&2; exit 1; }
while read -r line; do printf 'cgroup %s\n' "$line"; done </proc/self/cgroup
if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
  read -r line </sys/fs/cgroup/cgroup.controllers; echo "unified $line"
fi
read -r line </sys/devices/system/cpu/online; echo "cores $line"
for b in /sys/class/net/*/bridge; do [ -d "$b" ] && b=${b%/*} && printf 'bridge %s\n' "${b##*/}"; done
for b in /sys/class/net/*; do printf 'link %s\n' "${b##*/}"; done
denied() { printf 'this user may not read %s\n' "$1" >&2; exit 13; }
newline='
'
list_path() {
  p=$1; set --; up=$p; partial=
  until [ -e "${up:-/}" ]; do up=${up%/*}; done
  [ -x "${up:-/}" ] || denied "$p"
  printf 'path %s\n' "$p"
  [ -d "$p" ] || return 0
  [ -r "$p" ] || denied "$p"
  cd "$p" && printf 'real ' && pwd -P
  for d in "$p"/*; do
    case $d in *"$newline"*) continue; esac
    [ -d "$d" ] || continue
    [ -x "$d" ] || { [ "${d##*/}" = lost+found ] && continue; denied "$d"; }
    [ -f "$d/config" ] || [ -e "$d/hotplate.partial" ] || [ -e "$d/partial" ] || continue
    printf 'container %s\n' "${d##*/}"
    [ -e "$d/hotplate.partial" ] && echo "marked"
    [ -e "$d/partial" ] && echo "marked" && partial=yes
    [ -f "$d/rootdev" ] && echo "bytes $(wc -c <"$d/rootdev")"
    for f in "$d"/snaps/*; do
      case $f in *"$newline"*) continue; esac
      [ -f "$f/config" ] && printf 'snapshot %s\n' "${f##*/}"
    done
    [ -f "$d/lxc_rdepends" ] && while read -r base_path && read -r base; do
      printf 'needs %s\n' "$base_path/$base"
    done <"$d/lxc_rdepends"
    for f in "$d/config" "$d/hotplate.json"; do
      [ -f "$f" ] || continue
      [ -r "$f" ] || denied "$f"
      set -- "$@" "$f"
    done
    for root in rootfs overlay/delta delta0; do
      f=$d/$root/etc/salt/pki/minion/minion.pub
      [ -f "$f" ] && [ ! -h "$f" ] && printf 'key %s\n' "$(head -c 4000 "$f" | tr -cd 'A-Za-z0-9+/=-')"
    done
  done
  [ $# = 0 ] && return 0
  LC_ALL=C awk 'FNR == 1 { print "file " FILENAME } { print "line " $0 }' "$@" || exit
  if [ -z "$partial" ]; then
    states=$(lxc-ls -P "$p" -f -F NAME,STATE,PID,IPV4,IPV6) || exit
  else
    states=$(for d in "$p"/*; do
      [ -f "$d/config" ] && [ ! -e "$d/partial" ] &&
        printf '%s %s\n' "${d##*/}" "$(lxc-info -P "$p" -n "${d##*/}" -spi | cut -d: -f2- | tr '\n' ' ')"
    done)
  fi
  printf '%s\n' "$states" | while read -r line; do printf 'state %s\n' "$line"; done
}
for p; do
  [ -n "$p" ] || { p=$(lxc-config lxc.lxcpath) && p=${p%/} && printf 'default %s\n' "$p"; } || exit
  list_path "$p"
done
echo end
"""
# LXC does not note that a thick LVM snapshot needs its base. One in a thin pool does not need it.
ORIGINS = "lvs --noheadings --separator : -o vg_name,lv_name,origin,pool_lv 2>/dev/null; :"
_NOT_TEXT = {"unfinished": bool, "added": list, "maps": list, "modes": dict}  # among the notes
_STATE = re.compile(r"(.+?) +(STOPPED|STARTING|RUNNING|STOPPING|ABORTING|FREEZING|FROZEN|THAWED)\b(.*)")


def is_within(inner: str, outer: str) -> bool:
    return f"{inner}/".startswith(f"{outer}/")


@dataclass(eq=False)
class ContainerInfo:
    """One container, as it is now."""

    name: str
    path: str
    real_path: str = ""
    state: str = BROKEN  # until LXC has listed it
    pid: int | None = None
    addresses: list[str] = field(default_factory=list)
    config: Config = field(default_factory=Config)
    notes: Json = field(default_factory=dict)
    marked: bool = False  # a create or a destroy is known to have been cut short
    shares_storage_with: str | None = None
    bases: list[str] = field(default_factory=list)  # the folders of those that it is a snapshot of
    minion_key: str | None = None  # the public one, where the host can see into the container
    size: int | None = None
    snapshots: list[str] = field(default_factory=list)
    in_effect: dict[str, str] = field(default_factory=dict)  # limits that were read from its cgroup, by key
    files: dict[str, list[str]] = field(default_factory=dict)  # lines from its /etc, where they can be read
    wired: Config | None = None  # the config, less the addresses and gateways that it has lost while running

    @property
    def folder(self) -> str:
        return f"{self.path}/{self.name}"

    @property
    def is_up(self) -> bool:
        return self.state not in ("stopped", INCOMPLETE, BROKEN)

    @property
    def is_finished(self) -> bool:
        return self.state != INCOMPLETE and not self.notes.get("unfinished")

    @property
    def maps(self) -> list[str]:
        """Those that have it. Only the last to let go of it destroys it."""
        return sorted(map(str, self.notes.get("maps", ())))

    @property
    def made(self) -> float | None:
        """By the host's clock."""
        try:
            return float(self.notes.get("made", ""))
        except ValueError:
            return None

    @property
    def image(self) -> str | None:
        if isinstance(image := self.notes.get("image"), str):
            return image
        storage = self.config.storage
        base = storage and storage.beneath and posixpath.basename(storage.beneath[-1].removesuffix("/rootfs"))
        return base or self.config.template

    def holds(self, location: str) -> bool:
        return any(
            is_within(location, f"{path}/{self.name}") for path in (self.path, self.real_path or self.path)
        )

    def addresses_where(self, *, public: bool) -> list[str]:
        found = map(ipaddress.ip_address, self.addresses)
        return [
            str(ip) for ip in found if ip.is_global == public and not (ip.is_loopback or ip.is_link_local)
        ]

    def summary(self) -> Json:
        return {
            "id": self.name,
            "name": self.name,
            "image": self.image,
            "size": f"{self.size // 2**20}M" if self.size else self.notes.get("size"),
            "state": self.state,
            "public_ips": self.addresses_where(public=True),
            "private_ips": self.addresses_where(public=False),
        }


@dataclass
class Listing:
    containers: list[ContainerInfo] = field(default_factory=list)
    cgroups: Cgroups = field(default_factory=Cgroups)
    bridges: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # every interface of the host
    default_path: str = ""
    real_paths: dict[str, str] = field(default_factory=dict)

    def named(self, name: str) -> list[ContainerInfo]:
        return [info for info in self.containers if info.name == name]

    def is_in(self, info: ContainerInfo, path: str) -> bool:
        return path == info.path or self.real_paths.get(path) == info.real_path

    @property
    def usual_bridge(self) -> str:
        return next((name for name in ("lxcbr0", "br0") if name in self.bridges), "lxcbr0")

    @property
    def volumes(self) -> dict[str, ContainerInfo]:
        """The containers on LVM, by their devices."""
        stores = ((info.config.storage, info) for info in self.containers if info.state != INCOMPLETE)
        return {storage.written: info for storage, info in stores if storage and storage.kind == "lvm"}

    def dependents(self, base: ContainerInfo) -> list[ContainerInfo]:
        """Those that would lose their files with it."""
        found = []
        for info in self.containers:
            if info is not base and info.state != INCOMPLETE and (storage := info.config.storage):
                found += [info] * any(map(base.holds, (*info.bases, *storage.beneath, storage.written)))
        return found


def read_notes(text: str) -> Json:
    """Anyone with access may have spoilt the file, so only what has the right shape counts."""
    try:
        notes = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    if not isinstance(notes, dict):
        return {}
    return {key: value for key, value in notes.items() if isinstance(value, _NOT_TEXT.get(key, str))}


def parse(output: bytes) -> Listing:
    """Raises ValueError if the script did not get to its end."""
    lines = output.decode(errors="surrogateescape").split("\n")
    if lines[-2:] != ["end", ""]:
        raise ValueError("its listing was cut short")
    listing, path, info = Listing(), "", ContainerInfo("", "")
    by_folder: dict[str, ContainerInfo] = {}
    files: dict[str, list[str]] = {}
    content: list[str] = []
    for line in lines:
        word, _, rest = line.partition(" ")
        if word == "line":
            content.append(rest)
        elif word == "file":
            files[rest] = content = []
        elif word == "path":
            path = rest
        elif word == "real":
            listing.real_paths[path] = rest
        elif word == "container":
            info = ContainerInfo(rest, path, listing.real_paths.get(path, path))
            by_folder[info.folder] = info
        elif word == "state" and (match := _STATE.match(rest)):
            _take_state(by_folder.get(f"{path}/{match[1]}") or ContainerInfo("", ""), match[2], match[3])
        else:
            _take_fact(listing, info, word, rest)
    distinct: dict[tuple[str, str], ContainerInfo] = {}
    for folder, info in by_folder.items():
        info.config = Config("\n".join(files.get(f"{folder}/config", ())))
        info.notes = read_notes("".join(files.get(f"{folder}/{NOTES}", ())))
        # Through two spellings of one path, only that with which it was started shows it running.
        if info.is_up or (info.real_path, info.name) not in distinct:
            distinct[info.real_path, info.name] = info
    listing.containers = list(distinct.values())
    _find_incomplete(listing.containers)
    return listing


def take_origins(listing: Listing, output: str) -> None:
    volumes = listing.volumes
    for match in re.finditer(r"^ *([^:\s]+):([^:\s]+):([^:\s]+):$", output, re.MULTILINE):
        clone, base = (volumes.get(f"/dev/{match[1]}/{name}") for name in (match[2], match[3]))
        if clone and base:
            clone.bases.append(base.folder)


def _take_state(info: ContainerInfo, state: str, rest: str) -> None:
    info.state = state.lower()
    for word in rest.replace(",", " ").split():
        with suppress(ValueError):
            if word.isdigit():
                info.pid = int(word)
            else:
                info.addresses.append(str(ipaddress.ip_address(word)))


def _take_fact(listing: Listing, info: ContainerInfo, word: str, rest: str) -> None:
    cgroups = listing.cgroups
    if word == "marked":
        info.marked = True
    elif word == "needs":
        info.bases.append(rest)
    elif word == "snapshot":
        info.snapshots.append(rest)
    elif word == "key":
        info.minion_key = rest or None
    elif word == "default":
        listing.default_path = rest
    elif word == "bridge":
        listing.bridges.append(rest)
    elif word == "link":
        listing.links.append(rest)
    elif word == "unified":
        cgroups.unified, cgroups.controllers = True, set(rest.split())
    elif word == "cgroup":
        cgroups.controllers.update(filter(None, rest.partition(":")[2].partition(":")[0].split(",")))
    with suppress(ValueError):
        if word == "cores":
            cgroups.cores = cores(rest)
        elif word == "bytes":
            info.size = int(rest)


def _find_incomplete(containers: list[ContainerInfo]) -> None:
    """A clone that was cut short has a config that names no root filesystem yet, or still its base's."""
    stores = {info: info.config.storage for info in containers}
    for info, storage in stores.items():
        owner = _owner(info, storage, stores) if storage else None
        info.shares_storage_with = owner.name if owner else None
        is_renamed = info.config.value("lxc.uts.name") in (info.name, None)
        borrows = bool(owner and storage and (owner.holds(storage.written) or not is_renamed))
        # An included file may name it, but those that come with LXC never do.
        included = any(not file.startswith("/usr/") for file in info.config.values("lxc.include"))
        if not info.is_up and (info.marked or borrows or not (storage or included)):
            info.state = INCOMPLETE


def _owner(
    info: ContainerInfo, storage: Storage, stores: dict[ContainerInfo, Storage | None]
) -> ContainerInfo | None:
    if info.holds(storage.written):
        return None
    for other, theirs in stores.items():
        if other is not info and (
            other.holds(storage.written) or (theirs and theirs.written == storage.written)
        ):
            return other
    # A base in a path that no profile names
    folder, name = posixpath.split(storage.written.removesuffix("/rootfs"))
    is_base = storage.written.endswith("/rootfs") and name == info.config.value("lxc.uts.name") != info.name
    return ContainerInfo(name, folder) if is_base else None
