"""Share networks and their security services."""

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Field, fixed
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, acting_for
from hotplate.services.neutron.sandbox.ports import PORTS
from . import MANILA
from .base import NAMED, Owned, refuse_if_serving, shares_with


class Networks(Owned):
    path, key, title, quota = "share-networks", "share_network", "Share network", "share_networks"
    fields = {**NAMED, **dict.fromkeys(("neutron_net_id", "neutron_subnet_id"), Field(s.TEXT, None))}
    computed = {**dict.fromkeys(("network_type", "segmentation_id", "cidr", "ip_version")), "_services": []}
    made_up = "share network", {}

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        if given.keys() - NAMED:
            refuse_if_serving(call.db, doc["id"])
        doc.update(given)

    def check(self, call: Call, doc: Doc) -> None:
        if bool(doc["neutron_net_id"]) != bool(doc["neutron_subnet_id"]):
            raise Refusal(400, "When creating a new share network subnet you need to specify both.")

    def serve(self, db: Store, doc: Doc) -> None:
        """Its first share brings a server, whose port stays until the network goes."""
        if (subnet := db.get("subnet", doc["neutron_subnet_id"])) and not doc["cidr"]:
            port = {"network_id": subnet["network_id"], "fixed_ips": [{"subnet_id": subnet["id"]}]}
            port |= {"device_owner": "manila:share", "device_id": doc["id"]}
            PORTS.make(acting_for(db, doc["project_id"]), port)
            db.put({**doc, "cidr": subnet["cidr"], "ip_version": subnet["ip_version"]})

    def release(self, call: Call, doc: Doc) -> None:
        if shares := shares_with(call.db, "share_network_id", doc["id"]):
            raise Refusal(409, f"Can not delete share network {doc['id']}, it has {len(shares)} share(s).")
        for port in call.db.find("port", "device_id", doc["id"]):
            PORTS.drop(acting_for(call.db, port["project_id"]), port)


class Services(Owned):
    path, key, title = "security-services", "security_service", "Security service"
    fields = {
        "type": fixed(s.one_of("ldap", "kerberos", "active_directory"), REQUIRED),
        **NAMED,
        **dict.fromkeys(("dns_ip", "server", "domain", "user", "password", "ou"), Field(s.TEXT, None)),
    }
    computed = {"status": "new"}
    made_up = "security service", {"type": "ldap"}

    def _networks(self, db: Store, doc: Doc) -> list[str]:
        return [network["id"] for network in db.find(NETWORKS.kind) if doc["id"] in network["_services"]]

    def derived(self, call: Call, doc: Doc) -> Doc:
        return {"share_networks": self._networks(call.db, doc)} if call.path.endswith("detail") else {}

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        for network in self._networks(call.db, doc) if given.keys() - NAMED else ():
            refuse_if_serving(call.db, network)
        doc.update(given)

    def release(self, call: Call, doc: Doc) -> None:
        if self._networks(call.db, doc):
            raise Refusal(403, "Cannot delete security service. It is assigned to share network(s)")


NETWORKS, SERVICES = Networks(), Services()


@MANILA.on("POST", "share-networks/{}/action")
def change_services(call: Call, network_id: str) -> Reply:
    action = s.action(call, ("add_security_service", "remove_security_service"))
    network = NETWORKS.own(call, network_id)
    service = SERVICES.need(call, s.argument(call, action, "security_service_id", s.NAME))
    refuse_if_serving(call.db, network_id)
    if action.startswith("add"):
        others = (call.db.one(SERVICES.kind, other) for other in network["_services"])
        if any(other["type"] == service["type"] and not other.get("_made_up") for other in others):
            raise Refusal(409, f"Security service with '{service['type']}' type already added.")
        network["_services"].append(service["id"])
    elif service["id"] in network["_services"]:
        network["_services"].remove(service["id"])
    else:
        raise Refusal(400, "Failed to dissociate share network and security service.")
    call.db.put(network)
    return NETWORKS.reply(call, "update", network)
