from typing import Any

from hotplate.cloud.addresses import normal_cidr, valid_cidr
from hotplate.cloud.collection import Remote
from hotplate.model.fields import replaces, unordered
from hotplate.model.values import Json
from .. import SUBNET
from .base import as_declared
from .vpn import GROUP, GROUPS, VpnResource


def ranges(cidrs: list[str]) -> list[str]:
    return unordered(filter(None, map(normal_cidr, cidrs)))


def _endpoints(kind: str, **options: Any) -> Any:
    return replaces(
        wire=None, reset=[], read=lambda body: body["endpoints"] if body["type"] == kind else [], **options
    )


class VPNEndpointGroup(VpnResource, name="Hotplate::Neutron::VPNEndpointGroup"):
    """What one end of a site connection reaches: subnets here, or ranges at the peer."""

    api = GROUPS
    kind = GROUP
    example = "cidrs: [192.0.2.0/24, 198.51.100.0/24]"

    subnets: list[str] = _endpoints(
        "subnet", refers=SUBNET, normal=unordered, unless="cidrs", doc="For a `local_ep_group_id`."
    )
    cidrs: list[str] = _endpoints(
        "cidr", valid=valid_cidr, normal=ranges, excludes="subnets", doc="For a `peer_ep_group_id`."
    )

    exposes = as_declared("name", type="`subnet` or `cidr`.", endpoints="Its subnets' ids, or its ranges.")

    def request_body(self, live: Remote) -> Json:
        kind, endpoints = (
            ("subnet", unordered(self.subnets)) if self.subnets else ("cidr", ranges(self.cidrs))
        )
        return super().request_body(live) | {"type": kind, "endpoints": endpoints}
