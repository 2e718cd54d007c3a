"""Ports."""

import secrets
from typing import Any

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Field, fixed
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, acting_for
from . import addresses
from .collection import ADMIN_STATE, NAME, Resource, bad, forbidden, is_granted, many, touch
from .groups import GROUPS, default_group
from .networks import NETWORKS, QOS, check_policy

FIXED_IP = s.shape({"subnet_id": s.uuid, "ip_address": s.address})
ROUTER_INTERFACE, ROUTER_GATEWAY, FLOATING = (
    "network:router_interface",
    "network:router_gateway",
    "network:floatingip",
)
_VNIC_TYPES = (
    "normal",
    "direct",
    "macvtap",
    "baremetal",
    "direct-physical",
    "virtio-forwarder",
    "smart-nic",
    "vdpa",
)


def _mac(value: Any) -> Any:
    return s.text(pattern=r"[0-9a-fA-F]{2}([:-][0-9a-fA-F]{2}){5}")(value).lower().replace("-", ":")


def _address_or_cidr(value: Any) -> Any:
    s.cidr(value)
    return value


_PAIR = s.shape({"ip_address": _address_or_cidr, "mac_address": _mac}, ["ip_address"])
_OPTION = s.shape(
    {"opt_name": s.NAME, "opt_value": s.NOTE, "ip_version": s.integer(4, 6)}, ["opt_name", "opt_value"]
)


