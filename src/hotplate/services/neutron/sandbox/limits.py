"""Neutron's quotas, and what it says that it can do."""

from hotplate.sandbox import quotas
from hotplate.sandbox import schema as s
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal, admin_only
from . import NEUTRON

EXTENSIONS = """allowed-address-pairs binding default-subnetpools dns-integration ext-gw-mode external-net
    extra_dhcp_opt extraroute extraroute-atomic filter-validation fip-port-details net-mtu net-mtu-writable
    pagination port-security project-id provider qos quota_details quotas rbac-policies revision-if-match router
    security-group standard-attr-description standard-attr-revisions standard-attr-tag standard-attr-timestamp
    quota-check-limit-default stateful-security-group subnet_allocation tag-creation trunk
    dvr l3-ha network_availability_zone qos-bw-minimum-ingress qos-pps-minimum rbac-address-scope
    rbac-security-groups rbac-subnetpool router_availability_zone subnet-service-types
    address-group address-scope floating-ip-port-forwarding fwaas_v2 metering segment vpnaas vpn-aes-ctr
    floating-ip-port-forwarding-description vpn-endpoint-groups"""


def _extension(alias: str) -> Doc:
    return {
        "alias": alias,
        "name": alias,
        "description": "",
        "updated": "2013-01-20T00:00:00-00:00",
        "links": [],
    }


@NEUTRON.on("GET", "/extensions")
def list_extensions(call: Call) -> Doc:
    return {"extensions": [_extension(alias) for alias in EXTENSIONS.split()]}


@NEUTRON.on("GET", "/extensions/{}")
def show_extension(call: Call, alias: str) -> Doc:
    if alias not in EXTENSIONS.split():
        raise Refusal(404, f"Extension with alias {alias} does not exist")
    return {"extension": _extension(alias)}


@NEUTRON.on("GET", "/quotas")
def list_quotas(call: Call) -> Doc:
    admin_only(call, "get_quota")
    projects = [doc["id"] for doc in call.db.find("quota") if doc["limits"].keys() & NEUTRON.quotas]
    return {
        "quotas": [{**quotas.limits(call.db, one, NEUTRON.quotas), "project_id": one} for one in projects]
    }


@NEUTRON.on("GET PUT DELETE", "/quotas/{}")
@NEUTRON.on("GET", "/quotas/{}/default")
@NEUTRON.on("GET", "/quotas/{}/details")
@NEUTRON.on("GET", "/quotas/{}/details.json")
def quota(call: Call, project: str) -> Doc | None:
    if not call.admin and (call.method != "GET" or project != call.project):
        raise Refusal(403, "Only admin is authorized to access quotas for another project", "AdminRequired")
    found = quotas.answer(
        call, project, "quota", NEUTRON.quotas, "used", force=s.boolean, check_limit=s.boolean
    )
    return None if call.method == "DELETE" else {"quota": found}
