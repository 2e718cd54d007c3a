"""VPNaaS. Every peer answers, and none is looked up by its name."""

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Field, fixed
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal
from .collection import ADMIN_STATE, NAME, Resource, many, needs, touch
from .routers import ROUTERS, ports_of
from .subnets import SUBNETS

_LIFETIME = {"units": "seconds", "value": 3600}
_DETECTION = {"action": "hold", "interval": 30, "timeout": 120}
_ACTIONS = s.one_of("clear", "disabled", "hold", "restart", "restart-by-peer")
_IDENTITY = s.text(pattern=r"[a-zA-Z0-9.@_:/-]*")


class Vpn(Resource):
    needy = bare = True


class Policies(Vpn):
    def __init__(self, kind: str, title: str, **own: Field) -> None:
        self.kind, self.title, self.path = f"{kind}policy", f"{title}Policy", f"vpn/{kind}policies"
        self.made_up = f"{title} policy", {}
        self.fields = {
            "name": NAME,
            "auth_algorithm": Field(s.text(pattern=r"sha(1|256|384|512)|aes-(xcbc|cmac)"), "sha1"),
            "encryption_algorithm": Field(
                s.text(pattern=r"3des|aes-(128|192|256)(-ctr|-[cg]cm-(8|12|16))?"), "aes-128"
            ),
            "pfs": Field(s.text(pattern=r"group\d+"), "group5"),
            "lifetime": Field(s.shape({"units": s.one_of("seconds"), "value": s.integer(60)}), _LIFETIME),
            **own,
        }
        super().__init__()

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        self.release(call, doc)
        doc.update(given)

    def check(self, call: Call, doc: Doc) -> None:
        doc["lifetime"] = _LIFETIME | doc["lifetime"]


def _joints(call: Call, router_id: str, subnets: list[str]) -> list[str]:
    router = ROUTERS.need(call, router_id)
    joined = {ip["subnet_id"] for port in ports_of(call.db, router) for ip in port["fixed_ips"]}
    for subnet in subnets:
        is_made_up = SUBNETS.need(call, subnet).get("_made_up") or router.get("_made_up")
        if subnet not in joined and not is_made_up:
            message = f"Subnet {subnet} is not connected to Router {router_id}"
            raise Refusal(400, message, "SubnetIsNotConnectedToRouter")
    return needs(*(f"{router_id} {subnet}" for subnet in subnets))


class Services(Vpn):
    kind, title, path = "vpnservice", "VPNService", "vpn/vpnservices"
    fields = {
        "name": NAME,
        "router_id": fixed(s.uuid, REQUIRED),
        "subnet_id": fixed(s.optional(s.uuid), None),
        "admin_state_up": ADMIN_STATE,
    }
    computed = {"status": "PENDING_CREATE", "external_v4_ip": None, "external_v6_ip": None, "flavor_id": None}

    def prepare(self, call: Call, doc: Doc) -> None:
        router = ROUTERS.need(call, doc["router_id"])
        if not (gateway := router["external_gateway_info"]):
            raise Refusal(
                400, f"Router {router['id']} has no external network gateway set", "RouterIsNotExternal"
            )
        for address in (entry["ip_address"] for entry in reversed(gateway["external_fixed_ips"])):
            doc["external_v6_ip" if ":" in address else "external_v4_ip"] = address
        joints = _joints(call, router["id"], [*filter(None, [doc["subnet_id"]])])
        doc["_keys"] = [*joints, *needs(f"gateway of {router['id']}")]

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        if doc["status"] == "PENDING_CREATE":
            message = f"Invalid state PENDING_CREATE of vpnaas resource {doc['id']} for updating"
            raise Refusal(400, message, "VPNStateInvalidToUpdate")
        doc.update(given)


class Groups(Vpn):
    kind, title, path = "endpoint_group", "EndpointGroup", "vpn/endpoint-groups"
    fields = {
        "name": NAME,
        "type": fixed(s.one_of("subnet", "cidr"), REQUIRED),
        "endpoints": many(s.TEXT, put=False),
    }

    def prepare(self, call: Call, doc: Doc) -> None:
        if not doc["endpoints"]:
            raise Refusal(400, "No endpoints specified for endpoint group", "MissingEndpointForEndpointGroup")
        if doc["type"] == "cidr":
            s.checked("endpoints", doc["endpoints"], s.list_of(s.cidr))
        else:
            doc["_keys"] = needs(*(SUBNETS.need(call, subnet)["id"] for subnet in doc["endpoints"]))


class Connections(Vpn):
    kind, title, path = "ipsec_site_connection", "IPsecSiteConnection", "vpn/ipsec-site-connections"
    fields = {
        "name": NAME,
        **dict.fromkeys(("vpnservice_id", "ikepolicy_id", "ipsecpolicy_id"), fixed(s.uuid, REQUIRED)),
        **dict.fromkeys(("local_ep_group_id", "peer_ep_group_id"), Field(s.optional(s.uuid), None)),
        **dict.fromkeys(("peer_address", "psk"), Field(s.TEXT, REQUIRED)),
        "peer_id": Field(_IDENTITY, REQUIRED),
        "local_id": Field(_IDENTITY, ""),
        "peer_cidrs": many(s.cidr),
        "mtu": Field(s.integer(68), 1500),
        "initiator": Field(s.one_of("bi-directional", "response-only"), "bi-directional"),
        "dpd": Field(
            s.shape({"action": _ACTIONS, "interval": s.integer(), "timeout": s.integer()}), _DETECTION
        ),
        "admin_state_up": ADMIN_STATE,
    }
    computed = {"status": "ACTIVE", "auth_mode": "psk", "route_mode": "static"}

    def check(self, call: Call, doc: Doc) -> None:
        service = SERVICES.need(call, doc["vpnservice_id"])
        used = [service, IKE.need(call, doc["ikepolicy_id"]), IPSEC.need(call, doc["ipsecpolicy_id"])]
        groups = [
            GROUPS.need(call, doc[key]) for key in ("local_ep_group_id", "peer_ep_group_id") if doc[key]
        ]
        wanted = ([], True) if service["subnet_id"] else (["subnet", "cidr"], False)
        if ([group["type"] for group in groups], bool(doc["peer_cidrs"])) != wanted:
            message = (
                "A service with a subnet needs peer CIDRs, and one without a subnet and a cidr endpoint group"
            )
            raise Refusal(400, message, "InvalidEndpointGroup")
        doc["dpd"] = _DETECTION | doc["dpd"]
        if doc["dpd"]["timeout"] <= doc["dpd"]["interval"]:
            raise Refusal(400, "dpd_timeout is equal to or less than dpd_interval", "DpdIntervalValueError")
        joints = _joints(call, service["router_id"], groups[0]["endpoints"] if groups else [])
        doc["_keys"] = [*joints, *needs(*(each["id"] for each in used + groups))]
        touch(call.db, service, status="ACTIVE")


IKE = Policies(
    "ike",
    "IKE",
    ike_version=Field(s.one_of("v1", "v2"), "v1"),
    phase1_negotiation_mode=Field(s.one_of("main", "aggressive"), "main"),
)
IPSEC = Policies(
    "ipsec",
    "IPsec",
    transform_protocol=Field(s.one_of("esp", "ah", "ah-esp"), "esp"),
    encapsulation_mode=Field(s.one_of("tunnel", "transport"), "tunnel"),
)
SERVICES, GROUPS = Services(), Groups()
Connections()
