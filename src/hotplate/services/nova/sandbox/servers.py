"""Reading, editing and deleting servers."""

import hashlib
import re
from collections.abc import Callable

from hotplate.sandbox import paging, work
from hotplate.sandbox import schema as s
from hotplate.sandbox.metadata import add_routes, tags_after
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, long_stamp, parse_time
from . import NOVA
from .attachments import detach_volume, unplug, volumes_of
from .common import METADATA, NAME, TAGS, check_metadata, from_version, since
from .flavors import EPHEMERAL
from .states import STABLE, arrive, break_down, need_server, note_action, ready, status, update

HOSTNAME = s.text(255, 1, r"[a-zA-Z0-9]+([a-zA-Z0-9.-]*[a-zA-Z0-9])?")
_KNOWN_FILTERS = """limit marker sort_key sort_dir all_tenants project_id tenant_id user_id name status image flavor
    reservation_id ip ip6 changes-since changes-before tags tags-any not-tags not-tags-any deleted host uuid locked
    availability_zone key_name description hostname vm_state task_state power_state config_drive created_at node"""


def editable(call: Call) -> dict[str, s.Check]:
    """What a create, an update and a rebuild can all set."""
    fields = {
        "name": NAME,
        "accessIPv4": s.address,
        "accessIPv6": s.address,
        "OS-DCF:diskConfig": s.one_of("AUTO", "MANUAL"),
    }
    return {**fields, **since(call, {"description": (s.NOTE, 19), "hostname": (HOSTNAME, 90)})}


def _networking(db: Store, server: Doc) -> Doc:
    addresses: dict[str, list[Doc]] = {}
    groups = []
    work.look_at_busy(db, db.find("port", "device_id", server["id"]))
    for port in sorted(db.find("port", "device_id", server["id"]), key=lambda port: port.get("_order", 0)):
        groups += [
            {"name": group["name"]} for group in db.find("security_group", "id", *port["security_groups"])
        ]
        found = [(entry["ip_address"], "fixed") for entry in port["fixed_ips"]]
        found += [
            (doc["floating_ip_address"], "floating") for doc in db.find("floatingip", "port_id", port["id"])
        ]
        for address, kind in found:
            entry = {"version": 6 if ":" in address else 4, "addr": address, "OS-EXT-IPS:type": kind}
            name = db.one("network", port["network_id"])["name"]
            addresses.setdefault(name, []).append({**entry, "OS-EXT-IPS-MAC:mac_addr": port["mac_address"]})
    return {"addresses": addresses, **({"security_groups": groups} if groups else {})}


def view(call: Call, server: Doc) -> Doc:
    work.look_at_busy(call.db, volumes_of(call.db, server))
    flavor, state, host = server["flavor"], status(server), server["host"]
    embedded = {key: flavor[key] for key in ("vcpus", "ram", "disk", "swap")}
    embedded |= {
        "ephemeral": flavor[EPHEMERAL],
        "original_name": flavor["name"],
        "extra_specs": flavor["_specs"],
    }
    volumes = [
        {"id": entry["id"], **since(call, {"delete_on_termination": (entry["delete"], 3)})}
        for entry in server["volumes"]
    ]
    same = ("id", "name", "metadata", "created", "updated", "user_id", "key_name", "config_drive")
    result = {
        **{key: server[key] for key in (*same, "accessIPv4", "accessIPv6", "OS-DCF:diskConfig")},
        **_networking(call.db, server),
        "status": state,
        "tenant_id": server["_project"],
        "hostId": hashlib.sha224((server["_project"] + host).encode()).hexdigest() if host else "",
        "image": server["image"]
        and {"id": server["image"], "links": call.links("images", server["image"])[1:]},
        "flavor": embedded
        if call.version >= 47
        else {"id": flavor["id"], "links": call.links("flavors", flavor["id"])[1:]},
        "links": call.links("servers", server["id"]),
        "OS-EXT-AZ:availability_zone": server["zone"],
        "OS-SRV-USG:launched_at": server["launched"],
        "OS-SRV-USG:terminated_at": server.get("terminated"),
        "OS-EXT-STS:task_state": server["task"],
        "OS-EXT-STS:vm_state": server["state"],
        "OS-EXT-STS:power_state": server["power"],
        "os-extended-volumes:volumes_attached": volumes,
    }
    if state in ("ACTIVE", "BUILD", "REBUILD", "RESIZE", "VERIFY_RESIZE", "MIGRATING"):
        result["progress"] = 0
    if state in ("ERROR", "DELETED") and "fault" in server:
        result["fault"] = server["fault"]
    versioned = {
        "locked": (server["locked"], 9),
        "description": (server["description"], 19),
        "tags": (server["tags"], 26),
        "trusted_image_certificates": (None, 63),
        "locked_reason": (server["locked_reason"], 73),
        "OS-EXT-SRV-ATTR:hostname": (server["hostname"], 3 if call.admin else 90),
        "pinned_availability_zone": (server["asked_zone"], 96),
        "scheduler_hints": (server["hints"], 100),
    }
    if "detail" not in call.path:
        versioned["server_groups"] = (
            [doc["id"] for doc in call.db.find("server group", "id", server["_parent"])],
            71,
        )
    if call.admin:
        private = {
            "host": (host, 0),
            "hypervisor_hostname": (host, 0),
            "instance_name": (f"instance-{server['number']:08x}", 0),
            "kernel_id": ("", 3),
            "ramdisk_id": ("", 3),
            "launch_index": (0, 3),
            "user_data": (server["user_data"], 3),
            "reservation_id": (server["reservation_id"], 3),
            "root_device_name": ("/dev/sda", 3),
        }
        versioned |= {f"OS-EXT-SRV-ATTR:{key}": value for key, value in private.items()}
        versioned["host_status"] = ("UP" if host else "", 16)
    if call.version >= 98 and server["image"]:
        result["image"]["properties"] = {}
    return {**result, **since(call, versioned)}


