from tests.services.neutron.helpers import ROUTED, SUBNET, TUNNEL, VPN_POLICIES, put
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref, resource

SERVICE = {"router": ref("router"), "subnet": ref("subnet")}
CONNECTIONS = "vpn/ipsec-site-connections"


def policy(name, kind, **change):
    lifetime = {"units": "seconds", "value": 3600}
    return Scenario(
        f"OS::Neutron::{name}",
        {"lifetime": {"value": 600}},
        fetch=at("network", f"vpn/{kind}policies"),
        expect={"auth_algorithm": "sha256", "encryption_algorithm": "aes-128", "lifetime": {"value": 600}},
        updates=[
            Update({**change, "lifetime": None}, "update", {**change, "lifetime": lifetime}),
            Update({"auth_algorithm": "sha512"}, "replace", {"auth_algorithm": "sha512", "pfs": "group5"}),
        ],
        tamper=put(f"vpn/{kind}policies", f"{kind}policy", pfs="group2"),
        is_sampled=False,
    )


def remove_service(probe):
    probe.api.delete("network", f"{CONNECTIONS}/{probe.ids['tunnel']}")
    probe.api.delete("network", f"vpn/vpnservices/{probe.id}")


SCENARIOS = [
    policy("IKEPolicy", "ike", ike_version="v2"),
    policy("IPsecPolicy", "ipsec", encapsulation_mode="transport", encryption_algorithm="aes-256-gcm-16"),
    Scenario(
        "Hotplate::Neutron::VPNEndpointGroup",
        {"cidrs": ["192.0.2.0/24"]},
        around=SUBNET,
        fetch=at("network", "vpn/endpoint-groups"),
        expect={"type": "cidr", "endpoints": ["192.0.2.0/24"]},
        updates=[
            Update({"name": "peer"}, "update", {"name": "peer"}),
            Update(
                {"cidrs": None, "subnets": [ref("subnet")]},
                "replace",
                lambda probe: {"type": "subnet", "endpoints": [probe.ids["subnet"]]},
            ),
        ],
        tamper=put("vpn/endpoint-groups", "endpoint_group", name="other"),
        is_sampled=False,
    ),
    Scenario(
        "OS::Neutron::VPNService",
        SERVICE,
        around={
            **ROUTED,
            **VPN_POLICIES,
            "tunnel": resource(
                "Neutron::IPsecSiteConnection",
                **{**TUNNEL, "vpnservice_id": ref("it")},
                peer_cidrs=["10.9.0.0/16"],
            ),
        },
        fetch=at("network", "vpn/vpnservices"),
        remove=remove_service,
        expect=lambda probe: {"subnet_id": probe.ids["subnet"], "status": "ACTIVE"},
        updates=[Update({"name": "edge", "admin_state_up": False}, "update", {"admin_state_up": False})],
        tamper=put("vpn/vpnservices", "vpnservice", name="other"),
        is_sampled=False,
    ),
    Scenario(
        "OS::Neutron::IPsecSiteConnection",
        {**TUNNEL, "peer_cidrs": ["10.9.0.0/16"], "dpd": {"actions": "restart"}},
        around={**ROUTED, **VPN_POLICIES, "vpn": resource("Neutron::VPNService", **SERVICE)},
        fetch=at("network", CONNECTIONS),
        expect={"psk": "open sesame", "dpd": {"action": "restart", "timeout": 120}, "status": "ACTIVE"},
        updates=[
            Update(
                {"psk": "rotated key", "peer_cidrs": ["10.8.0.0/16"], "dpd": None, "mtu": 1400},
                "update",
                {"psk": "rotated key", "peer_cidrs": ["10.8.0.0/16"], "dpd": {"action": "hold"}, "mtu": 1400},
            )
        ],
        tamper=put(CONNECTIONS, "ipsec_site_connection", psk="by an outsider"),
    ),
]
