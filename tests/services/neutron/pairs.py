"""What Neutron's extensions add around a router. Networks, ports and the like are in the area `addresses`."""

from tests.services.neutron.helpers import own
from tests.support.leftovers import is_stock_firewall
from tests.support.world import ref

PATHS = """address-scopes address-groups fwaas/firewall_rules fwaas/firewall_policies fwaas/firewall_groups
    vpn/vpnservices vpn/ikepolicies vpn/ipsecpolicies vpn/endpoint-groups vpn/ipsec-site-connections"""


def draw(g, d):
    router = d.add("router", "Neutron::Router", external_gateway_info={"network": "public"})
    prefixes = {}
    for side in "ab"[: g("sides", 1, 2)]:
        prefixes[side] = g(f"{side}.range", *{"a": ("10.1", "10.1", "10.2"), "b": ("10.3",)}[side])
        net = d.add(f"net_{side}", "Neutron::Net")
        subnet = d.add(f"subnet_{side}", "Neutron::Subnet", network=net, cidr=f"{prefixes[side]}.0.0/16")
        d.add(f"interface_{side}", "Neutron::RouterInterface", router=router, subnet=subnet)
    _routes(g, d, prefixes["a"])
    _forwards(g, d, prefixes["a"])
    _addresses(g, d)
    if g("firewall", True, True, False):
        _firewall(g, d)
    if g("vpn", True, True, False):
        _vpn(g, d, list(prefixes))


def _routes(g, d, prefix):
    sets = {name: [] for name in ("set1", "set2")[: g("sets", 2, 1, 0)]}
    for number in (1, 2, 3):
        route = {
            "destination": f"192.0.{number}.0/24",
            "nexthop": f"{prefix}.0.{g(f'route{number}.hop', 7, 8)}",
        }
        end = g(f"route{number}", *sets, "alone", None)
        if end == "alone":
            d.add(f"route{number}", "Neutron::ExtraRoute", router_id=ref("router"), **route)
        elif end:
            sets[end].append(route)
    for name, routes in sets.items():
        d.add(name, "Neutron::ExtraRouteSet", router=ref("router"), routes=routes)


def _forwards(g, d, prefix):
    inside = {"internal_ip_address": f"{prefix}.200.{g('host', 11, 11, 12)}"}
    port = d.add(
        "port",
        "Neutron::Port",
        network=ref("net_a"),
        fixed_ips=[{"ip_address": inside["internal_ip_address"]}],
    )
    d.leans_on["port"] = ["subnet_a"]
    way = g("address", "forwards", "forwards", "itself", "association", None)
    bound = {"port_id": port} if way == "itself" else {}
    address = d.add("address", "Neutron::FloatingIP", floating_network="public", **bound)
    if way == "association":
        d.add("link", "Neutron::FloatingIPAssociation", floatingip_id=address, port_id=port)
    names = ("forward1", "forward2")[: g("forwards", 2, 1)] if way == "forwards" else ()
    numbers = g.distinct("inner", names, 22, 23, None)
    for name, outer in g.distinct("outer", names, 80, 81, 82).items():
        ends = {"external_port": outer, "internal_port": port, **inside}
        ends |= {"internal_port_number": numbers[name]} if numbers[name] else {}
        protocol = g(f"{name}.protocol", "tcp", "tcp", "udp")
        d.add(name, "Neutron::FloatingIPPortForward", floating_ip=address, protocol=protocol, **ends)
        d.leans_on[name] = ["interface_a"]


def _addresses(g, d):
    scope = {}
    if g("scope", True, False):
        scope["address_scope"] = d.add("scope", "Neutron::AddressScope", **g.maybe("scope", name=["campus"]))
    d.add("pool", "Neutron::SubnetPool", prefixes=["10.64.0.0/16"], **scope)
    rule, end = {"protocol": "tcp"}, g("offices.rule", "inline", "separate", None)
    if end:
        listed = g.maybe("offices", addresses=[["192.0.2.0/24"], ["192.0.2.0/24", "10.9.0.0/16"]])
        d.resources["offices"] = own("Neutron::AddressGroup", **listed)
        rule["remote_address_group"] = ref("offices")
    guard = d.add("guard", "Neutron::SecurityGroup", **({"rules": [rule]} if end == "inline" else {}))
    if end == "separate":
        d.add("rule", "Neutron::SecurityGroupRule", security_group=guard, **rule)


