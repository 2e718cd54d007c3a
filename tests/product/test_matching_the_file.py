"""Changes between two valid templates, each of which must end as the second says. tests/pairs draws more at random."""

import pytest

from hotplate import HotplateError, InputError
from tests.services.neutron.helpers import NET, ROUTED, ROUTER, SUBNET, balanced, port
from tests.services.nova.helpers import PUBLIC_KEY, act, body_of, ports_of, server, servers
from tests.support.api import eventually
from tests.support.world import actions, ids, ref, resource

FLOATING = resource("Neutron::FloatingIP", floating_network="public")


class Changing:
    def __init__(self, world):
        self.world, self.stack = world, world.stack()

    def to(self, resources, **options):
        """In one apply, with nothing left to mend."""
        template = self.world.template(resources)
        result = self.stack.apply(template, **options)
        assert not [notice for notice in result.notices if "side effect" in notice]
        assert actions(self.stack.plan(template)) == {}
        return result

    def id(self, address):
        return ids(self.stack)[address]

    def neutrons(self, kind, address):
        return self.world.api.one("network", f"{kind}s/{self.id(address)}")

    def octavias(self, kind, address):
        return self.world.api.one("load-balancer", f"lbaas/{kind}s/{self.id(address)}")

    def own_port(self, address="server"):
        [only] = ports_of(self.world, self.id(address)).values()
        return only


@pytest.fixture
def change(world):
    return Changing(world)


def with_properties(definition, **properties):
    return {**definition, "properties": {**definition["properties"], **properties}}


def subnet(cidr, network="net", **properties):
    return resource(
        "Neutron::Subnet", network=ref(network), cidr=cidr, ip_version=6 if ":" in cidr else 4, **properties
    )


def interface(subnet):
    return resource("Neutron::RouterInterface", router=ref("router"), subnet=ref(subnet))


@pytest.mark.exhaustive_on_the_lab
def test_port_security_comes_back_with_the_default_group(change):
    def secured(**extra):
        nic = {"network": ref("net"), **({"port_extra_properties": extra} if extra else {})}
        change.to({**SUBNET, "server": server(networks=[nic])})
        return change.own_port()["port_security_enabled"], len(change.own_port()["security_groups"])

    for after in ({}, {"port_security_enabled": True}):
        assert secured(port_security_enabled=False) == (False, 0)
        assert secured(**after) == (True, 1)


def test_drift_has_a_stopped_server_and_an_opened_port_and_an_apply_mends_only_the_port(change):
    world, stack = change.world, change.stack
    change.to({**SUBNET, "server": server(networks=[{"network": ref("net")}])})
    opened = {"port_security_enabled": False, "security_groups": []}
    world.api.put("network", f"ports/{change.own_port()['id']}", {"port": opened})
    assert actions(stack.drift()) == actions(stack.apply()) == {"server": "update"}
    assert change.own_port()["port_security_enabled"] and change.own_port()["security_groups"]
    assert world.cli("drift", "s").code == 0

    act(world, change.id("server"), "os-stop", until="SHUTOFF")
    drifted = world.cli("drift", "s")
    assert drifted.code != 0 and "SHUTOFF" in drifted.out
    result = stack.apply()
    assert not result.changes and "openstack server start" in " ".join(result.notices)
    assert body_of(world, change.id("server"))["status"] == "SHUTOFF"


@pytest.mark.exhaustive_on_the_lab
def test_a_listeners_pool_is_written_from_either_end(change):
    from_pool = {**SUBNET, **balanced()}
    pool = resource(
        "Octavia::Pool", loadbalancer=ref("balancer"), protocol="HTTP", lb_algorithm="ROUND_ROBIN"
    )
    listener = with_properties(from_pool["listener"], default_pool=ref("pool"))
    for resources in ({**from_pool, "pool": pool, "listener": listener}, from_pool) * 2:
        assert "replace" not in actions(change.to(resources)).values()
        assert change.octavias("listener", "listener")["default_pool_id"] == change.id("pool")