class Ports(Resource):
    kind, title = "port", "Port"
    fields = {
        "name": NAME,
        "network_id": fixed(s.uuid, REQUIRED),
        "admin_state_up": ADMIN_STATE,
        "mac_address": Field(_mac),
        "fixed_ips": Field(s.list_of(FIXED_IP)),
        "device_id": Field(s.TEXT, ""),
        "device_owner": Field(s.TEXT, ""),
        "security_groups": Field(lambda value: s.list_of(s.uuid)(value or [])),
        "port_security_enabled": Field(s.boolean),
        "allowed_address_pairs": many(_PAIR),
        "extra_dhcp_opts": many(_OPTION),
        "tags": fixed(s.list_of(s.TEXT)),  # accepted, and dropped
        "qos_policy_id": QOS,
        "dns_name": Field(s.TEXT),
        "binding:vnic_type": Field(s.one_of(*_VNIC_TYPES), "normal"),
        "binding:host_id": Field(lambda value: s.TEXT(value or ""), "", admin=True, private=True),
        "binding:profile": Field(lambda value: s.rule(dict)(value or {}), {}, admin=True, private=True),
        "binding:vif_type": Field(s.TEXT, "unbound", post=False, put=False, private=True),
        "binding:vif_details": Field(s.anything, {}, post=False, put=False, private=True),
    }
    computed = {"ip_allocation": "immediate", "status": "DOWN"}

    def derived(self, call: Call, doc: Doc) -> Doc:
        inherited = (call.db.get("network", doc["network_id"]) or {}).get("qos_policy_id")
        return {"qos_network_policy_id": inherited, **({"resource_request": None} if call.admin else {})}

    def visible(self, call: Call, doc: Doc) -> bool:
        return call.owns(doc) or call.owns(call.db.one("network", doc["network_id"]))

    def candidates(self, call: Call) -> list[int]:
        if call.admin or call.query.keys() & {
            "id",
            "device_id",
            "name",
            "description",
            "network_id",
            *self.owner_keys,
        }:
            return super().candidates(call)
        networks = [network["id"] for network in call.db.find("network", "_project", call.project)]
        return sorted({*super().candidates(call), *call.db.select("port", "network_id", networks)})

    def prepare(self, call: Call, doc: Doc) -> None:
        network = NETWORKS.need(call, doc["network_id"])
        self._allow(call, network, doc, "create")
        inner = doc["device_owner"].startswith("network:")
        doc.setdefault("port_security_enabled", network["port_security_enabled"] and not inner)
        if "security_groups" not in doc:
            secured = doc["port_security_enabled"] and not inner
            doc["security_groups"] = [default_group(call.db, doc["project_id"])["id"]] if secured else []
        while "mac_address" not in doc:
            mac = "fa:16:3e:" + secrets.token_bytes(3).hex(":")
            if not call.db.first("port", "mac_address", mac):
                doc["mac_address"] = mac
        self._check(call, doc, "PortSecurityAndIPRequiredForSecurityGroups")
        addresses.assign(call.db, doc, doc.get("fixed_ips"))

    def _allow(self, call: Call, network: Doc, given: Doc, action: str) -> None:
        if action == "update" and "mac_address" in given and not call.admin:
            raise forbidden("(rule:update_port and rule:update_port:mac_address)")
        if call.owns(network) or network.get("_made_up"):
            return
        if action == "create" and not (network["shared"] or is_granted(call, network, "shared")):
            raise forbidden("rule:create_port")
        owners_only: list[str] = [key for key in ("mac_address", "port_security_enabled") if key in given]
        owners_only += ["allowed_address_pairs"] * bool(given.get("allowed_address_pairs"))
        owners_only += [
            "fixed_ips:ip_address" for entry in given.get("fixed_ips", []) if "ip_address" in entry
        ]
        if owners_only:
            raise forbidden(f"(rule:{action}_port and rule:{action}_port:{owners_only[0]})")

    def _check(self, call: Call, doc: Doc, complaint: str) -> None:
        check_policy(call, doc)
        doc["security_groups"] = sorted({GROUPS.need(call, group)["id"] for group in doc["security_groups"]})
        if not doc["port_security_enabled"] and doc["security_groups"]:
            status = 409 if complaint == "PortSecurityPortHasSecurityGroup" else 400
            raise Refusal(
                status, "Port security must be enabled for a port to have security groups.", complaint
            )
        if not doc["port_security_enabled"] and doc["allowed_address_pairs"]:
            message = "Port Security must be enabled in order to have allowed address pairs on a port."
            raise Refusal(409, message, "AddressPairAndPortSecurityRequired")
        for other in call.db.find("port", "mac_address", doc["mac_address"]):
            if other["id"] != doc["id"] and other["network_id"] == doc["network_id"]:
                message = f"Unable to complete operation for network {doc['network_id']}. The mac address {doc['mac_address']} is in use."
                raise Refusal(409, message, "MacAddressInUse")
        for pair in doc["allowed_address_pairs"]:
            pair.setdefault("mac_address", doc["mac_address"])
        options = {
            (option["opt_name"], option.setdefault("ip_version", 4)): option
            for option in doc["extra_dhcp_opts"]
        }
        doc["extra_dhcp_opts"] = [option for option in options.values() if option["opt_value"] is not None]

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        self._allow(call, call.db.one("network", doc["network_id"]), given, "update")
        for key in ("mac_address", "binding:vnic_type"):
            if doc["binding:host_id"] and given.get(key, doc[key]) != doc[key]:
                raise Refusal(
                    409,
                    f"Unable to complete operation on port {doc['id']}, port is already bound.",
                    "PortBound",
                )
        wanted = given.pop("fixed_ips", None)
        doc.update(given, extra_dhcp_opts=doc["extra_dhcp_opts"] + given.get("extra_dhcp_opts", []))
        asked = "security_groups" in given
        self._check(
            call,
            doc,
            "PortSecurityAndIPRequiredForSecurityGroups" if asked else "PortSecurityPortHasSecurityGroup",
        )
        if wanted is not None:
            addresses.assign(call.db, doc, wanted)
            kept = {entry["ip_address"] for entry in doc["fixed_ips"]}
            for floating in call.db.find("floatingip", "port_id", doc["id"]):
                if (address := floating["fixed_ip_address"]) not in kept:
                    raise bad("port", f"Cannot update the fixed_ips, since {address} has a floating IP")
            forwards = call.db.find("port_forwarding", "_keys", doc["id"])
            call.db.remove(*(each for each in forwards if each["internal_ip_address"] not in kept))

    def release(self, call: Call, doc: Doc) -> None:
        db, owner = call.db, doc["device_owner"]
        holder = db.get("floatingip" if owner == FLOATING else "router", doc["device_id"])
        if holder and owner in (ROUTER_INTERFACE, ROUTER_GATEWAY, FLOATING):
            message = (
                f"Port {doc['id']} cannot be deleted directly via the port API: has device owner {owner}."
            )
            raise Refusal(409, message, "ServicePortInUse")
        if trunk := db.first("trunk", "_keys", doc["id"]):
            role = "TrunkParent" if trunk["port_id"] == doc["id"] else "SubPort"
            raise Refusal(
                409, f"Port {doc['id']} is currently in use by trunk {trunk['id']}.", f"PortInUseAs{role}"
            )
        db.remove(*db.find("port_forwarding", "_keys", doc["id"]))
        for floating in db.find("floatingip", "port_id", doc["id"]):
            touch(db, floating, port_id=None, fixed_ip_address=None, router_id=None, status="DOWN", _keys=[])


PORTS = Ports()


def service_port(db: Store, network: str, owner: str, device: str, wanted: list[Doc] | None) -> Doc:
    """A port for a gateway or a floating IP, which belongs to no project."""
    given = {"network_id": network, "device_owner": owner, "device_id": device}
    return PORTS.make(acting_for(db, ""), {**given, **({"fixed_ips": wanted} if wanted else {})}, _usage={})


def bind(db: Store, port: Doc, server: str = "", zone: str = "", host: str = "") -> None:
    """Plug a port into a server, or with no server, unplug it."""
    binding = {
        "host_id": host,
        "vif_type": "ovs" if host else "unbound",
        "vif_details": {"port_filter": True} if host else {},
    }
    port.pop("_follows", None)
    port.update({f"binding:{key}": value for key, value in binding.items()})
    if server:
        port["_follows"] = ["server", server]
    owner = f"compute:{zone}" if server else ""
    touch(db, port, device_id=server, device_owner=owner, status="ACTIVE" if host else "DOWN")
