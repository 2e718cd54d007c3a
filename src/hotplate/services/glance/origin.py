"""Whether an image has the bytes that its location has."""

import os
from collections import deque
from contextlib import closing
from datetime import datetime, timezone

from hotplate.cloud.collection import Remote
from hotplate.model.errors import OperationError, Refused
from hotplate.model.markers import digest
from hotplate.model.values import Json
from .source import Location, Stream

NOTE = "hotplate_source"  # a property. It is a hash, since others can read it and a URL may be private.
HINT = "give the new image another name, or delete the old one to have it imported again"


def note(location: Location) -> Json:
    """A query or a login may change from run to run. So may the folder that a file is unpacked in."""
    return {NOTE: digest(os.path.basename(location.path) if location.is_local else str(location))}


async def check(
    live: Remote, location: Location, *, is_converted: bool, is_relabelled: bool, is_vouched_for: bool
) -> None:
    """For one that is known by its name alone. A checksum vouches for it, but may have been left as it was."""
    has_moved = live.found.get(NOTE) not in (None, note(location)[NOTE])
    in_doubt = (has_moved and is_relabelled) if is_vouched_for else (has_moved or is_relabelled)
    same = None if is_converted else await is_same(live, location, in_doubt=in_doubt)
    is_missing = is_relabelled and location.is_local and not os.path.exists(location.path)
    if same is False or (same is None and (has_moved or is_missing) and not is_vouched_for):
        how = "came from another location than" if has_moved else "cannot be compared with the missing"
        how = "has other bytes than" if same is False else how
        hint = HINT if same is False else f"{HINT}; if they are the same bytes, give their checksum"
        raise Refused(f"the image {live.id} was left alone: it {how} {location}", hint=hint)


async def is_same(live: Remote, location: Location, *, in_doubt: bool = False) -> bool | None:
    """None if that is not known. The source is large and may be far away, so it is read only with a reason."""
    if not (location.is_local or (in_doubt and location.is_readable_here)):
        return None
    image = live.found
    try:
        in_full = in_doubt or _is_newer(location, image)
        return await live.cloud.in_thread(lambda: _compare(image, location, in_full))
    except (OperationError, OSError):
        return None


def _is_newer(file: Location, image: Json) -> bool:
    made = datetime.fromisoformat(image["created_at"][:19]).replace(tzinfo=timezone.utc)
    return os.stat(file.path).st_ctime >= made.timestamp()


def _compare(image: Json, location: Location, in_full: bool) -> bool | None:
    algorithm = image.get("os_hash_algo") or "md5"
    with closing(Stream(location, [algorithm])) as stream:
        if stream.start.startswith((b"\x1f\x8b", b"PK\x03\x04")):  # Glance may have unpacked it
            return None
        if stream.len is not None and (stream.len != image["size"] or not in_full):
            return bool(stream.len == image["size"])
        if not (told := image.get("os_hash_value") or image.get("checksum")):
            return None
        deque(stream, maxlen=0)
        return bool(stream.digests[algorithm] == told)
