"""The ports and volumes of a server."""

import re
import string

from hotplate.sandbox import schema as s
from hotplate.sandbox import work
from hotplate.sandbox.store import EVERYONE, Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, acting_for, long_stamp, new_id
from hotplate.services.cinder.sandbox.volumes import VOLUMES
from hotplate.services.neutron.sandbox import addresses
from hotplate.services.neutron.sandbox.networks import NETWORKS
from hotplate.services.neutron.sandbox.ports import PORTS, bind
from . import NOVA
from .common import TAG, since
from .states import need_server, ready, update

_FOR_PORTS = ("active", "paused", "stopped")
_FOR_VOLUMES = (*_FOR_PORTS, "resized", "shelved_offloaded")


def own_networks(call: Call) -> list[Doc]:
    """Those that Nova chooses from when none is named."""
    found = call.db.find("network", "_project", call.project, EVERYONE)
    networks = [doc for doc in found if doc["shared"] or doc["project_id"] == call.project]
    if len(networks) > 1:
        raise Refusal(409, "Multiple possible networks found, use a Network ID to be more specific.")
    return networks


def check_interface(call: Call, wanted: Doc, *, missing: int, taken: int) -> None:
    """`wanted` has a port, or a network's uuid and perhaps a fixed_ip. The statuses differ between calls."""
    db = call.db
    if wanted.get("port"):
        port = PORTS.referred(call, wanted["port"], missing)
        if port["device_id"]:
            raise Refusal(409, f"Port {port['id']} is still in use.")
        if not port["fixed_ips"] and not db.one("network", port["network_id"])["subnets"]:
            raise Refusal(400, f"Port {port['id']} requires a FixedIP in order to be used.")
        return
    network = NETWORKS.referred(call, wanted["uuid"], missing)
    if not network["subnets"]:
        raise Refusal(400, f"Network {network['id']} requires a subnet in order to boot instances on.")
    for subnet in db.find("subnet", "network_id", network["id"]) if wanted.get("fixed_ip") else ():
        if holder := addresses.holder(db, subnet, wanted["fixed_ip"]):
            raise Refusal(
                taken,
                f"Fixed IP address {wanted['fixed_ip']} is already in use on instance {holder['device_id']}.",
            )


def plug(db: Store, server: Doc, wanted: Doc, *, admin: bool) -> Doc:
    neutron = acting_for(db, server["_project"], admin=admin)
    if wanted.get("port"):
        port = PORTS.need(neutron, wanted["port"])
        if port["device_id"]:
            raise Refusal(409, f"Port {port['id']} is still in use.")
    else:
        given: Doc = {"network_id": wanted["uuid"]}
        if wanted.get("fixed_ip"):
            given["fixed_ips"] = [{"ip_address": wanted["fixed_ip"]}]
        if server["groups"] and NETWORKS.need(neutron, wanted["uuid"])["port_security_enabled"]:
            given["security_groups"] = server["groups"]
        port = PORTS.make(neutron, given, _made_by_nova=True)
    server["plugged"] = port["_order"] = server.get("plugged", 0) + 1
    port["_tag"] = wanted.get("tag")
    bind(db, port, server["id"], server["zone"], server["host"])
    return port


@work.step("unplug")
def unplug(db: Store, port: Doc) -> None:
    port.pop("_work", None)
    bind(db, port)
    if port.get("_made_by_nova") and not db.first("trunk", "_keys", port["id"]):
        PORTS.drop(acting_for(db, port["project_id"]), port)


def _interface_view(call: Call, port: Doc) -> Doc:
    view = {
        "net_id": port["network_id"],
        "port_id": port["id"],
        "mac_addr": port["mac_address"],
        "port_state": port["status"],
    }
    return {**view, "fixed_ips": port["fixed_ips"], **since(call, {"tag": (port.get("_tag"), 70)})}


def _ports(call: Call, server: Doc) -> list[Doc]:
    if call.method == "GET":
        work.look_at_busy(call.db, call.db.find("port", "device_id", server["id"]))
    return call.db.find("port", "device_id", server["id"])


@NOVA.on("GET", "/servers/{}/os-interface")
def list_interfaces(call: Call, server_id: str) -> Doc:
    return {
        "interfaceAttachments": [
            _interface_view(call, port) for port in _ports(call, need_server(call, server_id))
        ]
    }


