"""Making a server."""

import base64
import re
import secrets
from typing import Any

from hotplate.sandbox import quotas, work
from hotplate.sandbox import schema as s
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Caller, Refusal, Reply, admin_only, long_stamp, new_id, stamp
from hotplate.services.cinder.sandbox.snapshots import SNAPSHOTS
from hotplate.services.cinder.sandbox.volumes import VOLUMES
from hotplate.services.glance.sandbox.images import IMAGES
from hotplate.services.neutron.sandbox.groups import default_group
from . import NOVA, attachments, hosts
from .common import METADATA, NAME, TAG, TAGS, check_metadata, check_quota, since, usage
from .flavors import FLAVORS
from .keypairs import GROUPS
from .servers import editable
from .states import arrive, begin, break_down, note_action

GIB = 2**30


def _base64(value: Any) -> Any:
    base64.b64decode(s.text(2**24)(value))
    return value


user_data = s.rule(s.text(65535), _base64)
PERSONALITY = s.list_of(s.shape({"path": s.TEXT, "contents": _base64}))
_OLD_DEVICE: dict[str, s.Check] = {
    **dict.fromkeys(("virtual_name", "device_name", "connection_info"), s.NAME),
    "volume_id": s.uuid,
    "snapshot_id": s.uuid,
    "volume_size": s.integer(1),
    "delete_on_termination": s.boolean,
    "no_device": s.anything,
}
_DEVICE: dict[str, s.Check] = {
    **_OLD_DEVICE,
    **dict.fromkeys(("guest_format", "device_type", "disk_bus"), s.TEXT),
    "source_type": s.one_of("volume", "image", "snapshot", "blank"),
    "destination_type": s.one_of("local", "volume"),
    "uuid": s.NAME,
    "image_id": s.uuid,
    "boot_index": s.optional(s.integer(-(2**31))),
}


def _fields(call: Call) -> dict[str, s.Check]:
    tagged = since(call, {"tag": (TAG, 42)})
    network = s.list_of(
        s.shape({"uuid": s.uuid, "port": s.optional(s.uuid), "fixed_ip": s.address, **tagged})
    )
    keywords = ("auto", "none") if call.version >= 37 else ()
    device = s.shape({**_DEVICE, **tagged, **since(call, {"volume_type": (s.NOTE, 67)})})
    versioned = {"tags": (TAGS, 52), "personality": (PERSONALITY, 0, 56), "host": (s.NAME, 74)}
    return {
        **editable(call),
        **since(call, {**versioned, "trusted_image_certificates": (s.optional(s.list_of(s.NAME)), 63)}),
        "imageRef": lambda value: value if value == "" else s.uuid(value),
        "flavorRef": lambda value: s.NAME(str(value)),
        "adminPass": s.text(65535),
        "metadata": METADATA,
        "key_name": NAME,
        "user_data": user_data,
        "availability_zone": NAME,
        "config_drive": s.boolean,
        "return_reservation_id": s.boolean,
        **dict.fromkeys(("min_count", "max_count"), s.integer(1, 1)),
        "networks": lambda value: value if value in keywords else network(value),
        "security_groups": s.list_of(s.shape({"name": s.NAME})),
        "block_device_mapping": s.list_of(s.shape(_OLD_DEVICE)),
        "block_device_mapping_v2": s.list_of(device),
    }


def need_image(call: Call, image_id: str) -> Doc:
    image = IMAGES.referred(call, image_id)
    if image["status"] != "active":
        raise Refusal(400, f"Image {image_id} is not active.")
    return image


def check_fit(image: Doc, flavor: Doc) -> None:
    if flavor["ram"] < image["min_ram"]:
        raise Refusal(400, "Flavor's memory is too small for requested image.")
    if flavor["disk"] and flavor["disk"] * GIB < max(image["min_disk"] * GIB, image["size"] or 0):
        raise Refusal(
            400,
            f"Flavor's disk is smaller than the minimum size specified in image metadata. Flavor disk is {flavor['disk'] * GIB} bytes.",
        )