@pytest.mark.exhaustive_on_the_lab
def test_a_gateway_is_written_from_either_end(change):
    gateway = resource("Neutron::RouterGateway", router_id=ref("router"), network="public")
    seen = []
    for resources in ({"router": resource("Neutron::Router"), "gateway": gateway}, ROUTER) * 2:
        change.to(resources)
        seen.append(change.neutrons("router", "router")["external_gateway_info"]["external_fixed_ips"])
    assert seen == seen[:1] * 4


@pytest.mark.exhaustive_on_the_lab
def test_a_floating_ip_follows_a_server_to_its_new_address(change):
    association = resource("Nova::FloatingIPAssociation", floating_ip=ref("ip"), server_id=ref("server"))
    for nic in ({}, {"fixed_ip": "10.1.0.77"}):
        machine = server(networks=[{"network": ref("net"), **nic}])
        change.to({**ROUTED, "server": machine, "ip": FLOATING, "association": association})
    assert change.neutrons("floatingip", "ip")["fixed_ip_address"] == "10.1.0.77"


@pytest.mark.exhaustive_on_the_lab
def test_a_dropped_key_replaces_a_server_and_a_dropped_zone_draws_a_notice(change):
    key = {"key": resource("Nova::KeyPair", name="k", public_key=PUBLIC_KEY)}
    change.to({**key, "server": server(key_name=ref("key"), availability_zone="nova", config_drive=True)})
    result = change.to({**key, "server": server(key_name=ref("key"))})
    [notice] = result.notices
    assert not result.changes and "availability_zone, config_drive" in notice and "--replace server" in notice
    assert actions(change.to({**key, "server": server()}, allow_data_loss=True)) == {"server": "replace"}
    assert body_of(change.world, change.id("server"))["key_name"] is None


def test_no_server_is_replaced_because_its_script_is_now_sent_clean(sandbox_world, monkeypatch):
    world, stack = sandbox_world, sandbox_world.stack()
    (world.folder / "boot.sh").write_bytes(b"\xef\xbb\xbf#!/bin/sh\r\ntrue\r\n")
    config = resource("Heat::SoftwareConfig", config={"get_file": "boot.sh"})
    resources = {
        "raw": server(user_data_format="RAW", user_data={"get_file": "boot.sh"}),
        "config": config,
        "parts": resource("Heat::MultipartMime", parts=[{"config": ref("config")}]),
        "mime": server(user_data_format="RAW", user_data=ref("parts")),
    }
    with monkeypatch.context() as as_it_was_saved:
        as_it_was_saved.setattr("hotplate.hot.compiler.clean_script", lambda text: text)
        stack.apply(world.template(resources))
    before = {found["id"] for found in servers(world)}
    stack.apply(world.template(resources))
    assert {found["id"] for found in servers(world)} == before and stack.plan().empty


@pytest.mark.exhaustive_on_the_lab
def test_a_replacement_that_finds_no_host_leaves_the_old_server_connected(change):
    world, stack = change.world, change.stack
    apart = {"scheduler_hints": {"group": ref("group")}}

    def template(user_data):
        return {
            **SUBNET,
            "group": resource("Nova::ServerGroup", policies=["anti-affinity"]),
            "port": port(),
            "other": server(**apart),
            "server": {
                **server(networks=[{"port": ref("port")}], user_data=user_data, **apart),
                "depends_on": "other",
            },
        }

    change.to(template("one"))
    before = ids(stack)
    for _ in range(2):
        if not world.real:
            world.sandbox.fail_server()
        with pytest.raises(HotplateError, match=r"(?s)No valid host.*--delete-first server"):
            stack.apply(world.template(template("two")), allow_data_loss=True)
        assert sorted(found["status"] for found in servers(world)) == ["ACTIVE"] * 2
        assert ids(stack) == before and change.neutrons("port", "port")["device_id"] == before["server"]
    change.to(template("two"), allow_data_loss=True, delete_first=["server"])
    assert change.neutrons("port", "port")["device_id"] == change.id("server") != before["server"]


