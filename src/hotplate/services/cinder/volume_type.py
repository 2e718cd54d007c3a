from collections.abc import Hashable, Mapping

from hotplate.cloud.access_lists import AccessList, Restricted
from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Named
from hotplate.model.declaration import sets
from hotplate.model.fields import option, unordered, updates
from hotplate.model.live import Diff
from hotplate.model.markers import SUFFIX_LENGTH
from hotplate.model.resource import Resource
from hotplate.model.values import Json
from hotplate.services.keystone import PROJECT
from . import VOLUME_TYPE, VOLUME_TYPES


class VolumeType(Restricted, name="OS::Cinder::VolumeType"):
    """A class of storage that volumes can ask for. For administrators."""

    api = VOLUME_TYPES
    access = AccessList("projects", "is_public", "os-volume-type-access", "volume_type_access", "project")
    kind = VOLUME_TYPE
    is_for_admins = True
    is_cloud_wide = True
    example = "name: fast\nmetadata: {volume_backend_name: ssd}"

    name: str = updates(required=True, unique=True, min=1, max=255)
    description: str | None = updates(max=255 - SUFFIX_LENGTH)
    is_public: bool = updates(True)
    metadata: dict[str, str] = updates(wire="extra_specs", with_create=True, doc="Its extra specs.")
    projects: list[str] = updates(refers=PROJECT, normal=unordered, doc="Those that may use a private type.")

    def request_body(self, live: Remote) -> Json:
        body = super().request_body(live)
        body["os-volume-type-access:is_public"] = body.pop("is_public")
        return body

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        if "is_public" in diffs and self.is_public:  # a public type's list cannot be changed
            await self.set_projects(live, Diff("projects", None, []))
        await super().update_fields(live, diffs)

    @sets("metadata")
    async def set_metadata(self, live: Remote, diff: Diff) -> None:
        await VOLUME_TYPES.change_map(live.cloud, live.id, "extra_specs", diff)
        live.note({"extra_specs": diff.after})

    @sets("projects")
    async def set_projects(self, live: Remote, diff: Diff) -> None:
        if live.found["is_public"]:
            return
        await self.read_more(live)  # making a type private may itself add the caller's project
        await self.write_access(live, Diff("projects", self.allowed(live), list(dict.fromkeys(diff.after))))


class VolumeTypeKey(Resource[Remote], Named, name="Cinder::VolumeTypeKey"):
    """One extra spec of a volume type. Its others are left alone."""

    live_class = Remote

    volume_type: str = option(required=True, refers=VOLUME_TYPE)
    key: str = option(required=True, min=1, max=255)
    value: str = updates(required=True, max=255)

    def identity(self) -> Hashable:
        return (self.volume_type, self.key)

    async def find(self, live: Remote) -> None:
        specs = {entry["id"]: entry.get("extra_specs") for entry in await VOLUME_TYPES.list(live.cloud)}
        self._note(live, (specs.get(self.volume_type) or {}).get(self.key))

    async def refresh(self, live: Remote) -> None:
        await self.find(live)

    def _note(self, live: Remote, value: str | None) -> None:
        live.id, live.body = f"{self.volume_type}:{self.key}", None if value is None else {"value": value}

    async def create(self, live: Remote) -> None:
        await VOLUME_TYPES.change_map(
            live.cloud, self.volume_type, "extra_specs", Diff("value", {}, {self.key: self.value})
        )
        self._note(live, self.value)

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        await self.create(live)

    async def delete(self, live: Remote) -> None:
        await VOLUME_TYPES.change_map(
            live.cloud, self.volume_type, "extra_specs", Diff("value", {self.key: ""}, {})
        )
