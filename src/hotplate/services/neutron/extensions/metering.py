"""Counting the traffic of a project's routers."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from hotplate.cloud import Cloud
from hotplate.cloud.addresses import normal_cidr, valid_cidr
from hotplate.cloud.collection import Remote, RestResource
from hotplate.cloud.keyed import KeyedLink
from hotplate.model.contents import Contents
from hotplate.model.fields import GENERATED, replaces
from hotplate.model.live import Claim, held, wish
from hotplate.model.values import Json
from .. import DESCRIPTION, collection, extension, neutron_kind, shared_with
from ..base import NeutronResource

METERING = extension("metering")
LABELS = collection("metering/metering-labels", METERING)
LABEL = neutron_kind("metering label", LABELS.path, shared_with, requires=METERING)


class MeteringLabel(NeutronResource, name="OS::Neutron::MeteringLabel"):
    """A counter for the traffic that its rules match. By default only administrators may make one."""

    api = LABELS
    kind = LABEL
    marker_is_permanent = True
    example = "name: outbound"

    name: str = replaces(GENERATED, max=255)
    description: str | None = replaces(max=255, normal=DESCRIPTION.clipped, reset="")
    shared: bool = replaces(False, doc="Whether it counts for every project's routers.")

    exposes = {"name": "Its name.", "description": "Its description.", "shared": "Whether it is shared."}

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {}

    def captured(self, live: Remote, contents: Contents) -> Json:
        if not live.cloud.is_admin:
            live.warn("its rules are not captured, since only an administrator can list them")
        return super().captured(live, contents)

    async def write_marker(self, live: Remote) -> None:
        if self.marker_of(live.body or {}) not in (None, live.marker):
            live.warn(
                "Neutron cannot edit a label, so its description keeps the marker that it was made with"
            )


class MeteringRule(KeyedLink, RestResource, name="OS::Neutron::MeteringRule"):
    """Traffic that a label counts, or leaves out. Ranges of one direction and kind must not overlap."""

    api = replace(collection("metering/metering-label-rules", METERING), marker=None, project_filter=None)
    is_for_admins = True  # Neutron fails when anyone else lists them
    key_fields = ("metering_label_id", "direction", "excluded", "remote_ip_prefix")
    example = "metering_label_id: outbound\nremote_ip_prefix: 192.0.2.0/24\ndirection: egress"

    metering_label_id: str = replaces(required=True, refers=LABEL)
    remote_ip_prefix: str = replaces(required=True, min=1, valid=valid_cidr, normal=normal_cidr)
    direction: str = replaces("ingress", choices=["ingress", "egress"])
    excluded: bool = replaces(False, doc="Whether the range is left out of the count.")

    exposes = dict.fromkeys(key_fields, "As the cloud has that property.")

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        if not (target.is_admin and LABELS.on(target).available):
            return []
        labels = await LABELS.list(target, LABELS.own(target))
        return await cls.api.where(target, "metering_label_id", (label["id"] for label in labels))

    def why_not_captured(self, live: Remote, contents: Contents) -> str | None:
        return None if live.found["remote_ip_prefix"] else "no template can give its source or destination"

    async def namesakes(self, cloud: Cloud) -> list[Json]:
        wanted = self.direction, self.excluded, normal_cidr(self.remote_ip_prefix)
        return [
            rule
            for rule in await self.api.where(cloud, "metering_label_id", [self.metering_label_id])
            if (rule["direction"], rule["excluded"], normal_cidr(rule["remote_ip_prefix"])) == wanted
        ]

    def claims(self) -> Iterable[Claim]:
        return [*super().claims(), wish("metered", self.metering_label_id, self.direction, self.excluded)]

    def holdings(self, live: Remote) -> Iterable[Claim]:
        return [*super().claims(), held("metered", self.metering_label_id, self.direction, self.excluded)]
