"""How a container differs from one that would be made now. Only a replacement mends that."""

from collections.abc import Iterator
from contextlib import suppress

from hotplate.model.errors import HotplateError
from hotplate.model.values import Json
from . import creation
from .declaration import Declaration
from .host import LxcHost
from .listing import ContainerInfo, Listing

_ABOUT_THE_CACHE = ("--flush-cache", "--force-cache")


def notes_for(wanted: Declaration) -> Json:
    notes = {"image": wanted.source, "size": wanted.size, "options": _options(wanted)}
    return {key: value for key, value in notes.items() if value is not None}


def _options(wanted: Declaration) -> str | None:
    flags = (" ".join(flag) for flag in creation.flags(wanted) if flag[0] not in _ABOUT_THE_CACHE)
    return " ".join(sorted(flags)) if wanted.template else None


def differences(wanted: Declaration, info: ContainerInfo) -> Iterator[str]:
    made_from, options, storage = info.notes.get("image"), _options(wanted), info.config.storage
    if made_from and wanted.source and made_from != wanted.source:
        yield f"it was made from {made_from}, not {wanted.source}"
    elif options is not None and (former := info.notes.get("options", options)) != options:
        yield f"its template had the options '{former}', not '{options}'"
    if wanted.backing and storage and wanted.backing != storage.kind and not wanted.is_snapshot:
        yield f"its backing store is {storage.kind}, not {wanted.backing}"


async def newer_source(
    wanted: Declaration, info: ContainerInfo, listing: Listing, host: LxcHost
) -> str | None:
    """Whether the base or the tarball of that name is still what the container was made from."""
    if not info.made or info.notes.get("image") != wanted.source:
        return None
    if wanted.clone_from in host.leaving:
        return f"its base {wanted.clone_from} is being replaced"
    place, label = (wanted.tarball or "").removeprefix("file://"), wanted.tarball
    if wanted.clone_from:
        with suppress(HotplateError):
            base, label = creation.find_base(wanted, listing, info.path), f"its base {wanted.clone_from}"
            if base and base.made and base.made > info.made:
                return f"{label} is newer than it is"
            # Each copy of a disk mounts it, and so writes to it. Only in a folder does a time mean a change.
            if base and (storage := base.config.storage) and storage.kind in ("dir", "overlay", "btrfs"):
                place = storage.written
    if place.startswith("/") and await host.last_change(place) > info.made:
        return f"{label} has changed since it was made"
    return None