def check_key(call: Call, user: str, name: str | None) -> None:
    if name and not call.db.get("key pair", f"{user}/{name}"):
        raise Refusal(400, "Invalid key_name provided.")


def need_group(call: Call, project: str, name: str, missing: int = 400) -> str:
    default_group(call.db, project)
    named = [doc for doc in call.db.find("security_group", "name", name) if doc["name"] == name]
    found = [
        doc for doc in call.db.find("security_group", "id", name) or named if doc["project_id"] == project
    ]
    if not found:
        raise Refusal(missing, f"Security group {name} not found.")
    if len(found) > 1:
        raise Refusal(
            409, f"Multiple security groups found matching '{name}'. Use an ID to be more specific."
        )
    return str(found[0]["id"])


def _interfaces(call: Call, asked: Any, *, secured: bool) -> list[Doc]:
    if asked == "none":
        return []
    if not asked or asked == "auto":
        networks = attachments.own_networks(call)
        if asked and not networks:
            raise Refusal(400, f"Unable to automatically allocate a network for project {call.project}")
        asked = [{"uuid": network["id"]} for network in networks]
    for wanted in asked:
        if wanted.get("port") and wanted.get("fixed_ip"):
            raise Refusal(
                400,
                f"Specified Fixed IP '{wanted['fixed_ip']}' cannot be used with port '{wanted['port']}': the two cannot be specified together.",
            )
        if not (wanted.get("port") or wanted.get("uuid")):
            raise Refusal(400, "Bad network format: missing 'uuid'")
        attachments.check_interface(call, wanted, missing=400, taken=400)
    if quotas.exceeded(call.db, call.project, {"port": sum(not wanted.get("port") for wanted in asked)}):
        raise Refusal(403, "Maximum number of ports exceeded")
    for network in call.db.find(
        "network", "id", *(wanted["uuid"] for wanted in asked if not wanted.get("port"))
    ):
        if network["router:external"] and not (network["shared"] or network.get("_made_up") or call.admin):
            wanted["error"] = f"It is not allowed to create an interface on external network {network['id']}"
        if secured and not network["port_security_enabled"]:
            wanted["error"] = (
                "Network requires port_security_enabled and subnet associated in order to apply security groups."
            )
    return list(asked)


def _devices(call: Call, given: Doc, flavor: Doc) -> list[Doc]:
    if given.get("block_device_mapping") and given.get("block_device_mapping_v2"):
        raise Refusal(
            400, "Using different block_device_mapping syntaxes is not allowed in the same request."
        )
    devices = list(given.get("block_device_mapping_v2", []))
    for old in given.get("block_device_mapping", []):
        source = "snapshot" if "snapshot_id" in old else "volume"
        root = re.fullmatch(r"(/dev/)?(x?v|s|h)da", old.get("device_name", "")) and not given.get("imageRef")
        place = {"destination_type": "volume", "boot_index": 0 if root else -1}
        devices += (
            [{**old, **place, "source_type": source, "uuid": old[f"{source}_id"]}]
            if f"{source}_id" in old
            else []
        )
    order = sorted(
        index for device in devices if (index := device.get("boot_index")) is not None and index >= 0
    )
    has_local_root = any(
        device.get("boot_index") == 0 and device.get("destination_type") != "volume" for device in devices
    )
    if given.get("imageRef") and 0 not in order:
        order.insert(0, 0)
    if not order and not devices:
        raise Refusal(400, "Missing imageRef attribute")
    if not order or order != list(range(len(order))) or (has_local_root and not given.get("imageRef")):
        raise Refusal(
            400,
            "Block Device Mapping is Invalid: Boot sequence for the instance and image/block device mapping combination is not valid.",
        )
    for device in devices:
        _check_device(call, device, flavor)
    return [device for device in devices if device["destination_type"] == "volume"]