def short_view(call: Call, server: Doc) -> Doc:
    """As the reply to an update or a rebuild has it."""
    whole = view(call, server)
    if call.version >= 75:
        return whole
    extended = (
        "OS-EXT",
        "OS-SRV",
        "os-extended",
        "config_drive",
        "key_name",
        "security_groups",
        "host_status",
    )
    short = {key: value for key, value in whole.items() if not key.startswith(extended)}
    return {**short, "addresses": _plain(whole["addresses"])}


def _plain(addresses: Doc) -> Doc:
    return {
        name: [{key: entry[key] for key in ("version", "addr")} for entry in entries]
        for name, entries in addresses.items()
    }


def _moment(call: Call, name: str) -> float | None:
    try:
        return parse_time(call.arg(name)) if name in call.query else None
    except ValueError:
        raise Refusal(400, f"Invalid filter field: {name}.") from None


def _filter(call: Call) -> Callable[[Doc], bool]:
    if call.version >= 75 and (unknown := call.query.keys() - set(_KNOWN_FILTERS.split())):
        raise Refusal(
            400, f"Invalid input for query parameters {min(unknown)}. Additional properties are not allowed"
        )
    try:
        pattern = re.compile(call.arg("name"), re.IGNORECASE)
    except re.error:
        raise Refusal(
            400, f"Invalid input for query parameters name. Value: {call.arg('name')}. It is not a 'regex'"
        ) from None
    after, before = (
        _moment(call, "changes-since"),
        _moment(call, "changes-before") if call.version >= 66 else None,
    )
    states = {state.upper() for state in call.query.get("status", [])}
    exact = {"image": "image", "reservation_id": "reservation_id"}
    exact |= (
        {"uuid": "id", "key_name": "key_name", "user_id": "user_id", "availability_zone": "zone"}
        if call.admin or call.version >= 83
        else {}
    )
    exact |= {"host": "host"} if call.admin else {}
    wanted = {key: call.arg(name) for name, key in exact.items() if name in call.query}

    def keep(server: Doc) -> bool:
        return (
            (after is None or parse_time(server["updated"]) >= int(after))
            and (before is None or parse_time(server["updated"]) <= before)
            and all(server[key] == value for key, value in wanted.items())
            and bool(pattern.search(server["name"]))
            and (not states or status(server) in states)
            and call.arg("flavor", server["flavor"]["id"]) == server["flavor"]["id"]
            and (call.version < 26 or paging.has_tags(call, server["tags"]))
        )

    return keep


