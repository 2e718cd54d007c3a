"""Load balancers and their addresses."""

from contextlib import suppress

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import Field, fixed
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, acting_for
from hotplate.services.neutron.sandbox.networks import NETWORKS
from hotplate.services.neutron.sandbox.ports import PORTS
from hotplate.services.neutron.sandbox.subnets import SUBNETS
from .entity import DESCRIBED, PARTS, Entity, invalid, references
from .offers import check_offers


class Balancers(Entity):
    kind, title = "loadbalancer", "Load Balancer"
    fields = {
        **dict.fromkeys(("vip_subnet_id", "vip_network_id", "vip_port_id", "flavor_id"), fixed(s.uuid, None)),
        "vip_address": fixed(s.address, None),
        "provider": fixed(s.TEXT, "amphora"),
        "availability_zone": fixed(s.TEXT, None),
        "additional_vips": fixed(s.list_of(s.anything, 0), []),
        **DESCRIBED,
        "vip_qos_policy_id": Field(s.uuid, None),
        "vip_sg_ids": Field(s.list_of(s.uuid), []),
    }

    def attach(self, call: Call, doc: Doc) -> str:
        check_offers(call, doc)
        port = PORTS.referred(call, doc["vip_port_id"]) if doc["vip_port_id"] else self._make_port(call, doc)
        if not port["fixed_ips"]:
            raise invalid("Supplied network does not contain a subnet.")
        doc.update(vip_port_id=port["id"], vip_network_id=port["network_id"], vip_vnic_type="normal")
        doc.update(
            vip_subnet_id=port["fixed_ips"][0]["subnet_id"], vip_address=port["fixed_ips"][0]["ip_address"]
        )
        return str(doc["id"])

    def _make_port(self, call: Call, doc: Doc) -> Doc:
        if not (doc["vip_subnet_id"] or doc["vip_network_id"]):
            raise invalid("VIP must contain one of: vip_port_id, vip_network_id, vip_subnet_id.")
        network = doc["vip_network_id"] or SUBNETS.referred(call, doc["vip_subnet_id"])["network_id"]
        wanted = {
            key: doc[field]
            for key, field in (("subnet_id", "vip_subnet_id"), ("ip_address", "vip_address"))
            if doc[field]
        }
        given = {"name": f"octavia-lb-{doc['id']}", "network_id": NETWORKS.referred(call, network)["id"]}
        given |= {"admin_state_up": False, "device_id": f"lb-{doc['id']}", "device_owner": "Octavia"}
        return PORTS.make(
            acting_for(call.db, doc["project_id"]), {**given, **({"fixed_ips": [wanted]} if wanted else {})}
        )

    def finish(self, db: Store, doc: Doc) -> None:
        hold_port(db, doc["id"], doc["vip_subnet_id"])

    def derived(self, call: Call, doc: Doc) -> Doc:
        return {
            f"{kind}s": references(call.db.find(kind, "_keys", doc["id"])) for kind in ("listener", "pool")
        }

    def release(self, call: Call, doc: Doc) -> None:
        if any(self.derived(call, doc).values()) and not call.flag("cascade"):
            raise invalid(f"Cannot delete Load Balancer {doc['id']} - it has children")
        super().release(call, doc)

    def remove(self, db: Store, doc: Doc) -> None:
        for port in db.find("port", "device_id", f"lb-{doc['id']}", f"amphora-{doc['id']}"):
            PORTS.drop(acting_for(db, port["project_id"]), port)
        db.remove(doc, *(part for kind in PARTS for part in db.find(kind, "_keys", doc["id"])))


def hold_port(db: Store, balancer: str, subnet_id: str) -> None:
    """The appliance has a port of the service's own on each subnet that it serves."""
    subnet, device = db.get("subnet", subnet_id), f"amphora-{balancer}"
    if subnet and not any(subnet_id in port["_keys"] for port in db.find("port", "device_id", device)):
        given = {
            "network_id": subnet["network_id"],
            "fixed_ips": [{"subnet_id": subnet_id}],
            "device_id": device,
        }
        with suppress(Refusal):  # the subnet has no address left
            PORTS.make(acting_for(db, db.setting("provider")), {**given, "device_owner": "Octavia"})


BALANCERS = Balancers()
