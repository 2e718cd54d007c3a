import asyncio
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import quote, urlsplit

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.cloud.errors import Conflict, NotFound
from hotplate.cloud.features import offered
from hotplate.model.abilities import Capturable, Guarded, Named, Ordered, Predictable, Recoverable
from hotplate.model.coerce import Complaint
from hotplate.model.contents import CHOSEN
from hotplate.model.declaration import Attribute, attribute, reads, sets
from hotplate.model.errors import OperationError, Refused
from hotplate.model.fields import GENERATED, UNSET, replaces, updates
from hotplate.model.live import Diff, Marked, OrderKey
from hotplate.model.markers import Marker
from hotplate.model.resource import Resource
from hotplate.model.values import Json
from . import MARKER_HEADER, SWIFT, home
from .headers import changes, faulty_keys, head, metadata, normal_acl, normal_metadata, to_wire, valid_value
from .versions import Version, is_versioned, pages

META, ACCOUNT_META = "X-Container-Meta", "X-Account-Meta"
ACLS: tuple[str, ...] = ("X-Container-Read", "X-Container-Write")
PURGE_HINT = "empty it, or first apply PurgeOnDelete: true"
ROUNDS_WITHOUT_PROGRESS = 7  # listings lag behind deletes


def valid_name(name: str) -> None:
    if "/" in name or name in (".", "..") or len(name.encode()) > 256:
        raise ValueError("must be at most 256 bytes long, without '/', and not '.' or '..'")


def _acl(name: str, doc: str) -> Any:
    return updates(
        name=name, read=lambda body: body.get(name.lower()), valid=valid_value, normal=normal_acl, doc=doc
    )


