"""What the host already shows would go wrong, or be left undone, if a container were changed as declared."""

import re

from hotplate.model.errors import InputError, Refused, closest
from . import network
from .config import Config
from .shell import words
from .site import Site
from .survey import INCOMPLETE, Seen, Survey


def refuse_missing_links(config: Config, survey: Survey, site: Site) -> None:
    for link in sorted(network.links(config) - set(survey.links)):
        hint = closest(link, survey.links) or f"its bridges are: {', '.join(survey.bridges) or 'none'}"
        raise Refused(f"{site.host.name} has no bridge or interface '{link}'", hint=hint)


def refuse_taken_addresses(seen: Seen, config: Config, survey: Survey, site: Site) -> None:
    new = network.places(config) - network.places(seen.config)
    for other in survey.containers if new else ():
        if other.name != seen.name and other.name not in site.readdressed and other.state != INCOMPLETE:
            for link, address in sorted(new & network.places(other.config)):
                message = f"the container '{other.name}' already has the address {address} on {link}"
                raise InputError(message, hint="give each its own, in a map")


def refuse_to_run_a_base(seen: Seen, survey: Survey) -> None:
    """An overlay's lower files must never change under it."""
    layered = (
        other for other in survey.dependents(seen) if (storage := other.config.storage) and storage.beneath
    )
    if clones := [other.name for other in layered]:
        raise Refused(
            f"it must not run, since its files are also those of {', '.join(clones)}",
            hint="give its profile `start: false`, or destroy those first",
        )


async def refuse_to_stay_small(size: str, seen: Seen, site: Site) -> None:
    """Growing a file system is for someone who has a backup of it."""
    storage = seen.config.storage
    if not (
        storage and storage.kind in ("loop", "lvm") and (match := re.match(r"(\d+) ?([KMGT]?)", size.upper()))
    ):
        return
    wanted, place = int(match[1]) * 1024 ** " KMGT".index(match[2] or "M"), words(storage.written)
    script = [f"blockdev --getsize64 {place} 2>/dev/null || wc -c <{place}"]
    if (present := seen.size or int((await site.read(script, "measure it")).text)) < wanted:
        grow = f"truncate -s {wanted} {place}" if storage.kind == "loop" else f"lvextend -L {wanted}b {place}"
        raise Refused(
            f"size: it has {present >> 20}M, and Hotplate does not grow a container to {size}",
            hint=f"stop it, and run on its host: {grow} && e2fsck -fp {place}; resize2fs {place}",
        )
