"""Networks, and the QoS policies that they and others can name."""

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import BY_KIND, Field
from hotplate.sandbox.store import Doc, shown
from hotplate.sandbox.web import Call, Refusal, new_id
from .collection import ADMIN_STATE, NAME, Resource, invalid, is_granted, many, touch
from .groups import default_group

TYPE, PHYSICAL, SEGMENT = "provider:network_type", "provider:physical_network", "provider:segmentation_id"
TUNNEL_MTU, LARGEST_MTU = 1450, 1500
QOS = Field(s.optional(s.uuid), None)


class Policies(Resource):
    kind, title, path = "policy", "QosPolicy", "qos/policies"
    counted, shareable = False, True
    fields = {
        "name": NAME,
        "shared": Field(s.boolean, False, admin=True),
        "is_default": Field(s.boolean, False),
    }
    computed = {"rules": []}
    admin_only = ("create", "update")

    def check(self, call: Call, doc: Doc) -> None:
        doc["_public"] = doc["shared"]

    def derived(self, call: Call, doc: Doc) -> Doc:
        rules = [
            {**shown(rule), "type": kind.key.removesuffix("_rule"), "qos_policy_id": doc["id"]}
            for kind in BY_KIND.values()
            if kind.parent is self
            for rule in call.db.find(kind.kind, "_parent", doc["id"])
        ]
        return {"rules": rules}

    def release(self, call: Call, doc: Doc) -> None:
        for kind in ("network", "port", "floatingip"):
            if user := call.db.first(kind, "qos_policy_id", doc["id"]):
                raise Refusal(
                    409, f"QoS Policy {doc['id']} is used by {kind} {user['id']}.", "QosPolicyInUse"
                )


POLICIES = Policies()


def check_policy(call: Call, given: Doc) -> None:
    if given.get("qos_policy_id"):
        POLICIES.need(call, given["qos_policy_id"])


def inherited_from(network: Doc) -> Doc:
    return {key: network[key] for key in ("_public", "shared", "router:external")}


