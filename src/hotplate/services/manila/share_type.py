from collections.abc import Mapping

from hotplate.cloud.collection import Remote, RestResource
from hotplate.model.abilities import Exclusive
from hotplate.model.declaration import reads, sets
from hotplate.model.fields import UNSET, Field, replaces, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from . import SHARE_TYPE, SHARE_TYPES

SPECS = ("driver_handles_share_servers", "snapshot_support")  # properties that Manila keeps as extra specs


class ShareType(RestResource, Exclusive, name="OS::Manila::ShareType"):
    """A class of storage that shares can ask for. For administrators."""

    api = SHARE_TYPES
    kind = SHARE_TYPE
    is_for_admins = is_cloud_wide = True
    example = "name: fast\ndriver_handles_share_servers: false"

    name: str = updates(required=True, unique=True, min=1, max=255)
    is_public: bool = updates(True, wire="share_type_access:is_public")
    driver_handles_share_servers: bool = replaces(
        required=True, wire=None, doc="If so, shares need a network."
    )
    snapshot_support: bool = updates(True, wire=None)
    extra_specs: dict[str, str] = updates(doc="An entry here outranks the property of the same name.")

    def _specs(self) -> Json:
        return {name: str(self.raw[name]) for name in SPECS if name in self.raw} | (self.extra_specs or {})

    def read_field(self, field: Field, live: Remote) -> object:
        if field.name not in SPECS:
            return super().read_field(field, live)
        if field.name in (self.extra_specs or ()):
            return self.raw.get(field.name, UNSET)
        return str(live.found["extra_specs"].get(field.name)).lower().removeprefix("<is> ") == "true"

    @reads("extra_specs")
    def read_specs(self, live: Remote) -> Json:
        hidden = set(SPECS).difference(self.extra_specs or ())
        return {key: value for key, value in live.found["extra_specs"].items() if key not in hidden}

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if changed := sorted({"name", "is_public"}.intersection(diffs or ())):
            await self.api.on(live.cloud).require("2.50", f"changing {' and '.join(changed)}")

    def request_body(self, live: Remote) -> Json:
        return super().request_body(live) | {"extra_specs": self._specs()}

    @sets("snapshot_support", "extra_specs")
    async def set_specs(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        found = live.found["extra_specs"]
        specs = self._specs() if "extra_specs" in diffs else found | self._specs()
        await self.api.change_map(live.cloud, live.id, "extra_specs", Diff("extra_specs", found, specs))
        live.note({"extra_specs": specs})