def _check_device(call: Call, device: Doc, flavor: Doc) -> None:
    def invalid(reason: str) -> Refusal:
        return Refusal(400, f"Block Device Mapping is Invalid: {reason}.")

    source = device.get("source_type")
    if not source or (source != "blank" and "uuid" not in device):
        raise invalid("Missing device UUID" if source else "Invalid source_type field")
    local = (
        device.setdefault("destination_type", "local" if source in ("blank", "image") else "volume")
        == "local"
    )
    if local and source == "blank":
        most = flavor["swap" if device.get("guest_format") == "swap" else "OS-FLV-EXT-DATA:ephemeral"]
        if device.get("volume_size", 0) > most:
            raise Refusal(400, "Swap drive or ephemeral disks requested are larger than the flavor allows.")
    elif local and (source != "image" or device.get("boot_index") != 0):
        raise invalid("Mapping image to local is not supported")
    elif source == "volume":
        volume = attachments.check_attachable(call, device["uuid"], 400)
        if device.get("boot_index") == 0 and volume["bootable"] != "true":
            raise Refusal(400, f"Block Device {volume['id']} is not bootable.")
    elif source == "snapshot":
        SNAPSHOTS.referred(call, device["uuid"])
    elif not local:
        if "volume_size" not in device:
            raise invalid(
                "Images and blank volumes with destination_type 'volume' need to have a non-zero size specified"
            )
        if source == "image" and need_image(call, device["uuid"])["min_disk"] > device["volume_size"]:
            raise Refusal(400, "Volume is smaller than the minimum size specified in image metadata.")
    if (kind := device.get("volume_type")) and not (
        call.db.get("volume type", kind) or call.db.first("volume type", "name", kind)
    ):
        raise Refusal(400, f"Volume type {kind} could not be found.")


def _check_place(call: Call, zone: str | None, hints: Doc) -> None:
    if zone and ":" in zone:
        admin_only(call, "os_compute_api:servers:create:forced_host")
    elif zone and zone not in hosts.zones(call.db):
        raise Refusal(400, "The requested availability zone is not available")
    if "group" in hints:
        group = GROUPS.referred(call, hints["group"])
        most = quotas.limit(call.db, call.project, "server_group_members")
        if 0 <= most <= len(call.db.select("server", "_parent", [group["id"]])):
            raise Refusal(403, "Quota exceeded, too many servers in group")


def _check_files(call: Call, files: list[Doc]) -> None:
    most = quotas.limits(call.db, call.project, NOVA.quotas)
    largest = max((len(base64.b64decode(file.get("contents", ""))) for file in files), default=0)
    if 0 <= most["injected_files"] < len(files) or 0 <= most["injected_file_content_bytes"] < largest:
        raise Refusal(403, "Personality file limit exceeded")


def _hostname(name: str) -> str:
    return re.sub(r"[^a-z0-9-]", "", re.sub(r"[ _.]", "-", name.lower()))[:63].strip("-")


@NOVA.on("POST", "/servers")
def create(call: Call) -> Reply:
    return make(call, new_id())


