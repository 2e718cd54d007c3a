"""Requests to Neutron, each with the status that a real cloud gives."""

from tests.sandbox.talk import NOTHING


def maker(say):
    def make(status, kind, ignore=(), **fields):
        return say(status, f"POST {kind.replace('_', '-')}s", {kind: fields}, ignore=ignore).get("id")

    return make


def subnets(talk):
    say, admin = talk.to("network"), talk.to("network", admin=True)
    make = maker(say)
    for status, wrong in (
        (400, {"tags": []}),
        (400, {"colour": 1}),
        (403, {"shared": True}),
        (400, {"mtu": 9000}),
        (400, {"name": None}),
    ):
        make(status, "network", **wrong)
    say(400, "POST networks", {"networks": [{"name": "a"}, {"name": 1}]})
    say(200, f"GET networks?project_id={talk.project}")
    net = make(201, "network", name="n", description="d")
    admin(200, f"GET networks/{net}")
    say(400, "GET networks?colour=red")
    say(200, f"PUT networks/{net}/tags", {"tags": ["a", "b"]})
    say(200, "GET networks?tags=a,b&fields=name&fields=tags")
    say(404, f"DELETE networks/{net}/tags/c")
    say(400, f"PUT networks/{net}", {"network": {"status": "DOWN"}})
    say(412, f"PUT networks/{net}", {"network": {"name": "m"}}, headers={"If-Match": "revision_number=99"})
    on = {"network_id": net, "ip_version": 4}
    for status, wrong in (
        (400, {}),
        (400, {"cidr": "10.0.0.0"}),
        (400, {"cidr": "fd00::/64"}),
        (400, {"cidr": "10.0.0.0/31"}),
        (400, {"cidr": "10.0.0.0/24", "gateway_ip": "10.0.0.255"}),
        (400, {"cidr": "10.0.0.0/24", "gateway_ip": ""}),
        (400, {"cidr": "10.0.0.0/24", "ipv6_ra_mode": "slaac"}),
        (400, {"cidr": "10.0.0.0/24", "dns_nameservers": ["1.1.1.1", "1.1.1.1"]}),
        (400, {"cidr": "10.0.0.0/24", "allocation_pools": [{"start": "10.0.1.2", "end": "10.0.1.9"}]}),
        (400, {"cidr": "10.0.0.0/24", "allocation_pools": [{"start": "10.0.0.9", "end": "10.0.0.2"}]}),
        (409, {"cidr": "10.0.0.0/24", "allocation_pools": [{"start": "10.0.0.1", "end": "10.0.0.9"}]}),
        (404, {"cidr": "10.0.0.0/24", "network_id": NOTHING}),
    ):
        make(status, "subnet", **{**on, **wrong})
    subnet = make(201, "subnet", **on, cidr="10.0.0.5/24", gateway_ip="10.0.0.100")
    make(400, "subnet", **on, cidr="10.0.0.0/16")
    make(201, "subnet", **on, cidr="10.0.1.0/24", gateway_ip=None)
    make(201, "subnet", **on, cidr="10.0.2.0/24", gateway_ip="10.9.9.9")
    make(201, "subnet", network_id=net, ip_version=6, cidr="FD00:0::/64", ipv6_address_mode="slaac")
    say(400, f"PUT subnets/{subnet}", {"subnet": {"cidr": "10.0.0.0/25"}})
    say(409, f"PUT subnets/{subnet}", {"subnet": {"gateway_ip": "10.0.0.7"}})
    say(200, f"PUT subnets/{subnet}", {"subnet": {"dns_nameservers": ["1.1.1.1"]}})
    pool = make(201, "subnetpool", name="p", prefixes=["10.8.0.0/24", "10.8.1.0/24"], default_prefixlen=24)
    say(400, f"PUT subnetpools/{pool}", {"subnetpool": {"prefixes": ["10.8.0.0/24"]}})
    make(400, "subnet", **on, subnetpool_id=pool)
    say(204, f"DELETE networks/{net}")
    net = on["network_id"] = make(201, "network")
    make(201, "subnet", **on, subnetpool_id=pool, prefixlen=26)
    say(200, f"GET subnetpools/{pool}")
    make(201, "subnet", **on, subnetpool_id=pool)
    say(400, f"DELETE subnetpools/{pool}")
    say(204, f"DELETE networks/{net}")
    say(404, f"GET subnets/{subnet}")
    say(204, f"DELETE subnetpools/{pool}")