@pytest.mark.exhaustive_on_the_lab
def test_a_port_outlives_the_slaac_subnet_beside_its_own(change):
    def six(mode, network="net"):
        return subnet("fd00:1::/64", network, ipv6_ra_mode=mode, ipv6_address_mode=mode)

    users = {
        "port": port(fixed_ips=[{"subnet": ref("subnet")}]),
        "server": server(networks=[{"subnet": ref("subnet")}]),
    }
    seen = []
    for more in (
        {"six": six("slaac")},
        {"six": six("dhcpv6-stateless")},
        {"far": NET["net"], "new": six("slaac", "far")},
    ):
        change.to({**SUBNET, **users, **more})
        ports = change.neutrons("port", "port"), change.own_port()
        seen.append(
            [(p["id"], p["mac_address"], min(ip["ip_address"] for ip in p["fixed_ips"])) for p in ports]
        )
    assert seen == seen[:1] * 3


@pytest.mark.exhaustive_on_the_lab
def test_one_of_two_ipv6_subnets_on_a_router_gets_a_new_range(change):
    first = {**NET, "router": resource("Neutron::Router"), "a": subnet("fd00:1::/64"), "on_a": interface("a")}
    change.to(first)
    change.to({**first, "b": subnet("fd00:2::/64"), "on_b": interface("b")})
    changed = change.to({**first, "b": subnet("fd00:3::/64"), "on_b": interface("b")})
    assert set(actions(changed)) == {"b", "on_b"}
    ports = change.world.api.list("network", "ports", device_id=change.id("router"))
    assert [sorted(ip["ip_address"] for ip in p["fixed_ips"]) for p in ports] == [["fd00:1::", "fd00:3::"]]
    change.stack.destroy()
    assert change.world.leftovers() == []


@pytest.mark.exhaustive_on_the_lab
def test_a_gateway_goes_after_its_floating_ips_and_an_address_after_its_interface(change):
    change.to({**ROUTED, "port": port(), "ip": with_properties(FLOATING, port_id=ref("port"))})
    plain = {"router": resource("Neutron::Router"), "port": port()}
    change.to({**ROUTED, **plain}, allow_data_loss=["ip"])
    assert change.neutrons("router", "router")["external_gateway_info"] is None
    change.to({**NET, **plain, "subnet": subnet("10.1.0.0/24", gateway_ip=None)})
    assert change.neutrons("subnet", "subnet")["gateway_ip"] is None


@pytest.mark.exhaustive_on_the_lab
def test_a_subnet_on_a_router_gets_another_gateway_address(change):
    pools = {"allocation_pools": [{"start": "10.1.0.10", "end": "10.1.0.99"}]}
    bound = {"port": port(), "ip": with_properties(FLOATING, port_id=ref("port"))}
    change.to({**ROUTED, **bound, "subnet": subnet("10.1.0.0/24", **pools)})
    before = ids(change.stack)
    change.to({**ROUTED, **bound, "subnet": subnet("10.1.0.0/24", gateway_ip="10.1.0.254", **pools)})
    [on_router] = change.world.api.list(
        "network", "ports", device_id=before["router"], network_id=before["net"]
    )
    assert on_router["fixed_ips"][0]["ip_address"] == "10.1.0.254" and ids(change.stack) == before
    assert change.neutrons("floatingip", "ip")["port_id"] == before["port"]


@pytest.mark.exhaustive_on_the_lab
def test_two_floating_ips_swap_their_ports(change):
    for one, two in ("pq", "qp"):
        links = {
            f"{ip}_link": resource("Neutron::FloatingIPAssociation", floatingip_id=ref(ip), port_id=ref(on))
            for ip, on in (("a", one), ("b", two))
        }
        change.to({**ROUTED, "p": port(), "q": port(), "a": FLOATING, "b": FLOATING, **links})
    assert [change.neutrons("floatingip", ip)["port_id"] for ip in "ab"] == [change.id("q"), change.id("p")]