class Container(
    Resource[Remote],
    Recoverable,
    Named,
    Ordered,
    Predictable,
    Guarded,
    Capturable,
    name="OS::Swift::Container",
):
    """A container of objects. Its id is its name."""

    live_class = Remote
    requires = [offered(SWIFT)]
    is_markable = True
    holds = "its objects"
    usual = {ACCOUNT_META: CHOSEN}
    example = "X-Container-Read: '.r:*'\nX-Container-Meta: {Web-Index: index.html}"

    name: str = replaces(GENERATED, unique=True, valid=valid_name)
    read_acl: str | None = _acl("X-Container-Read", "Who may read. `.r:*` means anyone.")
    write_acl: str | None = _acl("X-Container-Write", "Who may write.")
    meta: dict[str, str] = updates(
        name=META, valid=valid_value, normal=normal_metadata, shared=True, affects=["HeadContainer"]
    )
    account_meta: dict[str, str] = updates(
        name=ACCOUNT_META,
        valid=valid_value,
        normal=normal_metadata,
        shared=True,
        doc="Metadata of the whole account. It stays when the container goes.",
    )
    purge: bool = updates(
        False,
        name="PurgeOnDelete",
        wire=None,
        doc="Delete its objects, and their old versions, with it. Otherwise it has to be empty.",
    )

    exposes = {
        "ObjectCount": Attribute("How many objects it holds, as text.", key="x-container-object-count"),
        "BytesUsed": Attribute("Their size, as text.", key="x-container-bytes-used"),
        "HeadContainer": Attribute("Its headers, in lower case."),
    }

    @attribute("DomainName")
    async def domain_name(self, live: Remote) -> str | None:
        """The host name of the object store."""
        return urlsplit(SWIFT.on(live.cloud).root).hostname

    @attribute("RootURL")
    async def root_url(self, live: Remote) -> str:
        """The URL of the account."""
        return SWIFT.on(live.cloud).root

    @attribute("WebsiteURL")
    async def website_url(self, live: Remote) -> str:
        """The URL of the container."""
        return f"{SWIFT.on(live.cloud).root}/{quote(live.id)}"

    def show(self, live: Remote) -> Json:
        return {
            key: value for key, value in live.found.items() if key not in (MARKER_HEADER, "name", "account")
        }

    def check(self) -> Iterable[Complaint]:
        for name in (META, ACCOUNT_META):
            yield from faulty_keys(name, self.raw.get(name))

    def predicted_id(self) -> Any:
        return self.raw.get("name")

    def provides(self) -> Iterable[OrderKey]:
        yield ("container", self.raw.get("name"))

    def loss(self, live: Remote, successor: Any) -> str | None:
        """The stack's own objects answer for themselves, and without a purge one that comes later is not lost."""
        others = object_count(live.found) - len(_own_objects(live))
        return self.holds if self.purge or others > 0 else None

    # Reading

    @classmethod
    def marker_of(cls, body: Json) -> Marker | None:
        return Marker.find(body.get(MARKER_HEADER))

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        cloud = lives[0].cloud
        wanted = any(live.resource.account_meta for live in lives)
        account = {"account": await head(cloud) or {}} if wanted else {}
        heads = await asyncio.gather(*(head(cloud, live.id) for live in lives))
        for live, found in zip(lives, heads, strict=True):
            live.body = {**found, **account, "name": live.id} if found and _is_the_same(live, found) else None
            live.supplanted = "someone else's container has its name now" if found and not live.body else ""
            if live.marker:
                home.settle(cloud, live.memo, f"container '{live.id}'", is_here=live.body is not None)

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        if not await SWIFT.on(target).is_offered():
            return []
        return await target.together((SWIFT, "containers"), lambda: _every_container(target))

    @classmethod
    async def scan(cls, target: Cloud, stack_hash: str) -> list[Marked]:
        marked = ((body, cls.marker_of(body)) for body in await cls.list_existing(target))
        return [Marked(body["id"], mark, body) for body, mark in marked if mark and mark.stack == stack_hash]

    async def locate(self, live: Remote) -> None:
        live.id = self.name
        await self.refresh(live)

    async def find(self, live: Remote) -> None:
        await self.locate(live)

    @reads(META)
    def read_meta(self, live: Remote) -> Json:
        return metadata(self.show(live), META, [*(live.resource.meta or ()), *(self.meta or ())])

    @reads(ACCOUNT_META)
    def read_account_meta(self, live: Remote) -> Any:
        if "account" not in live.found:
            return UNSET
        spellings = [*(live.resource.account_meta or ()), *(self.account_meta or ())]
        return metadata(live.found["account"], ACCOUNT_META, spellings)

    # Writing

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        if (
            diffs is None
            and isinstance(self.name, str)
            and not (live.replaces and live.replaces.id == self.name)
        ):
            found = await head(live.cloud, self.name)
            if found and MARKER_HEADER not in found:  # one with a marker may be about to go
                raise self._taken()

    async def prepare(self, live: Remote) -> None:
        # Swift answers a create of what exists with success, which would take over someone's data.
        if await head(live.cloud, self.name):
            raise self._taken()
        home.note(live.cloud, live.memo)
        live.memo["marked"] = live.marker is not None

    def _taken(self) -> Refused:
        return Refused(
            f"a container named '{self.name}' already exists, and is not part of this stack",
            hint="choose another name, or take it over with `hotplate import`",
        )

    async def create(self, live: Remote) -> None:
        headers = {name: self.raw[name] for name in ACLS if name in self.raw}
        headers |= changes(META, Diff(META, {}, self.meta)) | {MARKER_HEADER: str(live.marker or "")}
        await SWIFT.on(live.cloud).request("PUT", "", self.name, headers=to_wire(headers))
        live.id, live.body = self.name, {"name": self.name}

    async def wait_until_ready(self, live: Remote) -> None:
        await self.refresh(live)
        if live.body is None:
            raise OperationError("it was deleted as soon as it was made")

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        headers = {name: diffs[name].after for name in ACLS if name in diffs}
        if META in diffs:
            headers |= changes(META, diffs[META])
        if headers:
            await _post(live, headers, live.id)

    @sets(ACCOUNT_META)
    async def set_account_meta(self, live: Remote, diff: Diff) -> None:
        await _post(live, changes(ACCOUNT_META, diff))

    async def write_marker(self, live: Remote) -> None:
        if live.body is not None:
            await _post(live, {MARKER_HEADER: str(live.marker or "")}, live.id)
            live.memo["marked"] = live.marker is not None

    async def preflight_delete(self, live: Remote) -> None:
        own = _own_objects(live)
        if staying := [name for name in own if not live.is_leaving(f"{live.id}/{name}")]:
            raise Refused(f"container '{live.id}' holds '{staying[0]}', which the template still declares")
        if (
            not self.purge
            and object_count(live.found)
            and set(await names_in(live.cloud, live.id)).difference(own)
        ):
            raise Refused(f"container '{live.id}' is not empty", hint=PURGE_HINT)
        if not self.purge and await _keeps_others_versions(live):
            raise Refused(
                f"container '{live.id}' is not empty: it keeps old versions that this stack did not write",
                hint="delete those, or first apply PurgeOnDelete: true",
            )

    async def delete(self, live: Remote) -> None:
        cloud, store = live.cloud, SWIFT.on(live.cloud)
        idle, doomed = 0, None
        while True:
            earlier, doomed = doomed, await self._next_to_go(live)
            await asyncio.gather(*(each.delete(cloud) for each in doomed))
            if doomed and doomed != earlier:
                continue
            try:
                await store.delete("", live.id)
                return
            except Conflict:
                if idle == ROUNDS_WITHOUT_PROGRESS:
                    hint = "stop whatever writes to it, and try again" if self.purge else PURGE_HINT
                    raise OperationError(f"container '{live.id}' is not empty", hint=hint) from None
            await asyncio.sleep(cloud.route.pace * 2**idle)
            idle += 1
            await self.refresh(live)  # it may have been given versioning since
            if live.body is None:
                return

    async def _next_to_go(self, live: Remote) -> list[Version]:
        """A page of its contents. Without a purge, only notes of deletes, and only if there is nothing else."""
        query = {"versions": "true"} if is_versioned(live.found) else {}
        page = await anext(pages(live.cloud, live.id, **query), []) if self.purge or query else []
        return page if self.purge or all(version.is_tombstone for version in page) else []


