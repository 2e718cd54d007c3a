import pytest

import hotplate
from tests.services.neutron.helpers import NET, make, port
from tests.support.world import actions, ids, ref, resource

WIDE = {"port_range_min": 1, "port_range_max": 65535, "remote_ip_prefix": "0.0.0.0/0"}
SSH = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}


def group(*rules, **properties):
    return resource("Neutron::SecurityGroup", **({"rules": list(rules)} if rules else {}), **properties)


def rule(**properties):
    return resource("Neutron::SecurityGroupRule", security_group=ref("group"), **properties)


def rules_of(world, stack, **query):
    return world.api.list("network", "security-group-rules", security_group_id=ids(stack)["group"], **query)


def test_rules_that_neutron_respells_or_that_are_reordered_change_nothing(world):
    rules = [{"protocol": "tcp", **WIDE}, {"protocol": "udp", **WIDE}, {"protocol": "icmp"}]
    rules += [
        {"protocol": "icmp", "ethertype": "IPv6", "remote_ip_prefix": "2001:DB8:0::1/64"},
        {"protocol": 112, "remote_ip_prefix": "10.0.0.7"},
        {"protocol": "vrrp", "remote_ip_prefix": "10.0.0.7/32"},
    ]
    stack, user = world.stack(), {**NET, "port": port(security_groups=[ref("group")])}

    def snapshot():
        return sorted(rules_of(world, stack), key=str), world.api.one(
            "network", f"ports/{ids(stack)['port']}"
        )

    stack.apply(world.template({**user, "group": group(*rules)}))
    before = snapshot()
    assert len(before[0]) == 2 + 5
    for written in (rules, rules[::-1]):
        assert actions(stack.apply(world.template({**user, "group": group(*written)}))) == {}
    assert snapshot() == before


def test_inline_egress_that_a_new_group_already_has(world):
    stack = world.stack()
    template = world.template({"group": group({"direction": "egress", "remote_ip_prefix": "0.0.0.0/0"})})
    stack.apply(template)
    assert [(found["direction"], found["ethertype"]) for found in rules_of(world, stack)] == [
        ("egress", "IPv4")
    ]
    assert stack.plan(template).empty


def test_a_separate_rule_that_the_group_already_has_is_named_and_not_adopted(world):
    stack = world.stack()
    resources = {
        "group": group(),
        "rule": rule(direction="egress", protocol="any", remote_ip_prefix="0.0.0.0/0"),
    }
    with pytest.raises(hotplate.OperationError) as raised:
        stack.apply(world.template(resources))
    [existing] = rules_of(world, stack, ethertype="IPv4")
    assert existing["id"] in str(raised.value)
    assert "rule" not in ids(stack)
    stack.apply(world.template({"group": group()}))
    assert rules_of(world, stack, ethertype="IPv4") == [existing]


def test_a_new_description_replaces_a_separate_rule_deleting_first(world):
    stack = world.stack()
    stack.apply(world.template({"group": group(), "rule": rule(**SSH, description="old")}))
    template = world.template({"group": group(), "rule": rule(**SSH, description="new")})
    [change] = stack.plan(template).changes
    assert (change.action.value, change.order.name) == ("replace", "DELETE_FIRST")
    stack.apply(template)
    [found] = rules_of(world, stack, direction="ingress")
    assert found["description"].startswith("new")
    if not world.real:
        assert 409 not in [status for *_, status in world.sandbox.requests()]


def test_a_rule_moves_between_a_resource_and_the_group(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    apart = {"group": group({"protocol": "icmp"}), "rule": rule(**SSH)}
    for resources in (apart, {"group": group({"protocol": "icmp"}, SSH)}, apart):
        stack.apply(template := world.template(resources))
        assert sorted(found["protocol"] for found in rules_of(world, stack, direction="ingress")) == [
            "icmp",
            "tcp",
        ]
        assert stack.plan(template).empty


def test_editing_inline_rules_spares_those_that_stay_and_other_stacks(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"group": group(SSH, {"protocol": "icmp"}, name="web")}))
    theirs = resource("Neutron::SecurityGroupRule", security_group="web", protocol="udp")
    world.stack("other").apply(world.template({"rule": theirs}))
    kept = {found["id"] for found in rules_of(world, stack) if found["protocol"] != "icmp"}
    stack.apply(world.template({"group": group(SSH, name="web")}))
    assert {found["id"] for found in rules_of(world, stack)} == kept
    assert len(kept) == 4


def test_a_group_without_rules_leaves_what_others_add(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(template := world.template({"group": group()}))
    make(world.api, "security_group_rule", security_group_id=ids(stack)["group"], direction="ingress")
    assert stack.plan(template).empty


def test_a_remote_group_without_its_mode_is_warned_of(sandbox_world):
    world = sandbox_world
    plan = world.stack().plan(world.template({"group": group({**SSH, "remote_group_id": "default"})}))
    assert any("limits nothing" in notice for notice in plan.notices)


def test_rules_that_neutron_would_refuse_stop_before_any_write(sandbox_world):
    world = sandbox_world
    bad = [{"port_range_min": 80}, {"protocol": "tcp", "port_range_min": 80}, {"remote_ip_prefix": "::/0"}]
    with pytest.raises(hotplate.InputError) as raised:
        world.stack().apply(world.template({"group": group(*bad)}))
    assert [problem.message[:8] for problem in raised.value.problems] == ["rules[0]", "rules[1]", "rules[2]"]
    assert world.leftovers() == []
