"""Address scopes, address groups and segments."""

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Field, fixed
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal
from . import NEUTRON
from .collection import NAME, Resource, invalid, touch
from .networks import NETWORKS

_RANGES = s.list_of(s.cidr, unique=True)


class AddressScopes(Resource):
    kind, title, counted, shareable, bare = "address_scope", "AddressScope", False, True, True
    made_up = "address scope", {"ip_version": 4}
    fields = {
        "name": NAME,
        "description": Field(s.TEXT, post=False, put=False),
        "ip_version": fixed(lambda value: s.one_of(4, 6)(s.integer()(value)), REQUIRED),
        "shared": Field(s.boolean, False, admin=True),
    }

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        if doc["shared"] and given.get("shared") is False:
            raise Refusal(400, "Shared address scope can't be unshared", "AddressScopeUpdateError")
        doc.update(given)

    def check(self, call: Call, doc: Doc) -> None:
        doc["_public"] = doc["shared"]


class AddressGroups(Resource):
    kind, title, counted = "address_group", "AddressGroup", False
    made_up: tuple[str, Doc] = "address group", {}
    fields = {"name": NAME, "addresses": fixed(_RANGES, [])}


AddressScopes()
ADDRESS_GROUPS = AddressGroups()


@NEUTRON.on("PUT", "/address-groups/{}/add_addresses")
@NEUTRON.on("PUT", "/address-groups/{}/remove_addresses")
def change_addresses(call: Call, group_id: str) -> Doc:
    group, given = ADDRESS_GROUPS.own(call, group_id), set(s.member(call, "addresses", _RANGES))
    present = set(group["addresses"])
    if call.path.endswith("add_addresses"):
        if given & present:
            raise Refusal(
                400, f"Addresses {given & present} already exist in the group.", "AddressesAlreadyExist"
            )
    elif given - present:
        raise Refusal(404, f"Addresses {given - present} not found in the group.", "AddressesNotFound")
    touch(call.db, group, addresses=sorted(present ^ given))
    return {"address_group": ADDRESS_GROUPS.view(call, group)}


class Segments(Resource):
    kind, title, counted, owner_keys = "segment", "Segment", False, ()
    admin_only = ("create", "show", "update", "delete")
    fields = {
        "name": Field(s.NOTE, None),
        "network_id": fixed(s.uuid, REQUIRED),
        "network_type": fixed(s.one_of("flat", "vlan", "vxlan"), REQUIRED),
        "physical_network": fixed(s.TEXT, None),
        "segmentation_id": fixed(s.integer(1), None),
    }

    def listed(self, call: Call, doc: Doc) -> bool:
        return call.admin or bool(doc.get("_made_up"))

    def prepare(self, call: Call, doc: Doc) -> None:
        NETWORKS.need(call, doc["network_id"])
        kind, physical = doc["network_type"], doc["physical_network"]
        if (kind == "vxlan") == bool(physical):
            raise invalid(
                f"physical_network is {'prohibited' if physical else 'required'} for a {kind} segment"
            )
        if kind != "flat" and not doc["segmentation_id"]:
            doc["segmentation_id"] = call.db.count_up(kind)
        doc["_keys"] = [f"segment {kind} {physical} {doc['segmentation_id']}"]
        if any(call.db.first(holder, "_keys", doc["_keys"][0]) for holder in ("network", "segment")):
            raise Refusal(409, f"Unable to create the {kind} segment, which is in use.", "SegmentInUse")

    def release(self, call: Call, doc: Doc) -> None:
        for subnet in call.db.find("subnet", "network_id", doc["network_id"]):
            if subnet.get("segment_id") == doc["id"]:
                raise Refusal(
                    409, f"The segment is still associated with subnet {subnet['id']}.", "SegmentInUse"
                )


SEGMENTS = Segments()
