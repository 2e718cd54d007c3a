"""Whether an image has the bytes that its location has."""

import os
from collections import deque
from contextlib import closing
from datetime import datetime, timezone

from hotplate.cloud.collection import Remote
from hotplate.model.errors import OperationError, Refused
from hotplate.model.markers import digest
from hotplate.model.values import Json
from .checksum import Original
from .formats import disk_format_of, packing_of
from .payload import Source
from .source import Location, Stream, may_contact

NOTE = "hotplate_source"  # a property. It is a hash, since others can read it and a URL may be private.
HINT = "add `replace: true` to rotate it, or give the new image another name"


class Outdated(Refused):
    """An image that is known by its name is not what its state describes."""

    def __init__(self, image_id: str, why: str, hint: str = HINT) -> None:
        super().__init__(f"the image {image_id} was left alone, but {why}", hint=hint)
        self.why = why


def note(location: Location) -> Json:
    """A query or a login may change from run to run. So may the folder that a file is unpacked in."""
    return {NOTE: digest(os.path.basename(location.path) if location.is_local else str(location))}


def has_moved(image: Json, location: Location) -> bool:
    return image.get(NOTE) not in (None, note(location)[NOTE])


async def check(
    live: Remote, source: Source, *, is_converted: bool, is_relabelled: bool, is_vouched_for: bool
) -> None:
    """For one that is known by its name alone. A checksum vouches for it, but may have been left as it was."""
    location = source.location
    moved = has_moved(live.found, location)
    in_doubt = (moved and is_relabelled) if is_vouched_for else (moved or is_relabelled)
    same = None if is_converted else await is_same(live, source, in_doubt=in_doubt)
    is_missing = is_relabelled and location.is_local and not os.path.exists(location.path)
    if same is False or (same is None and (moved or is_missing) and not is_vouched_for):
        how = "came from another location than" if moved else "cannot be compared with the missing"
        how = "has other bytes than" if same is False else how
        hint = HINT if same is False else f"{HINT}; if they are the same bytes, give their checksum"
        raise Outdated(live.id, f"it {how} {location}", hint)


async def is_same(live: Remote, source: Source, *, in_doubt: bool = False) -> bool | None:
    """None if that is not known. The source is large and may be far away, so it is read only with a reason."""
    location, image = source.location, live.found
    if not ((location.is_local or in_doubt) and may_contact(live.cloud, location)):
        return None
    try:
        in_full = in_doubt or _is_newer(location, image)
        return await live.cloud.in_thread(lambda: _compare(image, source, in_full))
    except (OperationError, OSError):
        return None


def _is_newer(file: Location, image: Json) -> bool:
    made = datetime.fromisoformat(image["created_at"][:19]).replace(tzinfo=timezone.utc)
    return os.stat(file.path).st_ctime >= made.timestamp()


def _compare(image: Json, source: Source, in_full: bool) -> bool | None:
    size, algorithm = image["size"], image.get("os_hash_algo") or "md5"
    told = image.get("os_hash_value") or image.get("checksum")
    if original := Original.of(image):
        size, algorithm, told = original.size, "sha512", original.sha512
    with closing(Stream(source.location, [algorithm])) as stream:
        if not original and _may_be_altered(stream.start, source):
            return None
        if stream.len is not None and (stream.len != size or not in_full):
            return bool(stream.len == size)
        if not told:
            return None
        deque(stream, maxlen=0)
        return bool(stream.digests[algorithm] == told)


def _may_be_altered(start: bytes, source: Source) -> bool:
    """Glance can be set to unpack gzip and zip, whatever the image's formats."""
    if packing := packing_of(start):
        return bool(source.disk_format) or packing in ("gzip", "zip")
    return source.converts and disk_format_of(start) is not None
