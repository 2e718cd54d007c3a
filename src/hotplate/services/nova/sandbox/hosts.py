"""Compute hosts: services, aggregates, availability zones and scheduling."""

from collections import Counter
from typing import Any

from hotplate.sandbox import paging
from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Collection, Field
from hotplate.sandbox.store import Doc, Store, shown
from hotplate.sandbox.web import Call, Refusal, admin_only, long_stamp, new_id
from . import NOVA
from .common import NAME, since

DEFAULT_ZONE, ZONE = "nova", "availability_zone"
CAPACITY = {"vcpus": 1000, "ram": 800_000, "disk": 600_000}  # the largest flavor that a host takes
NO_HOST = "No valid host was found. "
_ZONE_NAME = s.text(255, 1, r"[^:\s]([^:]*[^:\s])?")


def _services(db: Store, host: str = "", binary: str = "nova-compute") -> list[Doc]:
    return [doc for doc in db.find("service") if host in ("", doc["host"]) and binary in ("", doc["binary"])]


def zones_of_hosts(db: Store) -> dict[str, str]:
    zones = {service["host"]: DEFAULT_ZONE for service in _services(db)}
    for aggregate in db.find("aggregate"):
        if ZONE in aggregate["metadata"]:
            zones.update(dict.fromkeys(aggregate["hosts"], aggregate["metadata"][ZONE]))
    return zones


def zones(db: Store) -> list[str]:
    return sorted({*zones_of_hosts(db).values(), *(zone["id"] for zone in db.find("zone"))})


def schedule(db: Store, server: Doc, flavor: Doc) -> str | None:
    if any(flavor[key] > most for key, most in CAPACITY.items()):
        return None
    zone, _, forced = (server["asked_zone"] or "").partition(":")
    placed, anywhere = zones_of_hosts(db), not zone or db.get("zone", zone)
    hosts = [
        service["host"]
        for service in db.find("service")
        if service["host"] in placed and service["status"] == "enabled" and not service["forced_down"]
        if (anywhere or placed[service["host"]] == zone) and forced.partition(":")[0] in ("", service["host"])
    ]
    group = db.get("server group", server.get("_parent"))
    if group and not group["policy"].startswith("soft"):
        others = Counter(
            doc["host"]
            for doc in db.find("server", "_parent", group["id"])
            if doc["host"] and doc["id"] != server["id"]
        )
        if group["policy"] == "affinity":
            hosts = [host for host in hosts if host in others or not others]
        else:
            hosts = [host for host in hosts if others[host] < group["rules"].get("max_server_per_host", 1)]
    return hosts[server["number"] % len(hosts)] if hosts else None


@NOVA.on("GET", "/os-availability-zone")
@NOVA.on("GET", "/os-availability-zone/detail")
def list_zones(call: Call) -> Doc:
    hosts: dict[str, Doc] = {}
    if "detail" in call.path:
        admin_only(call, "os_compute_api:os-availability-zone:detail")
        for host, zone in zones_of_hosts(call.db).items():
            hosts.setdefault(zone, {})[host] = {
                "nova-compute": {"available": True, "active": True, "updated_at": long_stamp()}
            }
    listed = [
        {"zoneName": zone, "zoneState": {"available": True}, "hosts": hosts.get(zone)}
        for zone in zones(call.db)
    ]
    return {"availabilityZoneInfo": listed}


def _service_view(call: Call, service: Doc) -> Doc:
    zone = zones_of_hosts(call.db).get(service["host"], "internal")
    return {**shown(service), "zone": zone, **since(call, {"id": (service["_seq"], 0, 52)})}


@NOVA.on("GET", "/os-services")
def list_services(call: Call) -> Doc:
    admin_only(call, "os_compute_api:os-services:list")
    found = _services(call.db, call.arg("host"), call.arg("binary"))
    return {"services": [_service_view(call, service) for service in found]}


@NOVA.on("PUT", "/os-services/{}")
def update_service(call: Call, which: str) -> Doc:
    admin_only(call, "os_compute_api:os-services:update")
    fields = {"disabled_reason": s.NAME, "forced_down": s.boolean}
    if call.version >= 53:
        given = s.checked("body", call.json(), s.shape({**fields, "status": s.one_of("enabled", "disabled")}))
        service = call.db.get("service", s.checked("service_id", which, s.uuid))
    else:
        given = s.checked(
            "body", call.json(), s.shape({**fields, "host": s.NAME, "binary": s.NAME}, ["host", "binary"])
        )
        known = which in ("enable", "disable", "disable-log-reason", "force-down")
        service = next(iter(_services(call.db, given["host"], given["binary"])), None) if known else None
        given |= {} if which == "force-down" else {"status": "enabled" if which == "enable" else "disabled"}
    if not service:
        raise Refusal(404, f"Service {given.get('host', which)} could not be found.")
    if service["binary"] != "nova-compute":
        raise Refusal(
            400,
            f"Updating a {service['binary']} service is not supported. Only nova-compute services can be updated.",
        )
    if not given.keys() & {"status", "forced_down"} or (
        given.get("status") == "enabled" and "disabled_reason" in given
    ):
        raise Refusal(
            400, "Specify 'status' or 'forced_down', and 'disabled_reason' only with status 'disabled'."
        )
    service.update({"disabled_reason": None} if given.get("status") == "enabled" else {}, **given)
    service["state"] = "down" if service["forced_down"] else "up"
    view = _service_view(call, call.db.put(service))
    return {"service": view if call.version >= 53 else {key: view[key] for key in given}}


