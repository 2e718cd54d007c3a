"""Routers, with their gateways, interfaces and routes."""

import ipaddress

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import Field
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, acting_for
from . import NEUTRON, addresses
from .collection import ADMIN_STATE, NAME, Resource, bad, forbidden, many, refuse_if_needed, touch
from .networks import NETWORKS
from .ports import FIXED_IP, PORTS, ROUTER_GATEWAY, ROUTER_INTERFACE, service_port
from .subnets import ROUTE, SUBNETS

_GATEWAY = s.shape(
    {
        "network_id": s.uuid,
        "enable_snat": s.boolean,
        "external_fixed_ips": s.list_of(FIXED_IP),
        "qos_policy_id": s.NOTE,
    },
    ["network_id"],
)
_ROUTES = many(ROUTE).check
MOST_ROUTES = 30


def ports_of(db: Store, router: Doc, owner: str | None = None) -> list[Doc]:
    return [
        port for port in db.find("port", "device_id", router["id"]) if owner in (None, port["device_owner"])
    ]


def _subnets(db: Store, ports: list[Doc]) -> list[Doc]:
    return db.find("subnet", "id", *(entry["subnet_id"] for port in ports for entry in port["fixed_ips"]))


class Routers(Resource):
    kind, title = "router", "Router"
    fields = {
        "name": NAME,
        "admin_state_up": ADMIN_STATE,
        "external_gateway_info": Field(lambda value: _GATEWAY(value) if value else None, None),
        "routes": Field(_ROUTES, [], post=False),
        "availability_zone_hints": many(s.TEXT, put=False),
        "flavor_id": Field(s.one_of(None), None, put=False),
        "distributed": Field(s.boolean, admin=True, private=True),
        "ha": Field(s.boolean, admin=True, private=True),
    }
    computed = {"status": "ACTIVE", "availability_zones": []}

    def prepare(self, call: Call, doc: Doc) -> None:
        doc.update({"distributed": False, "ha": False} | doc)
        wanted, doc["external_gateway_info"] = doc["external_gateway_info"], None
        self._set_gateway(call, doc, wanted, "create")

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        if "external_gateway_info" in given:
            self._set_gateway(call, doc, given.pop("external_gateway_info"), "update")
        doc.update(given)
        if "routes" in given:
            check_routes(call.db, doc)

    def _set_gateway(self, call: Call, doc: Doc, wanted: Doc | None, action: str) -> None:
        db = call.db
        old = next(iter(ports_of(db, doc, ROUTER_GATEWAY)), None)
        for key in ("enable_snat", "external_fixed_ips"):
            if wanted and key in wanted and not call.admin:
                raise forbidden(
                    f"(rule:{action}_router and rule:{action}_router:external_gateway_info:{key})"
                )
        if wanted and not NETWORKS.is_external(call, NETWORKS.need(call, wanted["network_id"])):
            raise bad("router", f"Network {wanted['network_id']} is not an external network")
        if old and old["network_id"] != (wanted or {}).get("network_id"):
            if db.first("floatingip", "router_id", doc["id"]):
                raise Refusal(
                    409,
                    f"Gateway cannot be updated for router {doc['id']}, since a gateway to external network"
                    f" {old['network_id']} is required by one or more floating IPs.",
                    "RouterExternalGatewayInUseByFloatingIp",
                )
            refuse_if_needed(db, f"gateway of {doc['id']}", "RouterInUse")
            db.remove(old)
            old = None
        doc["external_gateway_info"] = None
        if wanted:
            asked = wanted.get("external_fixed_ips")
            if old and asked:
                addresses.assign(db, old, asked)
                touch(db, old)
            port = old or service_port(db, wanted["network_id"], ROUTER_GATEWAY, doc["id"], asked)
            doc["external_gateway_info"] = {
                "network_id": port["network_id"],
                "external_fixed_ips": port["fixed_ips"],
                "enable_snat": wanted.get("enable_snat", True),
            }

    def release(self, call: Call, doc: Doc) -> None:
        if interfaces := ports_of(call.db, doc, ROUTER_INTERFACE):
            ids = ", ".join(port["id"] for port in interfaces)
            raise Refusal(409, f"Router {doc['id']} still has ports: {ids}", "RouterInUse")
        self._set_gateway(call, doc, None, "delete")


ROUTERS = Routers()


def check_routes(db: Store, router: Doc) -> None:
    if len(router["routes"]) > MOST_ROUTES:
        message = f"Unable to complete operation for {router['id']}. The number of routes exceeds the maximum {MOST_ROUTES}."
        raise Refusal(400, message, "RoutesExhausted")
    ports = ports_of(db, router)
    own = {entry["ip_address"] for port in ports for entry in port["fixed_ips"]}
    for route in router["routes"]:
        connected = addresses.subnet_for(_subnets(db, ports), route["nexthop"]) or router.get("_made_up")
        if not connected or route["nexthop"] in own:
            reason = "used by router" if connected else "not connected with router"
            raise Refusal(
                400,
                f"Invalid format for routes: {router['routes']}, the nexthop is {reason}",
                "InvalidRoutes",
            )


@NEUTRON.on("PUT", "/routers/{}/add_extraroutes")
@NEUTRON.on("PUT", "/routers/{}/remove_extraroutes")
def change_routes(call: Call, router_id: str) -> Doc:
    router = ROUTERS.own(call, router_id)
    routes = s.argument(call, "router", "routes", _ROUTES)
    others = [route for route in router["routes"] if route not in routes]
    touch(call.db, router, routes=others + (routes if call.path.endswith("add_extraroutes") else []))
    check_routes(call.db, router)
    return {"router": ROUTERS.view(call, router)}