@NOVA.on("POST", "/servers/{}/os-interface")
def attach_interface(call: Call, server_id: str) -> Doc:
    one_address = s.list_of(s.shape({"ip_address": s.address}, ["ip_address"]), 1)
    fields = {
        "net_id": s.uuid,
        "port_id": s.uuid,
        "fixed_ips": one_address,
        **since(call, {"tag": (TAG, 49)}),
    }
    given, server = s.body(call, "interfaceAttachment", fields), need_server(call, server_id)
    if "net_id" in given and "port_id" in given:
        raise Refusal(400, "Must not input both network_id and port_id")
    if given.get("fixed_ips") and "net_id" not in given:
        raise Refusal(400, "Must input network_id when request IP address")
    ready(call, server, "attach_interface", *_FOR_PORTS)
    wanted = {"port": given.get("port_id"), "uuid": given.get("net_id"), "tag": given.get("tag")}
    wanted["fixed_ip"] = next((entry["ip_address"] for entry in given.get("fixed_ips", [])), None)
    if not (wanted["port"] or wanted["uuid"]):
        wanted["uuid"] = next((network["id"] for network in own_networks(call)), None)
    check_interface(call, wanted, missing=404, taken=409)
    port = plug(call.db, server, wanted, admin=call.admin)
    update(call.db, server)
    return {"interfaceAttachment": _interface_view(call, port)}


@NOVA.on("GET DELETE", "/servers/{}/os-interface/{}")
def one_interface(call: Call, server_id: str, port_id: str) -> Reply:
    server = need_server(call, server_id)
    if not (port := next((port for port in _ports(call, server) if port["id"] == port_id), None)):
        if call.method == "DELETE" and call.db.get("port", port_id):
            return Reply(202)  # only the host would find that it is not attached
        raise Refusal(404, f"Port {port_id} is not attached")
    if call.method == "GET":
        return Reply(200, {"interfaceAttachment": _interface_view(call, port)})
    ready(call, server, "detach_interface", *_FOR_PORTS)
    work.begin(call.db, port, "unplug")
    update(call.db, server)
    return Reply(202)


def check_attachable(call: Call, volume_id: str, missing: int) -> Doc:
    volume = VOLUMES.referred(call, volume_id, missing)
    if volume["status"] != "available" and not (
        volume["multiattach"] and volume["status"] in ("in-use", "reserved")
    ):
        message = f"Volume {volume_id} status must be available or downloading to reserve, but the current status is {volume['status']}."
        raise Refusal(400, f"Invalid volume: {message}")
    return volume


def reserve(db: Store, server: Doc, volume: Doc, wanted: Doc) -> Doc:
    """`wanted` is a mapping or an attachment. Of the device that it asks for, only the letter is kept."""
    root, asked = wanted.get("boot_index") == 0, wanted.get("device")
    letters = [
        *string.ascii_lowercase,
        *(a + b for a in string.ascii_lowercase for b in string.ascii_lowercase),
    ]
    taken = {entry["device"] for entry in server["volumes"]}
    device = next(name for letter in letters[0 if root else 1 :] if (name := f"/dev/sd{letter}") not in taken)
    if asked and not root:
        device = "/dev/sd" + re.sub(r"^(/dev/)?x?[a-z]?d|\d+$", "", asked)
        if device in {*taken, "/dev/sda"}:
            raise Refusal(409, f"The supplied device path ({asked}) is in use.")
    delete, tag = wanted.get("delete_on_termination", False), wanted.get("tag")
    entry = {"id": volume["id"], "device": device, "delete": delete, "tag": tag, "attachment": new_id()}
    server["volumes"].append(entry)
    volume.update(status="reserved", _follows=["server", server["id"]])
    db.put(volume)
    db.put(server)
    return entry


@work.step("attach volume")
def attach_volume(db: Store, volume: Doc, server_id: str) -> None:
    server = db.one("server", server_id)
    entry = next(entry for entry in server["volumes"] if entry["id"] == volume["id"])
    attachment = {"id": volume["id"], "attachment_id": entry["attachment"], "volume_id": volume["id"]}
    attachment |= {
        "server_id": server_id,
        "host_name": server["host"],
        "device": entry["device"],
        "attached_at": long_stamp(),
    }
    volume.update(status="in-use", attachments=[*volume["attachments"], attachment], updated_at=long_stamp())
    db.put(volume)