def rules(talk):
    say, admin = talk.to("network"), talk.to("network", admin=True)
    make = maker(say)
    [default] = say(200, "GET security-groups")
    make(409, "security_group", name="default")
    say(409, f"DELETE security-groups/{default['id']}")
    group = make(201, "security_group", name="g")

    def rule(status, low=None, high=None, **fields):
        ports = {"port_range_min": low, "port_range_max": high}
        return make(
            status,
            "security_group_rule",
            **{"security_group_id": group, "direction": "ingress", **ports, **fields},
        )

    first = rule(201, 22, "22", protocol="TCP", remote_ip_prefix="0.0.0.0/0")
    rule(409, 22, 22, protocol=6, description="other")
    rule(409, direction="egress", remote_ip_prefix="0.0.0.0/0")
    rule(201, 1, 65535, protocol="udp")
    rule(201, protocol="icmp", ethertype="IPv6")
    rule(201, 8, protocol="icmp", remote_ip_prefix="10.0.0.5/24")
    rule(201, protocol="vrrp", remote_ip_prefix="10.0.0.5")
    rule(201, remote_group_id=group)
    rule(400, 22, 22)
    rule(400, 22, protocol="tcp")
    rule(400, 0, 10, protocol="tcp")
    rule(400, -1, -1, protocol="icmp")
    rule(400, None, 1, protocol="icmp")
    rule(400, 1, 300, protocol="icmp")
    rule(400, 1, 1, protocol="gre")
    rule(201, protocol="any")
    rule(400, protocol="nonsense")
    rule(400, protocol="ipv6-icmp")
    rule(400, remote_ip_prefix="::/0")
    rule(400, remote_ip_prefix="nonsense")
    rule(400, remote_ip_prefix="10.0.0.0/8", remote_group_id=group)
    rule(404, remote_group_id=NOTHING)
    twin = {"security_group_id": group, "direction": "ingress", "protocol": "gre"}
    say(409, "POST security-group-rules", {"security_group_rules": [twin, twin]})
    say(
        400,
        "POST security-group-rules",
        {"security_group_rules": [twin, {**twin, "security_group_id": default["id"]}]},
    )
    say(500, f"PUT security-group-rules/{first}", {"security_group_rule": {"description": "x"}})
    say(200, f"GET security-groups/{group}")
    admin(400, f"PUT quotas/{talk.project}", {"quota": {"security_group": 1}})
    admin(200, f"PUT quotas/{talk.project}", {"quota": {"security_group": 2}}, compare=False)
    make(409, "security_group")
    say(200, f"GET quotas/{talk.project}/details", without=["trunk"])
    say(204, f"DELETE security-groups/{group}")
    say(404, f"GET security-group-rules/{first}")