async def _every_container(target: Cloud) -> list[Json]:
    names: list[str] = []
    while page := await names_in(target, after=names[-1] if names else None):
        names += page
    heads = await asyncio.gather(*(head(target, name) for name in names))
    return [{**found, "name": name, "id": name} for name, found in zip(names, heads, strict=True) if found]


def object_count(container: Json) -> int:
    return int(container.get("x-container-object-count", 0))


def _own_objects(live: Remote) -> list[str]:
    """The names of those in this container that are resources of the stack."""
    bodies = (
        other.body for other in live.recorded() if other.resource.type_name == "Hotplate::Swift::Object"
    )
    return [body["name"] for body in bodies if body and body["container_name"] == live.id]


async def _keeps_others_versions(live: Remote) -> bool:
    """Whether any would be left once the stack's objects have gone."""
    if not is_versioned(live.found):
        return False
    async for page in pages(live.cloud, live.id, versions="true"):
        for version in page:
            owner = live.neighbour(f"{live.id}/{version.name}")
            if version.is_tombstone or (owner and owner.body and version.is_latest):
                continue
            if not (owner and await version.is_by(live.cloud, owner.marker, owner.id)):
                return True
    return False


def _is_the_same(live: Remote, headers: Json) -> bool:
    """A name can pass to another container, which is not ours to change or purge."""
    marker = Container.marker_of(headers)
    if not live.marker or not live.memo.get("marked"):
        return True
    return marker is not None and marker.token == live.marker.token


async def names_in(cloud: Cloud, *container: str, after: str | None = None) -> list[str]:
    """One page of the account's containers, or of a container's objects."""
    try:
        reply = await SWIFT.on(cloud).request(
            "GET", "", *container, query={"format": "json", "marker": after}
        )
    except NotFound:
        return []
    return [entry["name"] for entry in reply.json()]


async def _post(live: Remote, headers: Mapping[str, str], *container: str) -> None:
    await SWIFT.on(live.cloud).request("POST", "", *container, headers=to_wire(headers), repeatable=True)
