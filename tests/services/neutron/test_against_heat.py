"""The types of Neutron's extensions, built by real Heat and then by Hotplate."""

import json

import pytest

from hotplate.hot.type_index import find_type
from tests.pairs import census
from tests.services.neutron.helpers import ROUTED, TUNNEL, port
from tests.stacks.capture.helpers import unmarked
from tests.stacks.heat import HeatStack, template
from tests.support.world import actions, attr, ref, resource

OF_V1 = ("Firewall", "FirewallPolicy", "FirewallRule")
NAMES = """QoSPolicy QoSBandwidthLimitRule QoSDscpMarkingRule QoSMinimumBandwidthRule QoSMinimumPacketRateRule
    RBACPolicy AddressScope Segment ExtraRouteSet FloatingIPPortForward MeteringLabel MeteringRule VPNService
    IKEPolicy IPsecPolicy IPsecSiteConnection"""


def routed(kind, **properties):
    return {**resource(f"Neutron::{kind}", **properties), "depends_on": "interface"}


def route(number):
    return [{"destination": f"192.0.{number}.0/24", "nexthop": "10.1.0.7"}]


RESOURCES = {
    **ROUTED,
    "scope": resource("Neutron::AddressScope", name="campus"),
    "pool": resource(
        "Neutron::SubnetPool", name="pool", prefixes=["10.64.0.0/16"], address_scope=ref("scope")
    ),
    "racks": resource("Neutron::Net", name="racks"),
    "segment": resource("Neutron::Segment", network=ref("racks"), network_type="vxlan", name="{unique}-rack"),
    "rack": resource(
        "Neutron::Subnet", name="rack", network=ref("racks"), segment=ref("segment"), cidr="10.2.0.0/24"
    ),
    "set1": routed("ExtraRouteSet", router=ref("router"), routes=route(1)),
    "set2": {**routed("ExtraRouteSet", router=ref("router"), routes=route(2)), "depends_on": "set1"},
    "port": {**port(name="port", fixed_ips=[{"ip_address": "10.1.0.11"}]), "depends_on": "subnet"},
    "address": resource("Neutron::FloatingIP", floating_network="public"),
    "forward": routed(
        "FloatingIPPortForward",
        floating_ip=ref("address"),
        protocol="tcp",
        external_port=2222,
        internal_port=ref("port"),
        internal_ip_address="10.1.0.11",
        internal_port_number=22,
    ),
    "label": resource("Neutron::MeteringLabel", name="out", description="billed"),
    "metered": resource(
        "Neutron::MeteringRule", metering_label_id=ref("label"), remote_ip_prefix="192.0.2.0/24"
    ),
    "ike": resource("Neutron::IKEPolicy", name="ike", auth_algorithm="sha256", lifetime={"value": 600}),
    "ipsec": resource("Neutron::IPsecPolicy", name="ipsec", auth_algorithm="sha384", pfs="group14"),
    "vpn": routed("VPNService", name="vpn", router=ref("router"), subnet=ref("subnet")),
    "tunnel": resource("Neutron::IPsecSiteConnection", name="tunnel", **TUNNEL, peer_cidrs=["10.9.0.0/16"]),
}
for name in ("net", "subnet", "router"):
    RESOURCES[name] = {**RESOURCES[name], "properties": {**RESOURCES[name]["properties"], "name": name}}


def heats_schema(world, name):
    return world.admin.get("heat", f"resource_types/OS::Neutron::{name}")


@pytest.mark.real
def test_each_has_heats_properties_and_attributes_and_heat_has_no_firewall(lab_world):
    for name in NAMES.split():
        theirs, ours = heats_schema(lab_world, name), find_type(f"OS::Neutron::{name}")
        assert theirs["attributes"].keys() <= ours.attributes.keys(), name
        for key, schema in theirs["properties"].items():
            field = ours.spellings[key]
            assert schema["required"] or not field.required, (name, key)
            if "default" in schema and key != "auth_algorithm":  # Neutron 29 fails on Heat's sha1
                assert str(field.default) == str(schema["default"]), (name, key)
            for allowed in filter(
                None, (each.get("allowed_values") for each in schema.get("constraints", ()))
            ):
                assert set(allowed) <= set(field.choices), (name, key)
    for name in OF_V1:
        reply = lab_world.admin.request("GET", "heat", f"resource_types/OS::Neutron::{name}")
        assert not reply.ok and "is not available" in reply.text


@pytest.mark.exhaustive
def test_heat_builds_the_same_and_its_stack_is_adopted(lab_world):
    world = lab_world
    asked = {
        f"{address}.{name}": {"value": attr(address, name)}
        for address in ("label", "metered", "ike", "ipsec", "vpn", "tunnel")
        for name in heats_schema(world, RESOURCES[address]["type"].rpartition(":")[2])["attributes"]
        if name not in ("show", "psk")
        and (address, name) != ("vpn", "status")  # Heat keeps the first that it saw
    }

    def look(ids, outputs):
        found = census.objects(world, True) | {"outputs": [{"name": "all", **outputs}]}
        return census.comparable(unmarked(found), ids, json.dumps(RESOURCES))

    member, world.api = world.api, world.admin
    heat = HeatStack(world, template(RESOURCES, outputs=asked))
    world.api = member
    ids = {address: heat.id_of(address) for address in RESOURCES if not address.startswith("set")}
    theirs = look(ids, heat.outputs())
    file, stack = world.template(RESOURCES, outputs=asked), world.stack("old", admin=True)
    adopted = world.cli("adopt", "old", "--from-heat", "old", "--yes", "--os-cloud", world.admin_cloud)
    assert adopted.code == 0, adopted.err
    assert actions(stack.plan(file)) == {}
    stack.apply(
        world.template({key: value for key, value in RESOURCES.items() if key != "set2"}, "less.yaml")
    )
    assert world.api.one("network", f"routers/{ids['router']}")["routes"] == route(1)
    stack.destroy()
    assert not any(census.objects(world, True).values())

    fresh = world.stack("new", admin=True)
    outputs = fresh.apply(file).outputs
    census.assert_same(theirs, look({each.address: each.id for each in fresh.resources()}, dict(outputs)))