def routing(talk):
    say, public = talk.to("network"), talk.named("network", "networks", "public")
    make = maker(say)
    net = make(201, "network")
    pools = [{"start": "10.0.0.5", "end": "10.0.0.5"}]
    subnet = make(201, "subnet", network_id=net, ip_version=4, cidr="10.0.0.0/24", allocation_pools=pools)
    port = make(201, "port", network_id=net, mac_address="52:54:00:10:20:30", tags=["dropped"])
    for status, wrong in (
        (409, {}),
        (409, {"fixed_ips": [{"ip_address": "10.0.0.5"}]}),
        (400, {"fixed_ips": [{"ip_address": "10.1.0.5"}]}),
        (400, {"fixed_ips": [{"ip_address": "10.1.0.5", "subnet_id": subnet}]}),
        (409, {"fixed_ips": [], "mac_address": "52:54:00:10:20:30"}),
        (404, {"fixed_ips": [], "security_groups": [NOTHING]}),
        (
            409,
            {
                "fixed_ips": [],
                "port_security_enabled": False,
                "allowed_address_pairs": [{"ip_address": "10.0.0.9"}],
            },
        ),
        (403, {"network_id": public}),
    ):
        make(status, "port", **{"network_id": net, **wrong})
    say(409, f"PUT ports/{port}", {"port": {"port_security_enabled": False}})
    say(403, f"PUT ports/{port}", {"port": {"mac_address": "52:54:00:10:20:31"}})
    say(200, f"PUT ports/{port}", {"port": {"allowed_address_pairs": [{"ip_address": "10.0.0.0/28"}]}})
    say(200, "GET ports?fixed_ips=ip_address%3D10.0.0.5&fields=mac_address")
    say(409, f"DELETE subnets/{subnet}")
    make(400, "router", external_gateway_info={"network_id": net})
    make(403, "router", external_gateway_info={"network_id": public, "enable_snat": False})
    make(400, "floatingip", floating_network_id=net)
    make(404, "floatingip", floating_network_id=public, port_id=port)
    router = "routers/" + make(201, "router", external_gateway_info={"network_id": public})
    route = {"router": {"routes": [{"destination": "10.9.0.0/16", "nexthop": "10.0.0.9"}]}}
    say(400, f"PUT {router}", route)
    say(404, f"PUT {router}/remove_router_interface", {"subnet_id": subnet})
    joint = say(200, f"PUT {router}/add_router_interface", {"subnet_id": subnet})["port_id"]
    say(400, f"PUT {router}/add_router_interface", {"subnet_id": subnet})
    say(200, f"GET ports/{joint}")
    say(409, f"DELETE ports/{joint}")
    say(409, f"DELETE {router}")
    internal = ["distributed", "ha", "ha_vr_id", "gw_port_id", "enable_snat"]  # these two calls leak them
    internal += ["enable_default_route_bfd", "enable_default_route_ecmp"]
    say(200, f"PUT {router}/add_extraroutes", route, without=internal)
    say(409, f"PUT {router}/remove_router_interface", {"subnet_id": subnet})
    say(200, f"PUT {router}/remove_extraroutes", route, without=internal)
    floating = "floatingips/" + make(201, "floatingip", ["status"], floating_network_id=public, port_id=port)
    make(409, "floatingip", floating_network_id=public, port_id=port)
    say(400, f"PUT ports/{port}", {"port": {"fixed_ips": [{"ip_address": "10.0.0.6"}]}})
    say(200, f"PUT {floating}", {"floatingip": {"description": "still associated"}})
    say(409, f"PUT {router}/remove_router_interface", {"port_id": joint})
    say(409, f"PUT {router}", {"router": {"external_gateway_info": {}}})
    say(204, f"DELETE ports/{port}")
    say(200, f"GET {floating}", ignore=["status"])
    say(204, f"DELETE {floating}")
    say(200, f"PUT {router}/remove_router_interface", {"port_id": joint})
    say(204, f"DELETE {router}")
    say(204, f"DELETE networks/{net}")


def provider_networks(talk):
    admin = talk.to("network", admin=True)

    def make(status, kind, physical=None, segment=None):
        given = {"network_type": kind, "physical_network": physical, "segmentation_id": segment}
        fields = {f"provider:{key}": value for key, value in given.items() if value}
        return admin(status, "POST networks", {"network": fields}).get("id")

    make(400, "flat")
    make(400, "flat", talk.unique, 5)
    make(400, "vxlan", "physnet1")
    make(400, "vlan", "physnet1", 5000)
    make(400, "token-ring")
    flat = make(201, "flat", talk.unique)
    make(409, "flat", talk.unique)
    admin(400, f"PUT networks/{flat}", {"network": {"provider:physical_network": "other"}})
    admin(204, f"DELETE networks/{flat}")
