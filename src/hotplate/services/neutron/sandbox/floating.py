"""Floating IPs."""

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Field, fixed
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal
from .collection import Resource, bad
from .networks import NETWORKS, QOS, check_policy
from .ports import FLOATING, PORTS, service_port

_FORWARD = ("id", "protocol", "external_port", "internal_port", "internal_port_id", "internal_ip_address")
_DETAILS = ("name", "network_id", "mac_address", "admin_state_up", "status", "device_id", "device_owner")


class FloatingIps(Resource):
    kind, title = "floatingip", "FloatingIP"
    fields = {
        "floating_network_id": fixed(s.uuid, REQUIRED),
        "subnet_id": fixed(s.optional(s.uuid)),
        "floating_ip_address": Field(s.optional(s.address), None, put=False, admin=True),
        "port_id": Field(s.optional(s.uuid), None),
        "fixed_ip_address": Field(s.optional(s.address), None),
        "qos_policy_id": QOS,
        "dns_name": fixed(s.TEXT),
        "dns_domain": fixed(s.TEXT),
    }
    computed = {"router_id": None, "status": "DOWN", "port_details": None}

    def prepare(self, call: Call, doc: Doc) -> None:
        db, network = call.db, NETWORKS.need(call, doc["floating_network_id"])
        if not NETWORKS.is_external(call, network):
            raise bad("floatingip", f"Network {network['id']} is not a valid external network")
        if not any(subnet["ip_version"] == 4 for subnet in db.find("subnet", "network_id", network["id"])):
            raise bad("floatingip", f"Network {network['id']} does not contain any IPv4 subnet")
        asked = {"subnet_id": doc.pop("subnet_id", None), "ip_address": doc["floating_ip_address"]}
        wanted = {key: value for key, value in asked.items() if value}
        port = service_port(db, network["id"], FLOATING, doc["id"], [wanted] if wanted else None)
        doc.update(floating_ip_address=port["fixed_ips"][0]["ip_address"], revision_number=0)

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        if given.keys() & {"port_id", "fixed_ip_address"} or not given:
            given = {"port_id": None, "fixed_ip_address": None, **given}
        doc.update(given)

    def check(self, call: Call, doc: Doc) -> None:
        check_policy(call, doc)
        if call.db.first("port_forwarding", "_parent", doc["id"]):
            if doc["port_id"]:
                self.refuse_if_forwarding(call, doc)
            return
        if not doc["port_id"]:
            if doc["fixed_ip_address"]:
                raise bad("floatingip", "fixed_ip_address cannot be specified without a port_id")
            doc.update(router_id=None, status="DOWN", _keys=[])
            return
        port = PORTS.need(call, doc["port_id"])
        entries = [entry for entry in port["fixed_ips"] if "." in entry["ip_address"]]
        entries = [entry for entry in entries if doc["fixed_ip_address"] in (None, entry["ip_address"])]
        if len(entries) != 1:
            reason = (
                "has multiple fixed IPv4 addresses. Must provide a specific one"
                if entries
                else "does not have such an IPv4 address"
            )
            raise bad("floatingip", f"Port {port['id']} {reason}")
        subnet, address = entries[0]["subnet_id"], entries[0]["ip_address"]
        router = router_between(call.db, subnet, doc["floating_network_id"], port)
        for other in call.db.find(self.kind, "port_id", port["id"]):
            same = (other["fixed_ip_address"], other["floating_network_id"]) == (
                address,
                doc["floating_network_id"],
            )
            if same and other["id"] != doc["id"]:
                raise Refusal(
                    409,
                    f"Cannot associate floating IP {doc['floating_ip_address']} ({doc['id']}) with port {port['id']} using"
                    f" fixed IP {address}, as that fixed IP already has a floating IP on external network {doc['floating_network_id']}.",
                    "FloatingIPPortAlreadyAssociated",
                )
        doc.update(fixed_ip_address=address, router_id=router, status="ACTIVE", _keys=[f"{router} {subnet}"])

    def derived(self, call: Call, doc: Doc) -> Doc:
        port = call.db.get("port", doc["port_id"])
        forwards = call.db.find("port_forwarding", "_parent", doc["id"])
        return {
            "port_details": {key: port[key] for key in _DETAILS} if port else None,
            "port_forwardings": [{key: each[key] for key in _FORWARD} for each in forwards],
            "router_id": forwards[0]["_router"] if forwards else doc["router_id"],
        }

    def refuse_if_forwarding(self, call: Call, doc: Doc) -> None:
        if call.db.first("port_forwarding", "_parent", doc["id"]):
            message = f"Floating IP {doc['id']} in use by Port Forwarding resources."
            raise Refusal(409, message, "FipInUseByPortForwarding")

    def release(self, call: Call, doc: Doc) -> None:
        self.refuse_if_forwarding(call, doc)
        call.db.remove(*call.db.find("port", "device_id", doc["id"]))


def router_between(db: Store, subnet: str, external: str, port: Doc) -> str | None:
    """What was made up or seeded stands for a cloud that is wired up already, so it reaches any network."""
    routers = db.find("router", "id", *(joint["device_id"] for joint in db.find("port", "_parent", subnet)))
    for router in routers:
        if (router["external_gateway_info"] or {}).get("network_id") == external:
            return str(router["id"])
    for router in routers:
        if router.get("_made_up") or (router.get("_seeded") and db.one("network", external).get("_made_up")):
            return str(router["id"])
    network = db.one("network", port["network_id"])
    if network.get("_made_up") or db.one("subnet", subnet).get("_made_up"):
        return network.get("_router")
    raise Refusal(
        404,
        f"External network {external} is not reachable from subnet {subnet}.  Therefore, cannot associate Port {port['id']} with a Floating IP.",
        "ExternalGatewayForFloatingIPNotFound",
    )


FLOATING_IPS = FloatingIps()
