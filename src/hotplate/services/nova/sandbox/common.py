"""What Nova's calls share: microversions, quotas, and rules for names and metadata."""

from collections.abc import Mapping
from typing import Any

from hotplate.sandbox import quotas
from hotplate.sandbox import schema as s
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal

NAME = s.text(255, 1, r"\S(.*\S)?")
METADATA = s.map_of(s.text(255, 1, r"[a-zA-Z0-9\-_:. ]+"), s.TEXT)
TAG = s.text(60, 1, r"[^,/]*")
TAGS = s.list_of(TAG, 50)


def since(call: Call, versioned: Mapping[str, tuple[Any, ...]]) -> Doc:
    """Of values that each come with a first microversion, and perhaps a last, those that this call has."""
    return {name: row[0] for name, row in versioned.items() if row[1] <= call.version <= (*row, 999)[2]}


def from_version(call: Call, version: int) -> None:
    if call.version < version:
        raise Refusal(404, "The resource could not be found.")


def check_quota(db: Store, project: str, wanted: Mapping[str, int]) -> None:
    if over := quotas.exceeded(db, project, wanted):
        asked, used, most = (
            ", ".join(map(str, row)) for row in zip(*((wanted[key], *over[key]) for key in over), strict=True)
        )
        raise Refusal(
            403,
            f"Quota exceeded for {', '.join(over)}: Requested {asked}, but already used {used} of {most} {', '.join(over)}",
        )


def check_metadata(db: Store, project: str, metadata: Doc) -> None:
    if 0 <= (most := quotas.limit(db, project, "metadata_items")) < len(metadata):
        raise Refusal(403, f"Maximum number of metadata items exceeds {most}")


def usage(flavor: Doc) -> dict[str, int]:
    return {"instances": 1, "cores": flavor["vcpus"], "ram": flavor["ram"]}
