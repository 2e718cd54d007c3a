"""Where the objects of Neutron's extensions get in each other's way."""

import json
import re
import subprocess
import sys

import pytest

from hotplate import HotplateError
from tests.safety.test_recovery import lose_state
from tests.services.neutron.helpers import ROUTED, TUNNEL, VPN_POLICIES, make, own, port
from tests.stacks.capture.helpers import captured
from tests.support.world import actions, attr, ids, ref, resource

ROUTE = {"destination": "192.0.2.0/24", "nexthop": "10.1.0.7"}
POLICY = {"policy": resource("Neutron::FirewallPolicy")}
VPN = {
    **ROUTED,
    **VPN_POLICIES,
    "vpn": resource("Neutron::VPNService", router=ref("router"), subnet=ref("subnet")),
    "tunnel": resource("Neutron::IPsecSiteConnection", **TUNNEL, peer_cidrs=["10.9.0.0/16"]),
}
INSIDE = {"internal_port": ref("port"), "internal_ip_address": "10.1.0.11"}
FORWARD = {
    **ROUTED,
    "port": port(fixed_ips=[{"ip_address": "10.1.0.11"}]),
    "address": resource("Neutron::FloatingIP", floating_network="public"),
    "it": resource(
        "Neutron::FloatingIPPortForward",
        floating_ip=ref("address"),
        protocol="tcp",
        external_port=80,
        **INSIDE,
    ),
}


def changed(resources, address, **properties):
    written = resources[address]
    return {**resources, address: {**written, "properties": {**written["properties"], **properties}}}


def routes(*listed):
    return resource("Neutron::ExtraRouteSet", router=ref("router"), routes=list(listed))


def wall(**properties):
    return resource("Neutron::Firewall", firewall_policy_id=ref("policy"), **properties)


def segment(**properties):
    return {"it": resource("Neutron::Segment", network="private", **properties)}


def rule(**properties):
    return {"it": resource("Neutron::FirewallRule", **properties)}


REFUSED = {
    "asks for the same route": {
        **ROUTED,
        "a": routes(ROUTE),
        "b": resource("Neutron::ExtraRoute", router_id=ref("router"), **ROUTE),
    },
    "give all of its routes": changed({**ROUTED, "a": routes(ROUTE)}, "router", value_specs={"routes": []}),
    "bound to a port": changed(FORWARD, "address", port_id=ref("port")),
    "a floating IP of its own": {
        **FORWARD,
        "b": resource("Neutron::FloatingIP", floating_network="public", port_id=ref("port")),
    },
    "the same external port": changed({**FORWARD, "b": FORWARD["it"]}, "b", internal_port_number=81),
    "a router takes one firewall": {**ROUTED, **POLICY, "a": wall(), "b": wall(routers=[ref("router")])},
    "say only once": {**POLICY, "a": wall(routers=[], value_specs={"router_ids": []})},
    "only tcp and udp have ports": rule(source_port="80"),
    "is not a port from 1 to 65535": rule(protocol="tcp", source_port="90:80"),
    "set ip_version: 6": rule(source_ip_address="2001:db8::/64"),
    "needs a segmentation_id": segment(network_type="vlan", physical_network="physnet1"),
    "a vxlan segment has none": segment(network_type="vxlan", physical_network="physnet1"),
    "takes only seconds": changed(VPN, "ike", lifetime={"units": "kilobytes"}),
    "needs a psk": changed(VPN, "tunnel", psk=None),
    "more than its interval": changed(VPN, "tunnel", dpd={"interval": 120}),
    "peer_cidrs goes with a service that has a subnet": changed(VPN, "vpn", subnet=None),
    "with a final dot": {"it": own("Designate::PTRRecord", floating_ip="192.0.2.1", ptrdname="example.org")},
}


def test_what_neutron_would_refuse_is_refused_before_any_write(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    for words, resources in REFUSED.items():
        with pytest.raises(HotplateError, match=words):
            stack.apply(world.template(resources))
    assert world.leftovers() == []


def test_a_set_never_takes_a_route_that_someone_else_added(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({**ROUTED, "it": routes()}))
    path = f"routers/{ids(stack)['router']}"
    world.api.put("network", path, {"router": {"routes": [ROUTE]}})
    for address in ("it", "new"):
        with pytest.raises(HotplateError, match="already has a route"):
            stack.apply(world.template({**ROUTED, "it": routes(), address: routes(ROUTE)}))
    stack.apply(world.template(ROUTED))
    assert world.api.one("network", path)["routes"] == [ROUTE]


@pytest.mark.exhaustive_on_the_lab
def test_a_new_interface_is_filtered_at_once_and_one_made_by_hand_at_the_next_apply(world):
    stack, first = world.stack(), {"wall": wall(), **POLICY, **ROUTED}
    stack.apply(world.template(first))
    made = ids(stack)

    def is_all_filtered(count):
        ports = world.api.list(
            "network", "ports", device_id=made["router"], device_owner="network:router_interface"
        )
        group = world.api.one("network", f"fwaas/firewall_groups/{made['wall']}")
        return len(ports) == count and sorted(group["ports"]) == sorted(each["id"] for each in ports)

    assert is_all_filtered(1)
    more = {
        "second": resource("Neutron::Subnet", network=ref("net"), cidr="10.2.0.0/24"),
        "joint": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("second")),
    }
    file = world.template(first | more)
    assert "joins the firewall" in str(stack.plan(file).notices)
    stack.apply(file)
    assert is_all_filtered(2)
    subnet = {
        "subnet_id": make(world.api, "subnet", network_id=made["net"], cidr="10.3.0.0/24", ip_version=4)["id"]
    }
    world.api.put("network", f"routers/{made['router']}/add_router_interface", subnet)
    assert actions(stack.apply(file)) == {"wall": "update"} and is_all_filtered(3)
    world.api.put("network", f"routers/{made['router']}/remove_router_interface", subnet)


