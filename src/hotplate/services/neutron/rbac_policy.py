from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote, RestResource
from hotplate.cloud.keyed import KeyedLink
from hotplate.cloud.lookup import is_uuid
from hotplate.cloud.rest import Rest
from hotplate.model.abilities import Connected
from hotplate.model.coerce import Complaint
from hotplate.model.contents import Contents
from hotplate.model.declaration import reads
from hotplate.model.fields import UNSET, Kind, option, replaces, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from hotplate.services.keystone import PROJECT, owner
from . import ADDRESS_SCOPE, NETWORK, NEUTRON, QOS_POLICY, SECURITY_GROUP, SUBNET_POOL, extension

KINDS = {
    "network": NETWORK,
    "qos_policy": QOS_POLICY,
    "security_group": SECURITY_GROUP,
    "address_scope": ADDRESS_SCOPE,
    "subnetpool": SUBNET_POOL,
}
_EXTENSIONS = {
    "qos_policy": extension("qos"),
    "security_group": extension("rbac-security-groups"),
    "address_scope": extension("rbac-address-scope"),
    "subnetpool": extension("rbac-subnetpool"),
}


async def _project_or_all(cloud: Cloud, text: str) -> str:
    return text if text == "*" else await PROJECT.resolve(cloud, text)


class RBACPolicy(KeyedLink, RestResource, Connected, name="OS::Neutron::RBACPolicy"):
    """Lets another project use a network, a QoS policy, a security group, an address scope or a subnet pool."""

    api = Rest(NEUTRON, "rbac-policies", project_filter="project_id", requires=extension("rbac-policies"))
    key_fields = ("object_id", "action", "target_tenant")
    example = "object_type: network\nobject_id: {get_resource: net}\naction: access_as_shared\ntarget_tenant: research"

    object_type: str = replaces(required=True, choices=list(KINDS), requires=_EXTENSIONS)
    object_id: str = replaces(required=True, doc="Its id, or the name of one that exists already.")
    action: str = replaces(required=True, choices=["access_as_shared", "access_as_external"])
    target_tenant: str = updates(
        required=True, refers=Kind(PROJECT.name, _project_or_all), doc="A project, or `*` for all."
    )
    tenant_id: str | None = owner()

    def check(self) -> Iterable[Complaint]:
        is_external = self.action == "access_as_external"
        if is_external and isinstance(self.object_type, str) and self.object_type != "network":
            yield Complaint(("action",), "only a network can be external", "use access_as_shared")

    async def shared_id(self, cloud: Cloud) -> str:
        text = self.object_id.strip()
        return text if is_uuid(text) else await KINDS[self.object_type].resolve(cloud, text)

    @reads("object_id")
    def read_object_id(self, live: Remote) -> Any:
        is_name = self.object_id and not is_uuid(self.object_id.strip())
        return UNSET if is_name else live.found["object_id"]

    def uses(self, live: Remote) -> Iterable[str]:
        return [live.found["object_id"], *super().uses(live)]

    def why_not_captured(self, live: Remote, contents: Contents) -> str | None:
        is_a_property = live.found["target_tenant"] == "*" and live.found["object_type"] != "security_group"
        return "it stands for its object's being shared or external" if is_a_property else None

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {"neutron.rbac_policy": 1} if self.tenant_id in (None, live.cloud.project_id) else {}

    async def namesakes(self, cloud: Cloud) -> list[Json]:
        policies = await self.api.where(cloud, "object_id", [await self.shared_id(cloud)])
        return [p for p in policies if (p["action"], p["target_tenant"]) == (self.action, self.target_tenant)]

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if diffs is None:
            await self.shared_id(live.cloud)

    async def create(self, live: Remote) -> None:
        body = self.request_body(live) | {"object_id": await self.shared_id(live.cloud)}
        live.take(await self.api.post(live.cloud, body))


class NamedPolicy(RBACPolicy, name="Neutron::RBACPolicy"):
    """The object is in the field of its type, so that it may be one that an earlier state has yet to make."""

    object_id: str = option(wire=None)
    tenant_id: str | None = option(refers=PROJECT, wire="project_id")
    network: str | None = option(refers=NETWORK, wire=None)
    qos_policy: str | None = option(refers=QOS_POLICY, wire=None)
    security_group: str | None = option(refers=SECURITY_GROUP, wire=None)
    address_scope: str | None = option(refers=ADDRESS_SCOPE, wire=None)
    subnetpool: str | None = option(refers=SUBNET_POOL, wire=None)

    def identity(self) -> Hashable:
        return (self.raw[self.object_type], self.action, self.target_tenant)

    async def shared_id(self, cloud: Cloud) -> str:
        shared: str = self.raw[self.object_type]
        return shared
