"""Scripts for a host. Every value goes through `words`, and the script travels on standard input."""

import re
import shlex

from hotplate.hosts import Completed
from .listing import MARK, NOTES

PATH = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"  # inside a container


def words(*values: object) -> str:
    return shlex.join(map(str, values))


def whole(lines: list[str]) -> bytes:
    """The braces make the shell read all of it first, so a script that is cut off does nothing."""
    return "\n".join(["{", *lines, "} </dev/null\n"]).encode(errors="surrogateescape")


def write_file(target: str, text: str) -> str:
    """`target` is shell text. printf is built in, so the content is in no argument list."""
    return f"printf %s {words(text)} >{target}"


USES_SYSTEMD = """uses_systemd() {
  case $(readlink -f /sbin/init) in */systemd) return 0; esac; [ -d /run/systemd/system ]
}
"""
AWAIT_BOOT = f"""{USES_SYSTEMD}uses_systemd && until
  case $(systemctl is-system-running 2>/dev/null) in running | degraded | maintenance) ;; *) false; esac
do sleep 0.2; done
"""

# Neither rm nor lxc-destroy stops at a bind mount. The second argument is a mount that is the container's own.
UNMOUNTED = r"""unmounted() {
  [ -d "$1" ] || return 0
  found=$(top=$(cd "$1" && pwd -P) own=$([ -d "$2" ] && cd "$2" && pwd -P) awk '{
    place = $2; gsub(/\\040/, " ", place); gsub(/\\134/, "\\", place)
    if (index(place "/", ENVIRON["top"] "/") == 1 && place != ENVIRON["own"]) { print place; exit }
  }' /proc/self/mounts) || exit
  [ -z "$found" ] || { printf 'something is mounted at %s; unmount it first\n' "$found" >&2; exit 1; }
}"""

# LXC asks for a free loop device and then takes it, and gives up if anyone on the host was quicker.
# A lock would not keep other programs out, and would make copies wait for each other, so the loser tries again.
LOST_LOOP_DEVICE = "Device or resource busy - Failed to set loop fd"
LOOP_ATTEMPTS = 20

# Defined for each script that changes a container: $p is its path, $n its name and $d its folder.
# The lock is on the folder. It outlives us, so a later run waits for a copy that we began.
PRELUDE = f"""
d=$p/$n; mark=$d/{MARK}; notes=$d/{NOTES}
t=$(mktemp -d) || exit; trap 'rm -rf "$t"' EXIT; trap 'exit 143' TERM HUP
fail() {{ printf '%s\\n' "$*" >&2; exit 1; }}
lock() {{
  while [ -d "$d" ]; do
    exec 9<"$d"; flock 9 || exit
    [ "$d" -ef /proc/self/fd/9 ] && return
  done
  return 1
}}
lxc() {{
  verb=$1; shift; rm -f "$t/log"
  "lxc-$verb" -l ERROR -o "$t/log" "$@" 9<&- >&2 && return
  code=$?; [ -f "$t/log" ] && sed 's/^/log: /' "$t/log" >&2; return $code
}}
here() {{ verb=$1; shift; lxc "$verb" -P "$p" -n "$n" "$@"; }}
stop() {{ here stop "$@" || [ $? = 2 ]; }}
start() {{
  for attempt in $(seq {LOOP_ATTEMPTS}); do
    here start 2>"$t/why" && return
    grep -q '{LOST_LOOP_DEVICE}' "$t/why" || break
    here wait -s STOPPED -t 10 || break
  done
  cat "$t/why" >&2; return 1
}}
install() {{
  [ -f "$2" ] && cp -p "$2" "$2.new" || : >"$2.new"
  cat "$1" >"$2.new" && mv -f "$2.new" "$2" || exit
}}
loads() {{ mkdir -p "$t/try/$n" && cp "$1" "$t/try/$n/config" && lxc info -P "$t/try" -n "$n" -s; }}
{UNMOUNTED}
remove_folder() {{
  unmounted "$d"
  : >"$mark"
  for f in "$d"/* "$d"/.[!.]*; do [ "$f" = "$mark" ] || rm -rf "$f" || exit; done
  rm -rf "$d"
}}
"""

# A template for lxc-create, so that a tarball works with every backing store and id map.
# Salt's tarballs hold a folder `rootfs`, and most others hold the root itself.
TARBALL_TEMPLATE = r"""#!/bin/sh
set -e
while [ $# -gt 0 ]; do
  case $1 in
    --path=*) path=${1#*=} ;; --name=*) name=${1#*=} ;; --rootfs=*) rootfs=${1#*=} ;;
    --tarball=*) tarball=${1#*=} ;;
  esac
  shift
done
tar --numeric-owner -xpf "$tarball" -C "$rootfs"
cd "$rootfs"
if [ -d rootfs ] && [ ! -h rootfs ] && [ ! -e etc ]; then
  find . -mindepth 1 -maxdepth 1 ! -name rootfs -exec rm -rf {} +
  mv rootfs .unpacked
  find .unpacked -mindepth 1 -maxdepth 1 -exec mv {} . \;
  rmdir .unpacked
fi
[ -d etc ] || { echo "$tarball holds no root filesystem" >&2; exit 1; }
chmod 755 .
[ -h etc ] || { rm -f etc/hostname; echo "$name" >etc/hostname; }
for folder in dev proc sys; do [ -e $folder ] || [ -h $folder ] || mkdir $folder; done
for file in common $(grep -q '^lxc.idmap' "$path/config" && echo userns); do
  [ ! -f /usr/share/lxc/config/$file.conf ] || echo "lxc.include = /usr/share/lxc/config/$file.conf"
done >>"$path/config"
echo "lxc.uts.name = $name" >>"$path/config"
"""

_LOGGED = re.compile(r"log: .*? ERROR +\S+ - \S+ - (.*)")
_SOURCE_PLACE = re.compile(r"^(lxc-\w+): \S+: \S+\.c: \w+: \d+ ")
# LXC logs the first at every start. The others only say that something failed earlier.
_NOISE = re.compile(
    'key "lxc.seccomp"|Error creating container|Failed to create container|container from template'
)


def reason(done: Completed) -> str:
    """LXC prints no cause for most failures. The first errors in its log have it."""
    lines = done.stderr.decode(errors="replace").splitlines()
    logged = [match[1] for line in lines if (match := _LOGGED.match(line)) and not _NOISE.search(line)]
    if logged:
        return "; ".join(list(dict.fromkeys(logged))[:2])
    said = (_SOURCE_PLACE.sub(r"\1: ", line) for line in lines if not line.startswith("log: "))
    return Completed(done.code, stderr="\n".join(said).encode()).complaint
