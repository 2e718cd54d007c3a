"""Designate's zones, record sets and the PTR records of floating IPs."""

import ipaddress
import time

from hotplate.sandbox import paging, quotas
from hotplate.sandbox import schema as s
from hotplate.sandbox.api import Api, announce
from hotplate.sandbox.collection import REQUIRED, Collection, Field, fixed
from hotplate.sandbox.store import Doc, shown
from hotplate.sandbox.web import REGION, Call, Refusal, Reply

DOMAIN = s.text(255, 1, r"(\*\.)?([\w-]{1,63}\.)+")
# Other types are taken as they come.
RECORDS: dict[str, s.Check] = {
    "A": ipaddress.IPv4Address,
    "AAAA": ipaddress.IPv6Address,
    "MX": s.text(pattern=r"\d+ \S+\."),
    "TXT": s.text(65535, 1, r'\S+|".*"'),
    **dict.fromkeys(("CNAME", "NS", "PTR"), DOMAIN),
}


def _error(refusal: Refusal) -> Reply:
    about = {"code": refusal.status, "type": refusal.kind or "invalid_object", "message": refusal.message}
    return Reply(refusal.status, about)


DESIGNATE = Api(
    "dns", "designate", "/dns", "/dns/v2", _error, announce("/dns/v2", "v2"), quotas={"zones": 1000}
)


class Entries(Collection):
    api, owner_keys, times, wildcard = DESIGNATE, ("project_id",), ("created_at", "updated_at"), "*"
    statuses = {"create": 202, "update": 202, "delete": 202, "quota": 413}
    faults = {"missing": "{title}_not_found", "duplicate": "duplicate_{title}", "quota": "over_quota"}
    pending = {action: {"status": "PENDING", "action": action.upper()} for action in ("create", "update")}
    settled = {"status": "ACTIVE", "action": "NONE"}
    pages, total = paging.Style(links="object", size=20), "metadata.total_count"

    def visible(self, call: Call, doc: Doc) -> bool:
        return bool(doc["_project"] == call.project)

    def lists_everyone(self, call: Call) -> bool:
        return False


class Zones(Entries):
    path, title, quota, unique, update_method = "zones", "zone", "zones", ("name",), "PATCH"
    pending = {**Entries.pending, "delete": {"status": "PENDING", "action": "DELETE"}}
    fields = {
        "name": fixed(DOMAIN, REQUIRED),
        "type": fixed(s.one_of("PRIMARY", "SECONDARY"), "PRIMARY"),
        "email": Field(s.text(pattern=r"[^@\s]+@[^@\s]+")),
        "ttl": Field(s.integer()),
        "description": Field(s.optional(s.text(160)), None),
        "masters": Field(s.list_of(s.TEXT), []),
        "attributes": Field(s.map_of(s.text(50), s.text(50)), {}),
    }

    def prepare(self, call: Call, doc: Doc) -> None:
        is_primary = doc["type"] == "PRIMARY"
        if (
            is_primary == bool(doc["masters"])
            or is_primary != ("email" in doc)
            or not (is_primary or "ttl" not in doc)
        ):
            raise Refusal(400, "A primary zone has an email, and a secondary one only masters")
        doc.update({"email": "hostmaster@example.com", "ttl": 3600, "serial": int(time.time()), **doc})

    def created(self, call: Call, doc: Doc) -> None:
        own = {"_parent": doc["id"], "zone_id": doc["id"], "_managed": True}
        for kind, record in (
            ("SOA", "ns1.sandbox.invalid. hostmaster.invalid. 1"),
            ("NS", "ns1.sandbox.invalid."),
        ):
            RECORD_SETS.make(call, {"name": doc["name"], "type": kind, "records": [record]}, **own)

    def release(self, call: Call, doc: Doc) -> None:
        if any(other["name"].endswith(f".{doc['name']}") for other in call.db.find(self.kind)):
            raise Refusal(400, "Please delete any subzones before deleting this zone", "zone_has_sub_zone")