def test_a_rule_is_replaced_inside_its_policy_which_stays_audited(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    resources = {
        **rule(),
        "policy": resource("Neutron::FirewallPolicy", firewall_rules=[ref("it")], audited=True),
    }
    stack.apply(world.template(resources))
    file = world.template(
        changed(resources, "it", action="allow"), outputs={"at": {"value": attr("it", "position")}}
    )
    assert "clears `audited`" in {c.address: c.reason for c in stack.plan(file).changes}["policy"]
    for replace in ([], ["it"]):
        stack.apply(file, replace=replace)
        policy = world.api.one("network", f"fwaas/firewall_policies/{ids(stack)['policy']}")
        assert (policy["firewall_rules"], policy["audited"]) == ([ids(stack)["it"]], True)
    assert stack.outputs()["at"] == 1 and len(world.leftovers()) == 2


def test_a_policy_in_use_is_replaced_with_its_connection_and_no_key_is_shown(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    outputs = {"all": {"value": attr("tunnel", "show")}, "key": {"value": attr("tunnel", "psk")}}
    stack.apply(world.template(VPN, outputs=outputs))
    path = f"vpn/ipsec-site-connections/{ids(stack)['tunnel']}"
    world.api.put("network", path, {"ipsec_site_connection": {"psk": "by an outsider"}})
    file = world.template(
        changed(changed(VPN, "tunnel", psk="rotated key"), "ike", pfs="group14"), outputs=outputs
    )
    runs = [
        world.cli(*words, *more)
        for words in (("drift", "s"), ("plan", "s", "-t", file), ("show", "s"))
        for more in ((), ("--json",))
    ]
    result = stack.apply(file)
    assert actions(result) == {"ike": "replace", "tunnel": "replace"}
    shown = json.dumps([[ran.out, ran.err] for ran in runs]) + str(result.to_json())
    assert "psk" in shown and re.findall(".{0,120}(?:open sesame|outsider|rotated)", shown) == []
    assert "Usage" not in shown


def test_an_existing_ptr_record_is_not_overwritten(sandbox_world):
    world = sandbox_world
    [public] = world.api.list("network", "networks", name="public")
    address = make(world.api, "floatingip", floating_network_id=public["id"])
    path = f"reverse/floatingips/RegionOne:{address['id']}"
    world.api.call("PATCH", "dns", path, json={"ptrdname": "theirs.example.org."})
    record = own(
        "Designate::PTRRecord", floating_ip=address["floating_ip_address"], ptrdname="ours.example.org."
    )
    with pytest.raises(HotplateError, match=r"already resolves to theirs\.example"):
        world.stack().apply(world.template({"it": record}))
    assert world.api.one("dns", path)["ptrdname"] == "theirs.example.org."


def test_a_cloud_without_them_is_captured_and_recovered(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack(admin=True)
    world.sandbox.fail(
        "*", "^/(vpn|fwaas|metering|address-|segments)", status=404, times=-1, service="network"
    )
    world.sandbox.fail("*", "^/reverse", status=404, times=-1, service="dns")
    aliases = [entry["alias"] for entry in world.api.list("network", "extensions")]
    kept = [
        {"alias": alias} for alias in aliases if not re.match("vpn|fwaas|metering|address-|segment", alias)
    ]
    world.sandbox.fail("GET", "^/extensions$", status=200, body=json.dumps({"extensions": kept}), times=-1)
    stack.apply(file := world.template(ROUTED))
    lose_state(world)
    assert actions(stack.apply(file, recover=True)) == {}
    with pytest.raises(HotplateError, match="lacks the extension vpnaas"):
        stack.plan(world.template(VPN, "vpn.yaml"))
    make(world.api, "network", name="mine")
    assert list(captured(world, cloud=world.admin_cloud)[1]["resources"]) == ["mine"]


def test_they_are_imported_only_when_named(sandbox_world):
    program = "import sys, hotplate; hotplate.validate(sys.argv[1]); print(*sys.modules)"
    for resources, is_named in ((ROUTED, False), ({"it": own("Neutron::AddressGroup")}, True)):
        file = sandbox_world.template(resources)
        loaded = subprocess.check_output([sys.executable, "-c", program, file], text=True).split()
        assert ("hotplate.services.neutron.extensions" in loaded) == is_named
        assert "hotplate.services.octavia" not in loaded
