"""What a monitor would find. It takes no time to find it."""

import base64
import re

from hotplate.sandbox.store import Doc, Store
from hotplate.services.nova.sandbox.states import status

# In a server's metadata or user data, or among the properties of its image.
_SILENT = re.compile(r"sandbox: ?(down|fail|hang)\b")


def operating_status(db: Store, member: Doc) -> str:
    monitor = db.first("healthmonitor", "_parent", member["_parent"])
    if not member["admin_state_up"]:
        return "OFFLINE"
    if not (monitor and monitor["admin_state_up"]):
        return "NO_MONITOR"
    if member["provisioning_status"] == "PENDING_CREATE":
        return "OFFLINE"
    if not all(_answers(db, server) for server in _servers_at(db, member)):
        return "ERROR"
    return "ONLINE" if member["weight"] else "DRAINING"


def _servers_at(db: Store, member: Doc) -> list[Doc]:
    subnet = member["subnet_id"] or db.one("loadbalancer", member["_balancer"])["vip_subnet_id"]
    ports = db.find("port", "_keys", subnet)
    own = (port for port in ports if any(ip["ip_address"] == member["address"] for ip in port["fixed_ips"]))
    return [server for port in own if (server := db.get("server", port["device_id"]))]


def _answers(db: Store, server: Doc) -> bool:
    image = db.get("image", server["image"]) or {}
    words = [f"sandbox: {doc.get('sandbox')}" for doc in (server["metadata"], image.get("_properties", {}))]
    user_data = base64.b64decode(server["user_data"] or "").decode(errors="replace")
    return status(server) == "ACTIVE" and not any(map(_SILENT.search, (*words, user_data)))