def make(call: Call, server_id: str) -> Reply:
    db = call.db
    given = s.body(call, "server", _fields(call), ["name", "flavorRef", *["networks"] * (call.version >= 37)])
    image_id = given.get("imageRef", "")
    sent = call.json()
    hints = sent.get("os:scheduler_hints") or sent.get("OS-SCH-HNT:scheduler_hints") or {}
    hints = s.checked("os:scheduler_hints", hints, s.shape({"group": s.uuid}, others=True))
    flavor, zone = FLAVORS.referred(call, given["flavorRef"]), given.get("availability_zone")
    _check_place(call, zone, hints)
    devices = _devices(call, given, flavor)
    if any(device.get("boot_index") == 0 for device in devices):
        image_id = ""
    if image_id:
        check_fit(need_image(call, image_id), flavor)
        if not flavor["disk"] and not call.admin:
            raise Refusal(403, "Only volume-backed servers are allowed for flavors with zero disk.")
    check_metadata(db, call.project, given.get("metadata", {}))
    _check_files(call, given.get("personality", []))
    names = [group["name"] for group in given.get("security_groups", []) if "name" in group]
    groups = [need_group(call, call.project, name) for name in names]
    interfaces = _interfaces(call, given.get("networks"), secured=bool(set(names) - {"default"}))
    check_key(call, call.caller.user, given.get("key_name"))
    check_quota(db, call.project, usage(flavor))
    defaults: Doc = {"accessIPv4": "", "accessIPv6": "", "OS-DCF:diskConfig": "MANUAL", "metadata": {}}
    defaults |= {**dict.fromkeys(("description", "key_name", "user_data")), "name": ""}
    defaults["hostname"] = _hostname(given["name"])
    server = {
        **{key: given.get(key, default) for key, default in defaults.items()},
        "id": server_id,
        "number": db.count_up("server"),
        "user_id": call.caller.user,
        "created": stamp(),
        "state": "building",
        "power": 0,
        "host": None,
        "launched": None,
        "locked": False,
        "locked_reason": None,
        "flavor": dict(flavor),
        "image": image_id,
        "groups": groups,
        "volumes": [],
        "hints": hints,
        "asked_zone": zone,
        "zone": (zone or "").partition(":")[0],
        "tags": sorted(set(given.get("tags", []))),
        "config_drive": "True" if given.get("config_drive") else "",
        "reservation_id": f"r-{secrets.token_hex(4)}",
        "_usage": usage(flavor),
        "_parent": hints.get("group", ""),
    }
    note_action(call, db.add("server", call.project, server), "create")
    for device in sorted(devices, key=lambda device: device.get("boot_index") != 0):
        if device["source_type"] == "volume":
            attachments.reserve(db, server, db.one("volume", device["uuid"]), device)
    new_volumes = [device for device in devices if device["source_type"] != "volume"]
    begin(db, server, "scheduling", "build", interfaces=interfaces, devices=new_volumes, admin=call.admin)
    if given.get("return_reservation_id"):
        return Reply(202, {"reservation_id": server["reservation_id"]})
    answer = {
        "id": server["id"],
        "links": call.links("servers", server["id"]),
        "OS-DCF:diskConfig": server["OS-DCF:diskConfig"],
    }
    answer["security_groups"] = [{"name": name} for name in names or ["default"]]
    answer["adminPass"] = given.get("adminPass") or secrets.token_urlsafe(9)
    return Reply(202, {"server": answer}, {"Location": call.url("servers", server["id"])})


@work.step("build")
def _build(db: Store, server: Doc, interfaces: list[Doc], devices: list[Doc], admin: bool) -> None:
    planned = work.planned_failure(db, "build", server["name"])
    if planned or not (host := hosts.schedule(db, server, server["flavor"])):
        break_down(db, server, planned or hosts.NO_HOST)
        return
    try:
        with db.attempt():
            server.update(
                host=host, zone=server["zone"] or hosts.zones_of_hosts(db)[host], _keys=[f"host {host}"]
            )
            for wanted in interfaces:
                if "error" in wanted:
                    raise Refusal(400, wanted["error"])
                attachments.plug(db, server, wanted, admin=admin)
            _make_volumes(db, server, devices)
    except Refusal as refusal:
        break_down(
            db, db.one("server", server["id"]), f"Build of instance {server['id']} aborted: {refusal.message}"
        )
        return
    arrive(db, server, state="active", launched=long_stamp())


def _make_volumes(db: Store, server: Doc, devices: list[Doc]) -> None:
    owner = Call(db, caller=Caller(server["user_id"], server["_project"], ("member",)))
    for device in devices:
        source = {"image": "imageRef", "snapshot": "snapshot_id"}.get(device["source_type"])
        wanted = {
            "name": "",
            "description": "",
            "size": device.get("volume_size"),
            "volume_type": device.get("volume_type"),
        }
        volume = VOLUMES.make(owner, {**wanted, **({source: device["uuid"]} if source else {})})
        work.finish(db, volume)
        if volume["status"] != "available":
            raise Refusal(400, f"Volume {volume['id']} did not finish being created.")
        attachments.reserve(db, server, volume, device)
    for volume in attachments.volumes_of(db, server):
        attachments.attach_volume(db, volume, server["id"])
