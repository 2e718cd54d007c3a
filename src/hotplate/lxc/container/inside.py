"""What a container has that its config does not tell: anyone inside may have changed it."""

import ipaddress
from collections.abc import Sequence
from contextlib import suppress

from . import network
from .host import LxcHost
from .listing import ContainerInfo
from .shell import words

# A link could lead to the host's own files, so from outside none is followed.
_FROM_OUTSIDE = """show() {
  name=$1; shift
  for root; do
    [ -h "$root/etc" ] || [ -h "$root/etc/$name" ] && return
    [ -f "$root/etc/$name" ] && { echo "file $name"; head -c 1000000 "$root/etc/$name" | sed 's/^/line /'; echo; return; }
  done
}"""


async def read_files(host: LxcHost, info: ContainerInfo, names: Sequence[str]) -> dict[str, list[str]]:
    """From its /etc. One that is not running shows them only if they are in a folder of the host."""
    storage = info.config.storage
    if info.state == "running":
        shows = [f"echo 'file {name}'; sed 's/^/line /' /etc/{name} 2>/dev/null; echo" for name in names]
        text = await host.inside(info, shows, "look inside it", host.timeouts.read)
    elif storage and storage.written.startswith("/"):
        roots = words(storage.written, *storage.beneath)
        text = (
            await host.read(
                [_FROM_OUTSIDE, *(f"show {name} {roots}" for name in names), ":"], "look inside it"
            )
        ).text
    else:
        return {}
    files: dict[str, list[str]] = {}
    for word, _, rest in (line.partition(" ") for line in text.splitlines()):
        if word == "file":
            lines = files[rest] = []
        elif word == "line":
            lines.append(rest)
    return files


async def read_network(host: LxcHost, info: ContainerInfo) -> None:
    """With the host's own `ip`, since the container need not have one."""
    tool = words("lxc-attach", "-P", info.path, "-n", info.name, "-e", "-s", "NETWORK", "--", "ip", "-o")
    script = [f"{tool} addr && {tool} -4 route show default && {tool} -6 route show default", ":"]
    held = set()
    for fields in map(str.split, (await host.read(script, "read its addresses")).text.splitlines()):
        with suppress(ValueError, IndexError):
            device, address = (fields[4], fields[2]) if fields[0] == "default" else (fields[1], fields[3])
            held.add((device, fields[0] == "default", ipaddress.ip_interface(address).ip))
    if held:
        info.wired = network.as_held(info.config, held)
