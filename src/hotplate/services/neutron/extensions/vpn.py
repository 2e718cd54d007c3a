"""What the VPN types share."""

from hotplate.cloud.collection import Remote
from hotplate.cloud.errors import ApiError
from hotplate.model.fields import GENERATED, updates
from .. import DESCRIPTION, collection, extension, neutron_kind
from ..base import NeutronResource
from .base import awaited

VPNAAS, ENDPOINTS = extension("vpnaas"), extension("vpn-endpoint-groups")
SERVICES, GROUPS = collection("vpn/vpnservices", VPNAAS), collection("vpn/endpoint-groups", ENDPOINTS)
IKE_POLICIES, IPSEC_POLICIES = collection("vpn/ikepolicies", VPNAAS), collection("vpn/ipsecpolicies", VPNAAS)
CONNECTIONS = awaited(collection("vpn/ipsec-site-connections", VPNAAS))

SERVICE = neutron_kind("VPN service", SERVICES.path, requires=VPNAAS)
GROUP = neutron_kind("VPN endpoint group", GROUPS.path, requires=ENDPOINTS)
IKE_POLICY = neutron_kind("IKE policy", IKE_POLICIES.path, requires=VPNAAS)
IPSEC_POLICY = neutron_kind("IPsec policy", IPSEC_POLICIES.path, requires=VPNAAS)


class VpnResource(NeutronResource):
    name: str = updates(GENERATED, max=255)
    description: str | None = DESCRIPTION.field()


class Freezing(VpnResource):
    """There are times when Neutron takes no change to it, not even to its description."""

    marker_is_permanent = True

    async def write_marker(self, live: Remote) -> None:
        try:
            await super().write_marker(live)
        except ApiError as error:
            if error.fault not in ("VPNStateInvalidToUpdate", "IKEPolicyInUse", "IPsecPolicyInUse"):
                raise
            if self.marker_of(live.found) != live.marker:
                live.warn(
                    f"its marker cannot be changed, so only the state tells whose it is: {error.detail}"
                )