ZONES = Zones()


class RecordSets(Entries):
    path, parent, parent_key, title = "zones/{}/recordsets", ZONES, "zone_id", "recordset"
    unique = ("name", "type", "_parent")
    fields = {
        "name": fixed(DOMAIN, REQUIRED),
        "type": fixed(s.text(pattern="[A-Z]+"), REQUIRED),
        "records": Field(s.rule(s.list_of(s.text(65535), 20), lambda items: sorted(set(items))), REQUIRED),
        "ttl": Field(s.optional(s.integer()), None),
        "description": Field(s.optional(s.text(160)), None),
    }

    def check(self, call: Call, doc: Doc) -> None:
        for record in doc["records"]:
            s.checked("records", record, RECORDS.get(doc["type"], s.anything))
        zone = call.db.one(ZONES.kind, doc["_parent"])
        doc["zone_name"] = zone["name"]
        namesakes = call.db.find(self.kind, "name", doc["name"])
        types = {doc["type"], *(other["type"] for other in namesakes if other["_parent"] == zone["id"])}
        if not f".{doc['name']}".endswith(f".{zone['name']}") or {"CNAME"} < types:
            message = "RecordSet is outside its zone, or shares its name with a CNAME"
            raise Refusal(400, message, "invalid_recordset_location")

    def release(self, call: Call, doc: Doc) -> None:
        if doc.get("_managed"):
            raise Refusal(400, "Managed records may not be deleted", "bad_request")


RECORD_SETS = RecordSets()


def _pointer(call: Call, address: Doc) -> Doc:
    unset = {"ptrdname": None, "ttl": None, "description": None, "status": "INACTIVE", "action": "NONE"}
    place = {"id": f"{REGION}:{address['id']}", "address": address["floating_ip_address"]}
    return {**unset, **shown(call.db.get("PTR record", address["id"]) or {}), **place}


@DESIGNATE.on("GET", "reverse/floatingips")
def _pointers(call: Call) -> Doc:
    addresses = call.db.find("floatingip", "_project", call.project)
    return {"floatingips": [_pointer(call, address) for address in addresses], "links": {}}


@DESIGNATE.on("GET PATCH", "reverse/floatingips/{}")
def _one_pointer(call: Call, key: str) -> Reply:
    region, _, address_id = key.partition(":")
    if not address_id:
        raise Refusal(400, f"Floating IP {key} is not in the format of <region>:<uuid>", "bad_request")
    address, old = call.db.get("floatingip", address_id), call.db.get("PTR record", address_id)
    if region != REGION or not address or address["_project"] != call.project:
        raise Refusal(
            404, f"FloatingIP {address_id} in {region} is not associated for this project", "not_found"
        )
    if call.method == "GET":
        return Reply(200, _pointer(call, address))
    fields = {"ptrdname": s.optional(DOMAIN), "ttl": s.integer(1), "description": s.optional(s.text(160))}
    given = s.checked("body", call.json(), s.shape(fields, ["ptrdname"]))
    if not (old or given["ptrdname"]):
        raise Refusal(404, f"No such FloatingIP {key}", "not_found")
    call.db.remove(*filter(None, [old]))
    if not given["ptrdname"]:
        return Reply(202)
    call.db.add("PTR record", call.project, {"id": address_id, "ttl": 3600, "status": "ACTIVE", **given})
    return Reply(202, _pointer(call, address))


@DESIGNATE.on("GET", "quotas/{}")
def _quotas(call: Call, project: str) -> Doc:
    return quotas.limits(call.db, project, DESIGNATE.quotas)


@DESIGNATE.invents("zone", ZONES.kind)
def _invent(call: Call, name: str, object_id: str) -> None:
    ZONES.make(
        call,
        {"name": f"{name}.invalid." if name == object_id else name, "email": "a@b.invalid"},
        id=object_id,
    )