def _interface(call: Call) -> Doc:
    given: Doc = s.checked(
        "body", call.json(), s.shape({"subnet_id": s.uuid, "port_id": s.uuid}, others=True)
    )
    if not given.keys() & {"subnet_id", "port_id"}:
        raise bad("router", "Either subnet_id or port_id must be specified")
    return given


def _described(router: Doc, port: Doc) -> Doc:
    subnets = [entry["subnet_id"] for entry in port["fixed_ips"]]
    place = {"network_id": port["network_id"], "subnet_id": subnets[0], "subnet_ids": subnets}
    return {"id": router["id"], "project_id": port["project_id"], "port_id": port["id"], **place}


def _check_joinable(db: Store, router: Doc, subnet: Doc) -> None:
    for other in _subnets(db, ports_of(db, router)):
        if other["id"] == subnet["id"]:
            raise bad("router", f"Router already has a port on subnet {subnet['id']}")
        if ipaddress.ip_network(other["cidr"]).overlaps(ipaddress.ip_network(subnet["cidr"])):
            raise bad(
                "router",
                f"Cidr {subnet['cidr']} of subnet {subnet['id']} overlaps with cidr {other['cidr']} of subnet {other['id']}",
            )


def _readdress(db: Store, port: Doc, wanted: list[Doc]) -> None:
    addresses.assign(db, port, wanted)
    touch(db, port, _parent=[entry["subnet_id"] for entry in wanted])


def join_subnet(db: Store, router: Doc, subnet: Doc) -> Doc:
    if not subnet["gateway_ip"]:
        raise bad("router", "Subnet for router interface must have a gateway IP")
    _check_joinable(db, router, subnet)
    wanted = [{"subnet_id": subnet["id"], "ip_address": subnet["gateway_ip"]}]
    for port in ports_of(db, router, ROUTER_INTERFACE) if subnet["ip_version"] == 6 else ():
        if port["network_id"] == subnet["network_id"] and ":" in port["fixed_ips"][0]["ip_address"]:
            _readdress(db, port, [*port["fixed_ips"], *wanted])  # a network's IPv6 subnets share a port
            return port
    given = {"network_id": subnet["network_id"], "fixed_ips": wanted, "device_id": router["id"]}
    return PORTS.make(
        acting_for(db, router["project_id"]),
        {**given, "device_owner": ROUTER_INTERFACE},
        _parent=subnet["id"],
    )


@NEUTRON.on("PUT", "/routers/{}/add_router_interface")
def add_interface(call: Call, router_id: str) -> Doc:
    db, router, given = call.db, ROUTERS.own(call, router_id), _interface(call)
    if "subnet_id" in given and "port_id" in given:
        raise bad("router", "Cannot specify both subnet-id and port-id")
    if "subnet_id" in given:
        subnet = SUBNETS.need(call, given["subnet_id"])
        if not call.owns(subnet) and not subnet.get("_made_up"):
            raise bad(
                "router",
                f"Cannot add interface to router because subnet {subnet['id']} is not owned by project making the request",
            )
        port = join_subnet(db, router, subnet)
    else:
        port = PORTS.own(call, given["port_id"])
        if port["device_id"]:
            message = f"Unable to complete operation on port {port['id']} for network {port['network_id']}. Port already has an attached device {port['device_id']}."
            raise Refusal(409, message, "PortInUse")
        if not port["fixed_ips"]:
            raise bad("router", "Router port must have at least one fixed IP")
        for subnet in _subnets(db, [port]):
            _check_joinable(db, router, subnet)
        joined = [entry["subnet_id"] for entry in port["fixed_ips"]]
        touch(db, port, device_id=router_id, device_owner=ROUTER_INTERFACE, _parent=joined)
    touch(db, router)
    return _described(router, port)


@NEUTRON.on("PUT", "/routers/{}/remove_router_interface")
def remove_interface(call: Call, router_id: str) -> Doc:
    db, router, given = call.db, ROUTERS.own(call, router_id), _interface(call)
    ports = ports_of(db, router, ROUTER_INTERFACE)
    if "port_id" in given:
        port = next((port for port in ports if port["id"] == given["port_id"]), None)
        lack, name = f"an interface with id {given['port_id']}", "RouterInterfaceNotFound"
    else:
        subnet_id = SUBNETS.need(call, given["subnet_id"])["id"]
        port = next((port for port in ports if subnet_id in port["_keys"]), None)
        lack, name = f"an interface on subnet {subnet_id}", "RouterInterfaceNotFoundForSubnet"
    if not port:
        raise Refusal(404, f"Router {router_id} does not have {lack}", name)
    staying = [ip for ip in port["fixed_ips"] if ip["subnet_id"] != given.get("subnet_id", ip["subnet_id"])]
    for subnet in _subnets(db, [{"fixed_ips": [ip for ip in port["fixed_ips"] if ip not in staying]}]):
        needed = f"Router interface for subnet {subnet['id']} on router {router_id} cannot be deleted, as it is required by one or more"
        if db.first("floatingip", "_keys", f"{router_id} {subnet['id']}"):
            raise Refusal(409, f"{needed} floating IPs.", "RouterInterfaceInUseByFloatingIP")
        refuse_if_needed(db, f"{router_id} {subnet['id']}", "RouterInterfaceInUse")
        if any(addresses.contains(subnet, route["nexthop"]) for route in router["routes"]):
            raise Refusal(409, f"{needed} routes.", "RouterInterfaceInUseByRoute")
    if staying:
        _readdress(db, port, staying)
    else:
        db.remove(port)
    touch(db, router)
    return _described(router, port)