@work.step("detach volume")
def detach_volume(db: Store, volume: Doc, server_id: str) -> None:
    work.finish(db, volume)
    server = db.one("server", server_id)
    server["volumes"] = [entry for entry in server["volumes"] if entry["id"] != volume["id"]]
    left = [entry for entry in volume["attachments"] if entry["server_id"] != server_id]
    volume.pop("_follows", None)
    volume.update(status="in-use" if left else "available", attachments=left, updated_at=long_stamp())
    db.put(volume)
    db.put(server)


def _volume_view(call: Call, server: Doc, entry: Doc) -> Doc:
    versioned = {
        "tag": (entry["tag"], 70),
        "delete_on_termination": (entry["delete"], 79),
        "id": (entry["id"], 0, 88),
    }
    if call.method == "GET":
        versioned |= {"attachment_id": (entry["attachment"], 89), "bdm_uuid": (entry["attachment"], 89)}
    else:
        versioned["id"] = (entry["id"], 0)
    return {
        "serverId": server["id"],
        "volumeId": entry["id"],
        "device": entry["device"],
        **since(call, versioned),
    }


def volumes_of(db: Store, server: Doc) -> list[Doc]:
    return db.find("volume", "id", *(entry["id"] for entry in server["volumes"]))


def _volumes(call: Call, server: Doc) -> list[Doc]:
    if call.method == "GET":
        work.look_at_busy(call.db, volumes_of(call.db, server))
    return list(server["volumes"])


@NOVA.on("GET", "/servers/{}/os-volume_attachments")
def list_volumes(call: Call, server_id: str) -> Doc:
    server = need_server(call, server_id)
    return {"volumeAttachments": [_volume_view(call, server, entry) for entry in _volumes(call, server)]}


@NOVA.on("POST", "/servers/{}/os-volume_attachments")
def attach(call: Call, server_id: str) -> Reply:
    fields = {"volumeId": s.uuid, "device": s.optional(s.text(pattern=r"/dev/x?[a-z]?d?[a-z]+[0-9]*"))}
    fields |= since(call, {"tag": (TAG, 49), "delete_on_termination": (s.boolean, 79)})
    given, server = s.body(call, "volumeAttachment", fields, ["volumeId"]), need_server(call, server_id)
    ready(call, server, "attach_volume", *_FOR_VOLUMES)
    if any(entry["id"] == given["volumeId"] for entry in server["volumes"]):
        raise Refusal(
            400, f"Invalid volume: volume {given['volumeId']} is already attached to instances: {server_id}"
        )
    volume = check_attachable(call, given["volumeId"], 404)
    work.finish(call.db, volume)
    entry = reserve(call.db, server, volume, given)
    work.begin(call.db, volume, "attach volume", server_id=server_id)
    return (
        Reply(202)
        if call.version >= 101
        else Reply(200, {"volumeAttachment": _volume_view(call, server, entry)})
    )


@NOVA.on("GET PUT DELETE", "/servers/{}/os-volume_attachments/{}")
def one_volume(call: Call, server_id: str, volume_id: str) -> Reply:
    db, server = call.db, need_server(call, server_id)
    if not (entry := next((entry for entry in _volumes(call, server) if entry["id"] == volume_id), None)):
        raise Refusal(404, f"Instance {server_id} is not attached to volume {volume_id}")
    if call.method == "GET":
        return Reply(200, {"volumeAttachment": _volume_view(call, server, entry)})
    if call.method == "PUT":
        fields = {"volumeId": s.one_of(volume_id), **since(call, {"delete_on_termination": (s.boolean, 85)})}
        entry["delete"] = s.body(call, "volumeAttachment", fields, ["volumeId"]).get(
            "delete_on_termination", entry["delete"]
        )
        db.put(server)
        return Reply(202)
    if entry["device"] == "/dev/sda":
        raise Refusal(400, "Cannot detach a root device volume")
    ready(call, server, "detach_volume", *_FOR_VOLUMES)
    if (volume := db.one("volume", volume_id))["status"] != "in-use":
        raise Refusal(
            400,
            "Invalid volume: Unable to detach volume. Volume status must be 'in-use' and attach_status must be 'attached' to detach.",
        )
    volume["status"] = "detaching"
    work.begin(db, volume, "detach volume", server_id=server_id)
    return Reply(202)
