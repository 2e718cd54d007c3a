from tests.support.world import ref, resource

NET = {"net": resource("Neutron::Net")}
SUBNET = {**NET, "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.1.0.0/24")}
ROUTER = {"router": resource("Neutron::Router", external_gateway_info={"network": "public"})}
ROUTED = {
    **SUBNET,
    **ROUTER,
    "interface": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
}


def port(**properties):
    return resource("Neutron::Port", **{"network": ref("net"), **properties})


def edit(kind, **changes):
    """A `tamper` for a Neutron object."""
    return lambda probe: probe.api.put("network", f"{kind.replace('_', '-')}s/{probe.id}", {kind: changes})


def make(api, kind, **body):
    return api.post("network", f"{kind.replace('_', '-')}s", {kind: body})[kind]


def addresses(body):
    return sorted(entry["ip_address"] for entry in body["fixed_ips"])


def associated(probe):
    """A `fetch` for either kind of association."""
    body = probe.api.one("network", f"floatingips/{probe.id}")
    return body if body and body["port_id"] else None


def server(**network):
    return resource("Nova::Server", image="cirros", flavor="m1.tiny", networks=[network])


def balanced(prefix="Octavia"):
    """A balancer, a listener and a pool, on the subnet of SUBNET."""
    return {
        "balancer": resource(f"{prefix}::LoadBalancer", vip_subnet=ref("subnet")),
        "listener": resource(
            f"{prefix}::Listener", loadbalancer=ref("balancer"), protocol="HTTP", protocol_port=80
        ),
        "pool": resource(
            f"{prefix}::Pool", listener=ref("listener"), protocol="HTTP", lb_algorithm="ROUND_ROBIN"
        ),
    }


def own(kind, **properties):
    """A type that Heat lacks."""
    return {"type": f"Hotplate::{kind}", "properties": properties}


def put(path, kind, **changes):
    """A `tamper` for an object whose path does not follow from its kind."""
    return lambda probe: probe.api.put("network", f"{path}/{probe.id}", {kind: changes})


VPN_POLICIES = {"ike": resource("Neutron::IKEPolicy"), "ipsec": resource("Neutron::IPsecPolicy")}
TUNNEL = {
    "vpnservice_id": ref("vpn"),
    "ikepolicy_id": ref("ike"),
    "ipsecpolicy_id": ref("ipsec"),
    "peer_address": "192.0.2.1",
    "peer_id": "192.0.2.1",
    "psk": "open sesame",
}