@NOVA.on("GET", "/servers")
@NOVA.on("GET", "/servers/detail")
def list_servers(call: Call) -> Doc:
    db, matches, after = call.db, _filter(call), _moment(call, "changes-since")
    kinds = ["server", "deleted server"]
    wanted = kinds if call.query.keys() & {"changes-since", "changes-before"} else kinds[:1]
    wanted = kinds[1:] if call.admin and call.flag("deleted") else wanted
    positions = {seq for kind in wanted for seq in paging.in_scope(call, kind)}
    if after is not None:
        positions &= {seq for kind in wanted for seq in db.touched_since(kind, int(after))}
    if call.arg("tags") and call.version >= 26:
        positions &= set(db.select("server", "tags", call.arg("tags").split(",")[:1]))
    found, following = paging.page(
        call,
        kinds,
        positions,
        lambda doc: doc["_kind"] in wanted and matches(doc),
        paging.Style(newest_first=True),
    )
    if "detail" in call.path:
        return paging.listing(call, "servers", [view(call, server) for server in found], following)
    brief = [
        {"id": doc["id"], "name": doc["name"], "links": call.links("servers", doc["id"])} for doc in found
    ]
    return paging.listing(call, "servers", brief, following)


@NOVA.on("GET", "/servers/{}")
def show(call: Call, server_id: str) -> Doc:
    return {"server": view(call, need_server(call, server_id, look=True))}


@NOVA.on("GET", "/servers/{}/ips")
def addresses(call: Call, server_id: str) -> Doc:
    return {"addresses": _plain(_networking(call.db, need_server(call, server_id))["addresses"])}


@NOVA.on("GET", "/servers/{}/os-security-groups")
def security_groups(call: Call, server_id: str) -> Doc:
    ports = call.db.find("port", "device_id", need_server(call, server_id)["id"])
    groups = call.db.find(
        "security_group", "id", *(group for port in ports for group in port["security_groups"])
    )
    return {
        "security_groups": [
            {key: group[key] for key in ("id", "name", "description", "tenant_id")} for group in groups
        ]
    }


@NOVA.on("PUT", "/servers/{}")
def edit(call: Call, server_id: str) -> Doc:
    given, server = s.body(call, "server", editable(call)), need_server(call, server_id)
    update(call.db, server, **given)
    return {"server": short_view(call, server)}


@NOVA.on("DELETE", "/servers/{}")
def delete(call: Call, server_id: str) -> None:
    server = need_server(call, server_id)
    if server["locked"] and not call.admin:
        raise Refusal(409, f"Instance {server_id} is locked")
    if server["task"] != "deleting":
        note_action(call, server, "delete")
        update(call.db, server, task="deleting")
        work.begin(call.db, server, "delete server")


@work.step("delete server")
def _deleted(db: Store, server: Doc) -> None:
    if message := work.planned_failure(db, "delete", server["name"]):
        break_down(db, server, message)
        return
    for port in db.find("port", "device_id", server["id"]):
        unplug(db, port)
    for entry in list(server["volumes"]):
        if volume := db.get("volume", entry["id"]):
            detach_volume(db, volume, server["id"])
            if (
                entry["delete"]
                and not volume["attachments"]
                and not db.first("snapshot", "volume_id", volume["id"])
            ):
                db.remove(volume)
    db.put_blob(server, b"")
    gone: Doc = {
        "_kind": "deleted server",
        "_usage": {},
        "_keys": [],
        "tags": [],
        "metadata": {},
        "user_data": None,
    }
    arrive(db, server, state="deleted", terminated=long_stamp(), **gone)


def _set_metadata(call: Call, server_id: str, metadata: Doc) -> None:
    server = need_server(call, server_id)
    ready(call, {**server, "task": None}, "update metadata", *STABLE)
    check_metadata(call.db, server["_project"], metadata)
    update(call.db, server, metadata=metadata)


add_routes(
    NOVA,
    "servers/{}/metadata",
    METADATA,
    lambda *at: need_server(*at)["metadata"],
    _set_metadata,
    deleted=204,
)


def _for_tags(call: Call, server_id: str) -> Doc:
    from_version(call, 26)
    server = need_server(call, server_id)
    if call.method != "GET":
        ready(call, {**server, "task": None, "locked": False}, "update tag", *STABLE)
    return server


@NOVA.on("GET PUT DELETE", "/servers/{}/tags")
def all_tags(call: Call, server_id: str) -> Doc | None:
    server = _for_tags(call, server_id)
    if call.method != "GET":
        server["tags"] = sorted(set(s.member(call, "tags", TAGS))) if call.method == "PUT" else []
        call.db.put(server)
    return None if call.method == "DELETE" else {"tags": server["tags"]}


@NOVA.on("GET PUT DELETE", "/servers/{}/tags/{}")
def one_tag(call: Call, server_id: str, tag: str) -> Reply:
    server = _for_tags(call, server_id)
    present = tag in server["tags"]
    server["tags"] = s.checked("tags", tags_after(call, server["tags"], tag), TAGS)
    call.db.put(server)
    return Reply(204 if present else 201)