@NOVA.on("GET", "/os-hypervisors")
@NOVA.on("GET", "/os-hypervisors/detail")
def list_hypervisors(call: Call) -> Doc:
    services = [service for service in list_services(call)["services"] if service["binary"] == "nova-compute"]
    more = {"hypervisor_type": "fake", "hypervisor_version": 1000, "host_ip": "127.0.0.1"}
    return {
        "hypervisors": [
            {
                **{key: service[key] for key in ("id", "state", "status")},
                "hypervisor_hostname": service["host"],
                **more,
            }
            for service in services
        ]
    }


def _save(call: Call, doc: Doc, before: dict[str, str], status: int) -> Doc:
    """Refuses to put a host in two zones, or to move one that has servers to another."""
    db, zone = call.db, doc["metadata"].get(ZONE)
    db.put(doc)
    for other in db.find("aggregate") if zone else ():
        if other["metadata"].get(ZONE, zone) != zone and set(other["hosts"]) & set(doc["hosts"]):
            raise Refusal(
                status,
                f"Cannot change aggregate {doc['id']}. Reason: One or more hosts already in availability zone(s) ['{other['metadata'][ZONE]}'].",
            )
    for host, after in zones_of_hosts(db).items():
        if after != before[host] and db.first("server", "_keys", f"host {host}"):
            raise Refusal(
                status,
                f"Cannot change aggregate {doc['id']}. Reason: The host {host} has instances, and would move to another availability zone.",
            )
    return {"aggregate": AGGREGATES.view(call, doc)}


def _merge(doc: Doc, metadata: Doc) -> None:
    if ZONE in metadata and not metadata[ZONE]:
        raise Refusal(400, f"Aggregate {doc['id']} does not support empty named availability zone.")
    doc["metadata"] = {
        key: value for key, value in {**doc["metadata"], **metadata}.items() if value is not None
    }
    doc["updated_at"] = long_stamp()


class Aggregates(Collection):
    api, path, key, kind, title = NOVA, "os-aggregates", "aggregate", "aggregate", "Aggregate"
    fields = {"name": Field(NAME, REQUIRED), ZONE: Field(s.optional(_ZONE_NAME))}
    computed = {"hosts": []}
    unique, times, filters = ("name",), ("created_at", "updated_at"), ()
    owned, admin_only = False, ("create", "list", "show", "update", "delete")
    statuses, pages = {"create": 200, "delete": 200}, paging.Style(by="nothing")

    def need(self, call: Call, *ids: Any) -> Doc:
        return super().need(call, s.checked("id", ids[0], s.integer()))

    def prepare(self, call: Call, doc: Doc) -> None:
        zone = doc.pop(ZONE, None)
        doc.update(
            id=str(call.db.count_up("aggregate")), uuid=new_id(), metadata={ZONE: zone} if zone else {}
        )

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        if not given:
            raise Refusal(400, "Invalid input for field/attribute aggregate. 'name' is a required property")
        before = zones_of_hosts(call.db)
        doc["name"] = given.pop("name", doc["name"])
        _merge(doc, given)
        _save(call, doc, before, 400)

    def release(self, call: Call, doc: Doc) -> None:
        if doc["hosts"]:
            raise Refusal(400, f"Cannot remove aggregate {doc['id']}. Reason: Host aggregate is not empty.")

    def view(self, call: Call, doc: Doc) -> Doc:
        view = {**shown(doc), "id": int(doc["id"]), ZONE: doc["metadata"].get(ZONE)}
        new = call.method == "POST" and not call.path.endswith("/action")
        hidden = [*(["hosts", "metadata"] if new else []), *([] if call.version >= 41 else ["uuid"])]
        return {key: view[key] for key in view if key not in hidden} | {"deleted": False, "deleted_at": None}


AGGREGATES = Aggregates()


@NOVA.on("POST", "/os-aggregates/{}/action")
def aggregate_action(call: Call, aggregate_id: str) -> Doc:
    action = s.action(call, ("add_host", "remove_host", "set_metadata"))
    admin_only(call, f"os_compute_api:os-aggregates:{action}")
    doc, before = AGGREGATES.need(call, aggregate_id), zones_of_hosts(call.db)
    if action == "set_metadata":
        pairs = s.map_of(s.text(255, 1, r"[a-zA-Z0-9\-_:. ]+"), s.NOTE)
        metadata = s.argument(call, action, "metadata", pairs)
        _merge(doc, metadata)
        return _save(call, doc, before, 400)
    host = s.argument(call, action, "host", s.NAME)
    if host not in before:
        raise Refusal(404, f"Compute host {host} could not be found.")
    if action == "add_host":
        if host in doc["hosts"]:
            raise Refusal(409, f"Aggregate {aggregate_id} already has host {host}.")
        doc["hosts"].append(host)
    elif host in doc["hosts"]:
        doc["hosts"].remove(host)
    else:
        raise Refusal(404, f"Cannot remove host {host} in aggregate {aggregate_id}")
    return _save(call, doc, before, 409)


@NOVA.invents("availability zone", "zone", lambda call, name: name in zones(call.db))
def _zone(call: Call, name: str, object_id: str) -> None:
    call.db.add("zone", None, {"id": name})
