"""What the host already shows would go wrong, or be left undone, if a container were changed as declared."""

import re
from collections.abc import Sequence

from hotplate.model.errors import InputError, Refused, closest
from . import network
from .config import Config
from .host import LxcHost
from .listing import INCOMPLETE, ContainerInfo, Listing
from .shell import words


def refuse_missing_links(config: Config, listing: Listing, host: LxcHost) -> None:
    for link in sorted(network.links(config) - set(listing.links)):
        hint = closest(link, listing.links) or f"its bridges are: {', '.join(listing.bridges) or 'none'}"
        raise Refused(f"{host.name} has no bridge or interface '{link}'", hint=hint)


def refuse_taken_addresses(info: ContainerInfo, config: Config, listing: Listing, host: LxcHost) -> None:
    new = network.places(config) - network.places(info.config)
    for other in listing.containers if new else ():
        if other.name not in {info.name, *host.readdressed, *host.leaving} and other.state != INCOMPLETE:
            for link, address in sorted(new & network.places(other.config)):
                message = f"the container '{other.name}' already has the address {address} on {link}"
                raise InputError(message, hint="give each its own, in a map")


def refuse_dependents(dependents: Sequence[ContainerInfo]) -> None:
    if names := ", ".join(other.name for other in dependents):
        raise Refused(f"its files are also those of {names}", hint="destroy those first")


def refuse_to_run_a_base(info: ContainerInfo, listing: Listing) -> None:
    """An overlay's lower files must never change under it."""
    layered = (
        other for other in listing.dependents(info) if (storage := other.config.storage) and storage.beneath
    )
    if clones := [other.name for other in layered]:
        raise Refused(
            f"it must not run, since its files are also those of {', '.join(clones)}",
            hint="give its profile `start: false`, or destroy those first",
        )


async def refuse_to_stay_small(size: str, info: ContainerInfo, host: LxcHost) -> None:
    """Growing a file system is for someone who has a backup of it."""
    storage = info.config.storage
    if not (
        storage and storage.kind in ("loop", "lvm") and (match := re.match(r"(\d+) ?([KMGT]?)", size.upper()))
    ):
        return
    wanted, place = int(match[1]) * 1024 ** " KMGT".index(match[2] or "M"), words(storage.written)
    script = [f"blockdev --getsize64 {place} 2>/dev/null || wc -c <{place}"]
    if (present := info.size or int((await host.read(script, "measure it")).text)) < wanted:
        grow = f"truncate -s {wanted} {place}" if storage.kind == "loop" else f"lvextend -L {wanted}b {place}"
        raise Refused(
            f"size: it has {present >> 20}M, and Hotplate does not grow a container to {size}",
            hint=f"stop it, and run on its host: {grow} && e2fsck -fp {place}; resize2fs {place}",
        )