class Networks(Resource):
    kind, title, shareable = "network", "Network", True
    fields = {
        "name": NAME,
        "admin_state_up": ADMIN_STATE,
        "shared": Field(s.boolean, False, admin=True),
        "router:external": Field(s.boolean, False, admin=True),
        "is_default": Field(s.boolean, False, admin=True),
        "port_security_enabled": Field(s.boolean, True),
        "mtu": Field(s.integer()),
        "availability_zone_hints": many(s.TEXT, put=False),
        "vlan_transparent": Field(s.boolean, False, put=False),
        "qinq": Field(s.boolean, False, put=False),
        "qos_policy_id": QOS,
        "dns_domain": Field(s.TEXT),
        TYPE: Field(s.TEXT, admin=True, private=True),
        PHYSICAL: Field(s.NOTE, admin=True, private=True),
        SEGMENT: Field(s.optional(s.integer()), admin=True, private=True),
    }
    computed = {
        "status": "ACTIVE",
        "subnets": [],
        "availability_zones": [],
        "ipv4_address_scope": None,
        "ipv6_address_scope": None,
    }

    def view(self, call: Call, doc: Doc) -> Doc:
        view = super().view(call, doc)
        if call.method != "POST" and not doc["router:external"]:
            view.pop("is_default", None)
        return view

    def prepare(self, call: Call, doc: Doc) -> None:
        default_group(call.db, doc["project_id"])
        if TYPE not in doc and (doc.get(PHYSICAL) or doc.get(SEGMENT)):
            raise invalid("network_type required")
        kind, physical = doc.setdefault(TYPE, "vxlan"), doc.setdefault(PHYSICAL, None)
        number = doc.setdefault(SEGMENT, None)
        if kind not in ("flat", "vlan", "vxlan"):
            raise invalid(f"network_type value '{kind}' not supported")
        if kind == "vxlan" and physical:
            raise invalid("provider:physical_network specified for vxlan network")
        if kind != "vxlan" and not physical and (kind == "flat" or number):
            raise invalid(f"physical_network required for {kind} provider network")
        if kind == "flat" and number:
            raise invalid("segmentation_id prohibited for flat provider network")
        if kind == "vlan":
            physical = doc[PHYSICAL] = physical or "physnet1"
            if number is not None and not 1 <= number <= 4094:
                raise invalid("segmentation_id out of range (1 through 4094)")

        def taken() -> bool:
            doc["_keys"] = [f"segment {kind} {physical} {doc[SEGMENT]}"]
            return any(call.db.first(holder, "_keys", doc["_keys"][0]) for holder in ("network", "segment"))

        if kind != "flat" and number is None:
            doc[SEGMENT] = call.db.count_up(kind)
            while taken():
                doc[SEGMENT] = call.db.count_up(kind)
        elif taken():
            name = {"flat": "FlatNetworkInUse", "vlan": "VlanIdInUse", "vxlan": "TunnelIdInUse"}[kind]
            raise Refusal(
                409, f"Unable to create the {kind} network. Segment {number} of {physical} is in use.", name
            )

    def created(self, call: Call, doc: Doc) -> None:
        place = {key.removeprefix("provider:"): doc[key] for key in (TYPE, PHYSICAL, SEGMENT)}
        standard = {key: doc[key] for key in ("created_at", "updated_at", "revision_number", "tags")}
        segment = {"id": new_id(), "network_id": doc["id"], "name": None, "description": None}
        call.db.add("segment", None, segment | place | standard)

    def derived(self, call: Call, doc: Doc) -> Doc:
        first = call.db.get("subnet", doc["subnets"][0]) if doc["subnets"] else None
        return {"l2_adjacency": not (first and first.get("segment_id"))}

    def check(self, call: Call, doc: Doc) -> None:
        check_policy(call, doc)
        largest = TUNNEL_MTU if doc[TYPE] == "vxlan" else LARGEST_MTU
        doc["mtu"] = doc.get("mtu") or largest
        if doc["mtu"] > largest:
            raise invalid(f"Requested MTU is too big, maximum is {largest}")
        doc["_public"] = doc["shared"] or doc["router:external"]

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        db = call.db
        if any(given.get(key, doc[key]) != doc[key] for key in (TYPE, PHYSICAL, SEGMENT)):
            raise invalid("Plugin does not support updating provider attributes")
        if False in (given.get("shared"), given.get("router:external")):
            ports = db.find("port", "network_id", doc["id"])
            foreign = any(port["project_id"] not in ("", doc["project_id"]) for port in ports)
            if doc["shared"] and given.get("shared") is False and foreign:
                message = f"Unable to reconfigure sharing settings for network {doc['name']}. Multiple tenants are using it."
                raise Refusal(409, message, "InvalidSharedSetting")
            if given.get("router:external") is False and any(not port["project_id"] for port in ports):
                message = (
                    f"External network {doc['id']} cannot be made non-external, since it has gateway ports."
                )
                raise Refusal(409, message, "ExternalNetworkInUse")
        doc.update(given)
        self.check(call, doc)
        for subnet in db.find("subnet", "network_id", doc["id"]):
            db.put({**subnet, **inherited_from(doc)})

    def release(self, call: Call, doc: Doc) -> None:
        db = call.db
        ports = db.find("port", "network_id", doc["id"])
        floating = db.find("floatingip", "id", *(port["device_id"] for port in ports))
        idle = {address["id"]: address for address in floating if not address["port_id"]}
        if used := [port["id"] for port in ports if port["device_id"] not in idle]:
            raise Refusal(
                409,
                f"Unable to complete operation on network {doc['id']}. There are one or more ports still in use"
                f" on the network, id for these ports is: {','.join(used)}.",
                "NetworkInUse",
            )
        db.remove(*idle.values(), *ports, *db.find("subnet", "network_id", doc["id"]))
        db.remove(*db.find("segment", "network_id", doc["id"]))

    def is_external(self, call: Call, doc: Doc) -> bool:
        return doc["router:external"] or is_granted(call, doc, "external")

    def list_subnet(self, call: Call, subnet: Doc, *, present: bool) -> None:
        network = call.db.one("network", subnet["network_id"])
        others = [other for other in network["subnets"] if other != subnet["id"]]
        touch(call.db, network, subnets=others + [subnet["id"]] * present)


NETWORKS = Networks()
