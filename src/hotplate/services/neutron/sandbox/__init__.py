"""The stand-in for Neutron."""

from http import HTTPStatus

from hotplate.sandbox.api import Api, announce
from hotplate.sandbox.web import Refusal, Reply

QUOTAS = {
    "network": 20_000,
    "subnet": 20_000,
    "subnetpool": -1,
    "port": 100_000,
    "router_route": 30,
    "router": 20_000,
    "floatingip": 20_000,
    "rbac_policy": 10,
    "security_group": 20_000,
    "security_group_rule": 200_000,
    "trunk": -1,
    "firewall_group": 10,
    "firewall_policy": 10,
    "firewall_rule": 100,
    **dict.fromkeys(
        ("vpnservice", "endpoint_group", "ikepolicy", "ipsecpolicy", "ipsec_site_connection"), -1
    ),
}
INDEXED = """device_id port_id floating_ip_address mac_address security_group_id remote_group_id name description
    security_groups router_id subnetpool_id network_id qos_policy_id"""


def _error(refusal: Refusal) -> Reply:
    kind = refusal.kind or "HTTP" + HTTPStatus(refusal.status).phrase.replace(" ", "")
    return Reply(refusal.status, {"NeutronError": {"type": kind, "message": refusal.message, "detail": ""}})


NEUTRON = Api(
    "network",
    "neutron",
    "/network",
    r"/network/v2\.0",
    _error,
    announce("/network/v2.0", "v2.0"),
    quotas=QUOTAS,
    indexed=tuple(INDEXED.split()),
    original=True,
)
