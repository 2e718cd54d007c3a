"""Trunks and their subports."""

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, fixed
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal
from . import NEUTRON
from .collection import ADMIN_STATE, NAME, Resource, invalid, many, touch
from .ports import PORTS

_SUBPORT = s.shape(
    {
        "port_id": s.uuid,
        "segmentation_type": s.one_of("vlan", "inherit"),
        "segmentation_id": s.integer(1, 4094),
    },
    ["port_id"],
)


class Trunks(Resource):
    kind, title = "trunk", "Trunk"
    fields = {
        "name": NAME,
        "admin_state_up": ADMIN_STATE,
        "port_id": fixed(s.uuid, REQUIRED),
        "sub_ports": many(_SUBPORT, put=False),
    }
    computed = {"status": "DOWN"}

    def prepare(self, call: Call, doc: Doc) -> None:
        parent = PORTS.own(call, doc["port_id"])
        if parent["binding:host_id"] or call.db.first("trunk", "_keys", parent["id"]):
            raise Refusal(
                409,
                f"Port {parent['id']} is currently in use and is not eligible for use as a parent port.",
                "ParentPortInUse",
            )
        wanted, doc["sub_ports"], doc["_keys"] = doc["sub_ports"], [], [parent["id"]]
        self.add(call, doc, wanted)

    def add(self, call: Call, doc: Doc, subports: list[Doc]) -> None:
        for subport in subports:
            port = PORTS.own(call, subport["port_id"])
            if len(subport) < 3:
                raise invalid("Invalid subport details: missing segmentation information")
            if port["id"] in doc["_keys"] or port["device_id"] or call.db.first("trunk", "_keys", port["id"]):
                raise Refusal(
                    409, f"Port {port['id']} is in use by another trunk or a device.", "TrunkPortInUse"
                )
            if any(other["segmentation_id"] == subport["segmentation_id"] for other in doc["sub_ports"]):
                message = f"segmentation_id {subport['segmentation_id']} already in use on trunk {doc['id']}."
                raise Refusal(409, message, "DuplicateSubPort")
            doc["sub_ports"].append(subport)
            doc["_keys"].append(port["id"])

    def release(self, call: Call, doc: Doc) -> None:
        if call.db.one("port", doc["port_id"])["binding:host_id"]:
            raise Refusal(409, f"Trunk {doc['id']} is currently in use.", "TrunkInUse")


TRUNKS = Trunks()


@NEUTRON.on("GET", "/trunks/{}/get_subports")
def list_subports(call: Call, trunk_id: str) -> Doc:
    return {"sub_ports": TRUNKS.need(call, trunk_id)["sub_ports"]}


@NEUTRON.on("PUT", "/trunks/{}/add_subports")
@NEUTRON.on("PUT", "/trunks/{}/remove_subports")
def change_subports(call: Call, trunk_id: str) -> Doc:
    trunk, subports = TRUNKS.own(call, trunk_id), s.member(call, "sub_ports", s.list_of(_SUBPORT))
    if not trunk["admin_state_up"]:
        raise Refusal(409, f"Trunk {trunk_id} is currently disabled.", "TrunkDisabled")
    if call.path.endswith("add_subports"):
        TRUNKS.add(call, trunk, subports)
    else:
        for port in (subport["port_id"] for subport in subports):
            if port not in trunk["_keys"][1:]:
                raise Refusal(
                    404,
                    f"Subport on trunk {trunk_id} with port {port} could not be found.",
                    "SubPortNotFound",
                )
            trunk["_keys"].remove(port)
            trunk["sub_ports"] = [other for other in trunk["sub_ports"] if other["port_id"] != port]
    touch(call.db, trunk)
    return TRUNKS.view(call, trunk)
