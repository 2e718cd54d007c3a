"""The single ports that a floating IP forwards."""

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Field
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal
from .collection import Resource, bad, needs
from .floating import FLOATING_IPS, router_between
from .ports import PORTS

_NUMBER = Field(s.integer(1, 65535), REQUIRED)


class Forwards(Resource):
    kind, title, counted, needy, bare = "port_forwarding", "PortForwarding", False, True, True
    path, parent, owner_keys = "floatingips/{}/port_forwardings", FLOATING_IPS, ()
    fields = {
        "protocol": Field(s.one_of("tcp", "udp", "icmp", "icmp6", "sctp", "dccp"), REQUIRED),
        "external_port": _NUMBER,
        "internal_port": _NUMBER,
        "internal_port_id": Field(s.uuid, REQUIRED),
        "internal_ip_address": Field(s.address, REQUIRED),
    }

    def check(self, call: Call, doc: Doc) -> None:
        db, port, address = call.db, PORTS.need(call, doc["internal_port_id"]), doc["internal_ip_address"]
        floating = db.one("floatingip", doc["_parent"])
        if floating["port_id"]:
            raise Refusal(409, f"Floating IP {floating['id']} has a port.", "FloatingIPPortAlreadyAssociated")
        if db.first("floatingip", "port_id", port["id"]):
            raise Refusal(409, f"Port {port['id']} has a floating IP.", "PortHasBindingFloatingIP")
        subnet = next((ip["subnet_id"] for ip in port["fixed_ips"] if ip["ip_address"] == address), None)
        if not subnet:
            raise bad(
                self.kind, f"Requested internal IP address {address} is not suitable for port {port['id']}"
            )
        router = router_between(db, subnet, floating["floating_network_id"], port)
        ends = [f"{floating['id']} {doc['external_port']}", f"{port['id']} {address} {doc['internal_port']}"]
        ends = [f"{end} {doc['protocol']}" for end in ends]
        if any(other["id"] != doc["id"] for other in db.find(self.kind, "_keys", *ends)):
            raise bad(self.kind, "There is a port collision")
        doc.update(
            _router=router, _keys=[port["id"], *ends, *needs(f"{router} {subnet}", f"gateway of {router}")]
        )


Forwards()
