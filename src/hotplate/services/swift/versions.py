"""What a container keeps of objects that were overwritten or deleted, and who wrote it."""

from collections.abc import AsyncIterator
from urllib.parse import unquote

from hotplate.cloud import Cloud
from hotplate.cloud.errors import NotFound
from hotplate.model.classes import dataclass
from hotplate.model.markers import Marker, digest
from hotplate.model.values import Json
from . import SWIFT
from .headers import head

MARKER = "x-object-meta-hotplate-marker"
VERSION_ID = "x-object-version-id"


def stamp(marker: Marker, object_id: str, etag: str | None) -> str:
    """An object's marker header. `etag` is given if the stack wrote the content, since others can copy headers."""
    return " ".join([str(marker), *([digest(etag)] if etag else []), digest(object_id)])


def is_written_by(marker: Marker | None, object_id: str, headers: Json) -> bool:
    header = headers.get(MARKER, "")
    found, end = Marker.find(header), " ".join(map(digest, (headers["etag"].strip('"'), object_id)))
    return bool(marker and found and found.token == marker.token and header.endswith(end))


def is_versioned(container: Json) -> bool:
    """One whose versioning was turned off says "False", and still has its versions."""
    return "x-versions-enabled" in container


@dataclass(frozen=True)
class Version:
    container: str
    name: str
    id: str | None  # None in an archive container, where each is a plain object
    is_latest: bool
    is_tombstone: bool  # it only notes a delete

    async def is_by(self, cloud: Cloud, marker: Marker | None, object_id: str) -> bool:
        found = await head(cloud, self.container, self.name, query={"version-id": self.id})
        return bool(found and is_written_by(marker, object_id, found))

    async def delete(self, cloud: Cloud) -> None:
        await SWIFT.on(cloud).delete("", self.container, self.name, query={"version-id": self.id})


async def pages(cloud: Cloud, container: str, **query: str) -> AsyncIterator[list[Version]]:
    position: Json = {}
    while True:
        try:
            reply = await SWIFT.on(cloud).request(
                "GET", "", container, query={"format": "json", **query, **position}
            )
        except NotFound:
            return
        page = [
            Version(
                container,
                entry["name"],
                entry.get("version_id"),
                entry.get("is_latest", False),
                "swift_versions_deleted" in entry.get("content_type", ""),
            )
            for entry in reply.json()
        ]
        if not page or position == (position := {"marker": page[-1].name, "version_marker": page[-1].id}):
            return
        yield page


async def kept_of(cloud: Cloud, object_id: str) -> list[Version]:
    container, _, name = object_id.partition("/")
    about = await cloud.together((SWIFT, "container", container), lambda: head(cloud, container)) or {}
    kept: list[Version] = []
    if archive := about.get("x-versions-location") or about.get("x-history-location"):
        async for page in pages(cloud, unquote(archive), prefix=f"{len(name.encode()):03x}{name}/"):
            kept += page
    elif is_versioned(about):
        async for page in pages(cloud, container, versions="true", prefix=name):
            kept += [version for version in page if version.name == name]
            if page[-1].name != name:
                break
    return [version for version in kept if not version.is_tombstone]