@pytest.mark.parametrize("replaced", ["pool", "balancer"])
def test_traffic_is_switched_only_once_the_new_members_exist(sandbox_world, replaced):
    change, vip = Changing(sandbox_world), {"get_attr": ["balancer", "vip_port_id"]}
    member = resource("Octavia::PoolMember", pool=ref("pool"), address="10.1.0.9", protocol_port=80)
    resources = {**ROUTED, **balanced(), "member": member, "ip": with_properties(FLOATING, port_id=vip)}
    change.to(resources)
    sandbox_world.sandbox.clear_requests()
    change.to(resources, replace=[replaced])
    sent = [f"{method} {path}" for _, method, path, _ in sandbox_world.sandbox.requests() if method != "GET"]

    def first(method, word):
        return next(at for at, line in enumerate(sent) if line.startswith(method) and word in line)

    switch = first("PUT", "/listeners/" if replaced == "pool" else "/floatingips/")
    assert first("POST", "/members") < switch < first("DELETE", "/lbaas/")
    assert change.octavias("listener", "listener")["default_pool_id"] == change.id("pool")


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({}, "the subnet subnet is on no router"),
        ({"router": resource("Neutron::Router"), "interface": interface("subnet")}, "has no gateway"),
        (ROUTED, None),
    ],
)
def test_the_plan_warns_of_a_floating_ip_that_has_no_route(sandbox_world, more, words):
    resources = {**SUBNET, "port": port(), "ip": with_properties(FLOATING, port_id=ref("port")), **more}
    notices = sandbox_world.stack().plan(sandbox_world.template(resources)).notices
    assert [words in notice for notice in notices] == ([True] if words else [])


def test_a_volume_that_someone_grew_draws_a_notice_and_only_a_lower_size_is_an_error(change):
    world = change.world
    change.to({"data": resource("Cinder::Volume", size=2)})
    path = f"volumes/{change.id('data')}"
    world.api.post("volume", f"{path}/action", {"os-extend": {"new_size": 3}})
    eventually(lambda: world.api.one("volume", path)["size"] == 3)
    result = change.to({"data": resource("Cinder::Volume", size=2, name="renamed")})
    assert "it has 3 GB" in " ".join(result.notices) and world.api.one("volume", path)["name"] == "renamed"
    with pytest.raises(HotplateError, match="shrink"):
        change.to({"data": resource("Cinder::Volume", size=1, name="renamed")})


def test_an_empty_external_id_validates_but_never_creates(sandbox_world):
    world = sandbox_world
    resources = {"subnet": {"type": "OS::Neutron::Subnet", "external_id": {"get_param": "id"}}}
    template = world.template(resources, parameters={"id": {"type": "string", "default": ""}})
    assert world.cli("validate", "-t", template).code == 0
    with pytest.raises(InputError, match="external_id is empty"):
        world.stack().apply(template)
    assert world.leftovers() == []


def test_a_faulty_output_or_an_unused_condition_stops_nothing_else(world):
    outputs = {"good": {"value": ref("net")}, "bad": {"value": {"get_attr": ["net", "nmae"]}}}
    outputs["worse"] = {"value": {"get_param": "gone"}}
    template = world.template(NET, conditions={"unused": {"get_param": "missing"}}, outputs=outputs)
    stack = world.stack()
    notices = " ".join(stack.plan(template).notices)
    stack.apply(template)
    assert all(f"'{word}'" in notices for word in ("nmae", "gone", "missing"))
    assert stack.outputs() == {"good": ids(stack)["net"], "bad": None, "worse": None}
    codes = [world.cli("output", "s", name).code for name in outputs]
    assert codes == [0, InputError.exit_code, InputError.exit_code]


@pytest.mark.exhaustive_on_the_lab
def test_a_smaller_disk_is_foreseen_and_the_hint_works(change):
    change.to({"server": server(flavor="m1.small")})
    smaller = change.world.template({"server": server()})
    assert "--replace server" in " ".join(change.stack.plan(smaller).notices)
    with pytest.raises(HotplateError, match=r"will not shrink.*--replace server"):
        change.stack.apply(smaller)
    change.to({"server": server()}, replace=["server"], allow_data_loss=True)
    assert body_of(change.world, change.id("server"))["flavor"]["original_name"] == "m1.tiny"