def _firewall(g, d):
    rules = []
    for name in g("rules", ("web", "rest"), ("rest", "web"), ("web",), ()):
        traffic = g(
            f"{name}.traffic", {}, {"protocol": "tcp", "destination_port": "80:90"}, {"protocol": "icmp"}
        )
        more = g.maybe(name, action=["allow"], source_ip_address=["192.0.2.0/24"])
        rules.append(d.add(name, "Neutron::FirewallRule", **traffic, **more))
    policy = d.add(
        g("policy.address", "policy", "renamed_policy"),
        "Neutron::FirewallPolicy",
        firewall_rules=rules,
        **g.maybe("policy", audited=[True]),
    )
    scope = g.maybe("wall", routers=[[ref("router")], []], admin_state_up=[False])
    d.add(g("wall.address", "wall", "renamed_wall"), "Neutron::Firewall", firewall_policy_id=policy, **scope)


def _vpn(g, d, sides):
    ike = d.add("ike", "Neutron::IKEPolicy", **g.maybe("ike", pfs=["group14"]))
    ipsec = d.add("ipsec", "Neutron::IPsecPolicy", **g.maybe("ipsec", lifetime=[{"value": 600}]))
    peers = g("peers", ["192.0.2.0/24"], ["192.0.2.0/24", "10.9.0.0/16"])
    if g("vpn.way", "subnet", "groups") == "subnet":
        service, ends = {"subnet": ref(f"subnet_{g('vpn.side', *sides)}")}, {"peer_cidrs": peers}
    else:
        d.resources["here"] = own(
            "Neutron::VPNEndpointGroup", subnets=[ref(f"subnet_{side}") for side in sides]
        )
        d.resources["there"] = own("Neutron::VPNEndpointGroup", cidrs=peers)
        service, ends = {}, {"local_ep_group_id": ref("here"), "peer_ep_group_id": ref("there")}
    vpn = d.add(
        "vpn", "Neutron::VPNService", router=ref("router"), **service, **g.maybe("vpn", description=["out"])
    )
    if g("tunnel", True, True, False):
        ends |= g.maybe("tunnel", mtu=[1400], dpd=[{"actions": "clear"}], local_id=["us"])
        ends |= {"peer_address": g("peer", "192.0.2.1", "192.0.2.2"), "peer_id": "them", "psk": "open sesame"}
        d.add(
            "tunnel",
            "Neutron::IPsecSiteConnection",
            vpnservice_id=vpn,
            ikepolicy_id=ike,
            ipsecpolicy_id=ipsec,
            **ends,
        )


def draw_as_admin(g, d):
    if g("label", False, True):
        label = d.add("label", "Neutron::MeteringLabel", **g.maybe("label", description=["billed"]))
        if prefix := g("metered", "192.0.2.0/24", "192.0.2.0/25", None):
            d.add("metered", "Neutron::MeteringRule", metering_label_id=label, remote_ip_prefix=prefix)
    if g("segment", False, True):
        net = d.add("routed", "Neutron::Net")
        more = g.maybe("segment", description=["rack"])
        d.add("segment", "Neutron::Segment", network=net, network_type="vxlan", name="{unique}-rack", **more)


def objects(api):
    found = {path: api.list("network", path, project_id=api.project_id) for path in PATHS.split()}
    # A service stays ACTIVE once it has had a connection.
    found["vpn/vpnservices"] = [body | {"status": None} for body in found["vpn/vpnservices"]]
    return {path: [body for body in bodies if not is_stock_firewall(body)] for path, bodies in found.items()}


def objects_of_admin(api, unique):
    labels = api.list("network", "metering/metering-labels", project_id=api.project_id)
    for label in labels:
        label["rules"] = api.list("network", "metering/metering-label-rules", metering_label_id=label["id"])
    segments = api.list("network", "segments", name=f"{unique}-rack")
    return {"labels": labels, "segments": [body | {"segmentation_id": None} for body in segments]}
