"""The stand-in for Zun. Its containers have ports and volumes, and run nothing."""

import re

from hotplate.sandbox import paging, quotas, work
from hotplate.sandbox import schema as s
from hotplate.sandbox.api import Api, announce
from hotplate.sandbox.collection import REQUIRED, Collection, Field, fixed
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import (
    Call,
    Refusal,
    Reply,
    acting_for,
    admin_only,
    listed_fault,
    long_stamp,
    new_id,
)
from hotplate.services.cinder.sandbox.volumes import VOLUMES
from hotplate.services.neutron.sandbox.groups import GROUPS
from hotplate.services.neutron.sandbox.networks import NETWORKS
from hotplate.services.neutron.sandbox.ports import PORTS

ZUN = Api(
    "application-container",
    "zun",
    "/container/v1",
    "/container/v1",
    listed_fault,
    announce("/container/v1", "v1", max_version="1.40", min_version="1.1"),
    microversions=("container", 1, 1, 40),
    quotas={"app_containers": 1000},
)
_NET = s.shape({"network": s.NAME, "port": s.NAME, "v4-fixed-ip": s.address, "v6-fixed-ip": s.address})
_MOUNT = s.shape({"destination": s.NAME, "source": s.NAME, "size": s.integer(1)}, ["destination"])
_POLICY = {"Name": s.one_of("no", "always", "on-failure", "unless-stopped"), "MaximumRetryCount": s.TEXT}
_TEXTS = s.map_of(s.TEXT, s.text(2**20))


def _requested(call: Call, wanted: Doc) -> Doc:
    if "port" not in wanted:
        address = next((wanted[key] for key in wanted if key.endswith(("-ip", "_ip"))), None)
        return {"network": NETWORKS.need(call, wanted.get("network"))["id"], "address": address}
    if (port := PORTS.need(call, wanted["port"]))["device_id"]:
        raise Refusal(400, f"Port {port['id']} is still in use.")
    return {"network": port["network_id"], "port": port["id"]}


def _plug(db: Store, doc: Doc, wanted: Doc) -> None:
    if "port" in wanted:
        port = PORTS.need(acting_for(db, doc["_project"]), wanted["port"])
    else:
        given = {"network_id": wanted["network"]}
        given |= {"fixed_ips": [{"ip_address": wanted["address"]}]} if wanted["address"] else {}
        given |= {"security_groups": doc["security_groups"]} if doc["security_groups"] else {}
        port = PORTS.make(acting_for(db, doc["_project"]), given)
    db.put({**port, "device_id": doc["id"], "device_owner": "compute:kuryr", "status": "ACTIVE"})
    doc["addresses"][wanted["network"]] = [
        {"addr": entry["ip_address"], "version": 6 if ":" in entry["ip_address"] else 4, "port": port["id"]}
        | {"subnet_id": entry["subnet_id"], "preserve_on_delete": "port" in wanted}
        for entry in port["fixed_ips"]
    ]


def _unplug(db: Store, doc: Doc, network: str) -> None:
    is_lent = any(entry["preserve_on_delete"] for entry in doc["addresses"].pop(network))
    for port in db.find("port", "device_id", doc["id"]):
        if port["network_id"] == network and is_lent:
            db.put({**port, "device_id": "", "device_owner": "", "status": "DOWN"})
        elif port["network_id"] == network:
            PORTS.drop(acting_for(db, doc["_project"]), port)


def _mount(call: Call, doc: Doc, mount: Doc) -> None:
    volume = (
        VOLUMES.need(call, mount["source"])
        if "source" in mount
        else VOLUMES.make(call, {"size": mount["size"]})
    )
    work.finish(call.db, volume)
    volume = call.db.one("volume", volume["id"])
    if volume["attachments"] and not volume["multiattach"]:
        raise Refusal(400, f"Volume {volume['id']} is still in use.")
    attachment = {
        "id": volume["id"],
        "attachment_id": new_id(),
        "volume_id": volume["id"],
        "server_id": doc["id"],
    }
    attachment |= {"host_name": "controller", "device": "/dev/sdb", "attached_at": long_stamp()}
    call.db.put({**volume, "status": "in-use", "attachments": [*volume["attachments"], attachment]})
    mount["volume"] = volume["id"]


