"""Swift keeps settings in headers, which fold case and carry only bytes."""

import re
from collections.abc import Iterable, Mapping

from hotplate.cloud import Cloud, Endpoint
from hotplate.cloud.errors import ApiError, NotFound
from hotplate.model.coerce import Complaint
from hotplate.model.errors import OperationError, Refused
from hotplate.model.live import Diff
from hotplate.model.values import Json
from . import SWIFT


def valid_value(text: str) -> None:
    if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", text.strip()):
        raise ValueError("must be one line, since it is sent as a header")


def faulty_keys(field: str, entries: Iterable[str] | None) -> Iterable[Complaint]:
    for key in entries or ():
        if not re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", key):
            yield Complaint((field, key), "cannot be part of a header's name", "use letters, digits and '-'")
        elif _folded(key) == "hotplate-marker":
            yield Complaint((field, key), "Hotplate keeps its own marker under this key")


def to_wire(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value.strip().encode().decode("latin-1") for name, value in headers.items()}


def bad_name(container: str) -> Refused:
    hint = "Ceph's gateway, for one, wants at least 3 characters"
    return Refused(f"this cloud does not take '{container}' as a container's name", hint=hint)


async def published(swift: Endpoint) -> Json:
    """What Swift says that it can do, which needs no account. Nothing if that is hidden."""
    try:
        return await swift.published(f"{swift.root.rpartition('/v1')[0] or swift.root}/info")
    except OperationError:
        return {}


async def head(cloud: Cloud, *container: str, query: Json | None = None) -> Json | None:
    """The headers of the account, a container, or an object in it, under lower-case names."""
    newest = {"X-Newest": "true"} if container[1:] else {}
    try:
        reply = await SWIFT.on(cloud).request("HEAD", "", *container, query=query, headers=newest)
    except NotFound:
        return None
    except ApiError as error:
        if error.status != 400 or not container:
            raise
        raise bad_name(container[0]) from None
    return {
        name.lower(): value.encode("latin-1", "replace").decode(errors="replace")
        for name, value in reply.headers.items()
    }


def _folded(key: str) -> str:
    return key.lower().replace("_", "-")


def normal_metadata(entries: Mapping[str, str]) -> Json:
    return {_folded(key): value.strip() for key, value in entries.items() if value.strip()}


def normal_acl(acl: str) -> list[str]:
    entries = (
        re.sub(r"^\.(r|ref|referr?er)\s*:\s*(-?)\s*(\*(?=.))?", r".r:\2", part.strip())
        for part in acl.split(",")
    )
    return [entry for entry in entries if entry]


def metadata(headers: Json, prefix: str, spellings: Iterable[str]) -> Json:
    """The entries under a prefix such as X-Container-Meta, with their keys spelt as they were written."""
    written, start = {_folded(key): key for key in spellings}, f"{prefix.lower()}-"
    entries = {name.removeprefix(start): value for name, value in headers.items() if name.startswith(start)}
    return {written.get(_folded(key), key): value for key, value in entries.items()}


def changes(prefix: str, diff: Diff) -> dict[str, str]:
    """An empty value removes an entry."""
    entries = {**dict.fromkeys(diff.removed, ""), **diff.put}
    return {f"{prefix}-{_folded(key)}": value for key, value in entries.items()}