class Containers(Collection):
    api, path, title, quota, update_method = ZUN, "containers", "Container", "app_containers", "PATCH"
    owner_keys, times, null_is_default = ("project_id",), ("created_at", "updated_at"), True
    filters, pages = ("name", "image", "status"), paging.Style(links="top")
    fields = {
        "name": Field(s.text(255, 2, "[a-zA-Z0-9][a-zA-Z0-9_.-]+"), "unnamed"),
        "image": fixed(s.text(255, 2), REQUIRED),
        "cpu": Field(float, 1.0),
        "memory": Field(lambda value: str(s.integer(4)(value)), "512"),
        "command": fixed(s.list_of(s.text(2**20)), []),
        **dict.fromkeys(("environment", "labels"), fixed(_TEXTS, {})),
        **dict.fromkeys(("workdir", "hostname"), fixed(s.NAME, None)),
        "entrypoint": fixed(s.list_of(s.TEXT), []),
        **dict.fromkeys(("interactive", "tty", "auto_heal"), fixed(s.boolean, False)),
        "image_pull_policy": Field(s.NAME, None, put=False, admin=True, private=True),
        "image_driver": fixed(s.one_of("docker", "glance"), "docker"),
        "restart_policy": fixed(s.shape(_POLICY, ["Name"]), None),
        "security_groups": fixed(s.list_of(s.NAME), []),
        "hints": Field(s.anything, None, put=False, hidden=True),
        "nets": Field(s.list_of(_NET), [], put=False, hidden=True),
        "mounts": Field(s.list_of(_MOUNT), [], put=False, hidden=True),
    }
    computed = {"status_reason": None, "task_state": None, "addresses": {}, "ports": [], "_actions": []}
    statuses = {"create": 202}
    pending = {"create": {"status": "Creating"}, "delete": {"status": "Deleting"}}

    def lists_everyone(self, call: Call) -> bool:
        return False

    def filtered_by(self, call: Call) -> dict[str, list[str]]:
        if unknown := call.query.keys() - {*(self.filters or ()), "limit", "marker"}:
            raise Refusal(400, f"Unknown parameters: {', '.join(sorted(unknown))}")
        return super().filtered_by(call)

    def prepare(self, call: Call, doc: Doc) -> None:
        doc["security_groups"] = [GROUPS.referred(call, group)["id"] for group in doc["security_groups"]]
        if not doc["nets"]:
            networks = call.db.find("network", "_project", call.project)
            networks = networks or [network for network in call.db.find("network") if network["shared"]]
            if not networks:
                raise Refusal(409, "There is no neutron network available")
            doc["nets"] = [{"network": networks[0]["id"]}]
        doc.update(nets=[_requested(call, wanted) for wanted in doc["nets"]], _runs=call.flag("run"))
        doc.update(user_id=call.caller.user, hostname=doc["hostname"] or doc["id"][-12:])
        for mount in doc["mounts"]:
            _mount(call, doc, mount)

    def finish(self, db: Store, doc: Doc) -> None:
        if re.search(r"[A-Z\s!]", doc["image"].rpartition("/")[2].partition(":")[0]):  # it cannot be parsed
            failed = {"action": "create", "finish_time": long_stamp(), "message": "Error"}
            doc.update(status="Creating", _actions=[failed])
            return
        fault = work.planned_failure(db, "container", doc["name"])
        try:
            for wanted in () if fault else doc["nets"]:
                _plug(db, doc, wanted)
        except Refusal as refusal:
            fault = refusal.message
        doc.update(status="Error" if fault else "Running" if doc["_runs"] else "Created", status_reason=fault)

    def release(self, call: Call, doc: Doc) -> None:
        if call.flag("force"):
            admin_only(call, "container:delete_force")
        elif doc["status"] in ("Creating", "Deleting") or (
            doc["status"] == "Running" and not call.flag("stop")
        ):
            raise Refusal(409, f"Cannot delete container {doc['id']} in {doc['status']} state")

    def remove(self, db: Store, doc: Doc) -> None:
        for network in list(doc["addresses"]):
            _unplug(db, doc, network)
        for mount in doc["mounts"]:
            if (volume := db.get("volume", mount["volume"])) and "size" in mount:
                db.remove(volume)
            elif volume:
                left = [entry for entry in volume["attachments"] if entry["server_id"] != doc["id"]]
                db.put({**volume, "status": "in-use" if left else "available", "attachments": left})
        super().remove(db, doc)

    def view(self, call: Call, doc: Doc) -> Doc:
        shown = super().view(call, doc)
        return {"uuid": shown.pop("id"), **shown}


CONTAINERS = Containers()


def _done(call: Call, doc: Doc, action: str, message: str | None = None) -> Reply:
    doc["_actions"].append({"action": action, "finish_time": long_stamp(), "message": message})
    CONTAINERS.touch(call.db, doc)
    return Reply(202)


@ZUN.on("GET", "containers/{}/container_actions")
def actions(call: Call, container_id: str) -> Doc:
    return {"containerActions": CONTAINERS.need(call, container_id)["_actions"][::-1]}


@ZUN.on("POST", "containers/{}/network_attach")
def attach(call: Call, container_id: str) -> Reply:
    doc, wanted = (
        CONTAINERS.own(call, container_id),
        _requested(call, {key: call.arg(key) for key in call.query}),
    )
    if wanted["network"] in doc["addresses"]:
        raise Refusal(
            400, f"Network '{wanted['network']}' is already connected to container '{container_id}'."
        )
    try:
        _plug(call.db, doc, wanted)
    except Refusal:
        return _done(call, doc, "network_attach", "Error")
    return _done(call, doc, "network_attach")


@ZUN.on("POST", "containers/{}/network_detach")
def detach(call: Call, container_id: str) -> Reply:
    doc, network = CONTAINERS.own(call, container_id), call.arg("network")
    if network not in doc["addresses"]:
        raise Refusal(400, f"Network '{network}' is not attached to container '{container_id}'.")
    _unplug(call.db, doc, network)
    return _done(call, doc, "network_detach")


@ZUN.on("GET", "quotas/{}")
def quota(call: Call, project: str) -> Doc:
    most, used = (
        quotas.limit(call.db, project, "app_containers"),
        call.db.used(project).get("app_containers", 0),
    )
    return {"containers": {"limit": most, "in_use": used}, "memory": {"limit": -1, "in_use": 0}}
