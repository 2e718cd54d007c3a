"""What shows only over several applies: groups, nesting, secrets and parameters with a past."""

import json
from dataclasses import replace

import pytest

import hotplate
from hotplate import hot, services
from hotplate.hot import custom_constraints
from hotplate.model.fields import Kind
from hotplate.model.graph import Scope, ScopeState
from tests.hot.heat import HeatStack
from tests.hot.helpers import CONTEXT, template, write
from tests.support.world import actions, attr, ids, ref, resource

NET = resource("Neutron::Net", name="net-%index%")


def networks(world):
    return {
        net["name"]: net["id"] for net in world.api.list("network", "networks", project_id=world.project_id)
    }


def group(count, member=NET, policy=None, **properties):
    return {
        "g": {
            **resource("Heat::ResourceGroup", count=count, resource_def=member, **properties),
            "update_policy": policy,
        }
    }


def removing(*entries):
    return [{"resource_list": list(entries)}]


def test_removed_members_stay_removed(world):
    stack = world.stack()
    stack.apply(world.template(group(3)))
    first = networks(world)
    assert actions(stack.apply(world.template(group(2, removal_policies=removing(1))))) == {"g/1": "delete"}
    assert actions(stack.apply(world.template(group(3)))) == {"g/3": "create"}
    now = networks(world)
    assert sorted(now) == ["net-0", "net-2", "net-3"] and all(
        now[name] == first[name] for name in ("net-0", "net-2")
    )

    by_id = world.template(
        group(3, removal_policies=removing(first["net-0"]), removal_policies_mode="update")
    )
    assert actions(stack.apply(by_id)) == {"g/0": "delete", "g/1": "create"}
    assert stack.plan(by_id).empty

    plan = stack.plan(world.template(group(2, removal_policies=removing("stranger"))))
    assert actions(plan) == {"g/3": "delete"}
    assert any(
        "stranger, which is not a member, so member 3 goes instead" in notice for notice in plan.notices
    )
    stack.destroy()
    assert networks(world) == {}


@pytest.mark.real
def test_heat_removes_the_same_members(lab_world):
    member, stack = resource("Heat::Value", value="%index%"), lab_world.stack()
    outputs = {"kept": {"value": attr("g", "value")}, "removed": {"value": attr("g", "removed_rsrc_list")}}
    steps = [
        group(3, member),
        group(2, member, removal_policies=removing("1")),
        group(3, member, removal_policies=removing(0)),
        group(3, member, removal_policies=removing(3), removal_policies_mode="update"),
    ]
    with HeatStack(lab_world.api) as heat:
        for step in steps:
            del step["g"]["update_policy"]
            path = lab_world.template(step, outputs=outputs)
            stack.apply(path)
            assert stack.outputs() == heat.apply(path.read_text()).outputs()


def turns(world, resources):
    """The members that were in flight together, in order."""
    batches, running = [], set()

    def note(event):
        if "/" in event.address and event.status == "started":
            batches.extend([] if running else [set()])
            running.add(event.address)
            batches[-1].add(event.address.split("/")[1])
        elif event.status == "done":
            running.discard(event.address)

    world.stack(on_event=note).apply(world.template(resources))
    return batches


def test_members_change_in_batches(sandbox_world, monkeypatch):
    def slow(salt, policy):
        return group(5, resource("Neutron::Net", name=salt), policy)

    rolling = {"max_batch_size": 2, "pause_time": 0.001}
    assert turns(sandbox_world, slow("a", {"batch_create": {"max_batch_size": 3}})) == [set("012"), set("34")]
    assert turns(sandbox_world, slow("b", {"rolling_update": rolling})) == [set("43"), set("21"), set("0")]
    careful = {"rolling_update": {**rolling, "min_in_service": 4}}
    assert turns(sandbox_world, slow("c", careful)) == [{name} for name in "43210"]
    assert turns(sandbox_world, slow("d", None)) == [set("01234")]

    sandbox_world.sandbox.fail("PUT", "/networks/", status=400)
    with pytest.raises(hotplate.Incomplete):
        turns(sandbox_world, slow("e", {"rolling_update": {}}))
    assert list(networks(sandbox_world)) == ["d"]


def test_scale(world):
    def scaling(**properties):
        pool = resource(
            "Heat::AutoScalingGroup", min_size=1, max_size=3, resource=resource("Neutron::Net"), **properties
        )
        return world.template({"pool": pool}, outputs={"size": {"value": attr("pool", "current_size")}})

    stack = world.stack()
    stack.apply(scaling())
    [first] = networks(world).values()
    ran = world.cli("scale", "s", "pool", 3, "--yes", "--json")
    assert ran.code == 0 and ran.json["outputs"] == {"size": 3} and len(networks(world)) == 3
    assert stack.plan().empty and stack.plan(scaling()).empty
    for arguments, words in [
        (("pool", 4), "max_size 3"),
        (("pol", 2), "did you mean 'pool'"),
        (("pool/0", 2), "no group"),
    ]:
        ran = world.cli("scale", "s", *arguments, "--yes")
        assert ran.code == 2 and words in ran.err
    assert world.cli("scale", "s", "pool", 1).code == 1 and len(networks(world)) == 3
    stack.apply(scaling(desired_capacity=1))
    assert list(networks(world).values()) == [first]


@pytest.mark.exhaustive_on_the_lab
def test_an_instance_group_makes_servers_from_a_launch_configuration(world):
    network = {
        "net": resource("Neutron::Net"),
        "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.7.0.0/24"),
    }
    config = {
        "type": "AWS::AutoScaling::LaunchConfiguration",
        "properties": {"ImageId": "cirros", "InstanceType": "m1.tiny"},
    }
    pool = resource(
        "Heat::InstanceGroup",
        AvailabilityZones=["nova"],
        LaunchConfigurationName=ref("config"),
        Size=1,
        Tags=[{"Key": "role", "Value": "web"}],
    )
    resources = {**network, "config": config, "pool": {**pool, "depends_on": "subnet"}}
    stack = world.stack()
    stack.apply(world.template(resources, outputs={"list": {"value": attr("pool", "InstanceList")}}))
    assert world.cli("scale", "s", "pool", 2, "--yes").code == 0
    servers = world.api.list("compute", "servers/detail")
    assert [server["metadata"] for server in servers] == [{"role": "web"}] * 2
    addresses = [
        entry["addr"] for server in servers for entries in server["addresses"].values() for entry in entries
    ]
    assert sorted(stack.output("list").split(",")) == sorted(addresses)
    assert world.cli("scale", "s", "pool", 0, "--yes").code == 1
    stack.destroy()
    assert world.leftovers() == []


def test_nested_templates_are_one_plan_with_stable_names(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    template(
        world.folder,
        """
        parameters: {left: {type: number}}
        conditions: {more: {not: {equals: [{get_param: left}, 0]}}}
        resources:
          a/b: {type: OS::Neutron::Net, condition: {not: more}, properties: {name: {get_param: OS::stack_name}}}
          next:
            type: part.yaml
            condition: more
            properties: {left: {get_param: [lower, {get_param: left}]}}
        """.replace(
            "{left: {type: number}}", "{left: {type: number}, lower: {type: json, default: [0, 0, 1]}}"
        ),
        "part.yaml",
    )
    assert hotplate.validate(world.folder / "part.yaml") == []
    path = world.template({"top": resource("part.yaml", left=2)})
    [change] = stack.plan(path).changes
    assert change.address == "top/next/next/a%2Fb"
    stack.apply(path)
    [name] = networks(world)
    assert name.startswith("s-top-") and stack.plan(path).empty


def test_only_a_condition_that_needs_the_cloud_defers_its_template(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    inner = {"net": {**resource("Neutron::Net"), "condition": {"not": {"equals": [{"get_param": "p"}, ""]}}}}
    world.template(inner, "part.yaml", parameters={"p": {"type": "string"}})
    resources = {
        "net": resource("Neutron::Net"),
        "by_id": resource("part.yaml", p=ref("net")),
        "by_status": resource("part.yaml", p=attr("net", "status")),
    }
    plan = stack.plan(world.template(resources))
    assert sorted(actions(plan)) == ["by_id/net", "net"] and plan.deferred == ("by_status",)
    stack.apply(world.template(resources))
    assert len(networks(world)) == 3


def test_a_template_can_stand_in_for_the_type_that_it_uses(sandbox_world):
    world = sandbox_world
    world.template({"real": resource("Neutron::Net", name="wrapped")}, "part.yaml")
    environment = write(world.folder, "env.yaml", "resource_registry: {OS::Neutron::Net: part.yaml}")
    result = world.stack().apply(
        world.template({"net": resource("Neutron::Net")}), environments=[environment]
    )
    assert actions(result) == {"net/real": "create"} and list(networks(world)) == ["wrapped"]


def test_secrets_stay_masked_part_by_part_through_groups_and_templates(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    template(
        world.folder,
        """
        parameters: {data: {type: json}, items: {type: comma_delimited_list}}
        resources:
          open: {type: OS::Heat::Value, properties: {value: [{get_param: [data, open]}, {get_param: [items, 0]}]}}
          shut: {type: OS::Heat::CloudConfig, properties: {cloud_config: {a: {get_param: data}, b: {get_param: items}}}}
        outputs:
          config: {value: {get_resource: shut}}
        """,
        "part.yaml",
    )
    data = {"open": "plain-%index%", "shut": {"list_join": ["-", [{"get_param": "p"}, "%index%"]]}}
    member = resource("part.yaml", data=data, items=["seen", ref("random")])
    path = world.template(
        {"random": resource("Heat::RandomString"), **group(1, member)},
        parameters={"p": {"type": "string", "hidden": True}},
        outputs={"config": {"value": attr("g", "resource.0.config")}, "random": {"value": ref("random")}},
    )
    ran = world.cli("apply", "s", "-t", path, "--parameter", "p=canary", "--yes", "--json", "--debug")
    shown, values = ran.out + ran.err, stack.outputs()
    assert ran.code == 0 and "plain-0" in shown and "seen" in shown
    assert "canary" not in shown and values["random"] not in shown
    assert "canary-0" in values["config"] and values["random"] in values["config"]


def test_a_random_string_is_kept_until_its_salt_changes(sandbox_world):
    stack, values = sandbox_world.stack(), []
    for salt in "aab":
        resources = {"r": resource("Heat::RandomString", salt=salt)}
        stack.apply(sandbox_world.template(resources, outputs={"v": {"value": ref("r")}}))
        values.append(stack.output("v"))
    assert values[0] == values[1] != values[2]


@pytest.mark.parametrize("nested", [False, True])
def test_an_immutable_parameter_keeps_its_first_value(sandbox_world, nested):
    world, stack = sandbox_world, sandbox_world.stack()
    path = world.template({}, "part.yaml", parameters={"p": {"type": "number", "immutable": True}})
    if nested:
        path = world.template(
            {"part": resource("part.yaml", p={"get_param": "p"})}, parameters={"p": {"type": "number"}}
        )
    stack.apply(path, parameters={"p": 1})
    stack.apply(path, parameters={"p": "1"})
    with pytest.raises(hotplate.InputError, match="'p' is immutable"):
        stack.apply(parameters={"p": 2})


def test_a_custom_constraint_asks_the_cloud_about_new_values_only(world):
    stack = world.stack()
    path = world.template(
        {}, parameters={"p": {"type": "string", "constraints": [{"custom_constraint": "neutron.network"}]}}
    )
    with pytest.raises(hotplate.InputError, match="parameter 'p': there is no network 'mine'"):
        stack.apply(path, parameters={"p": "mine"})
    made = world.api.post("network", "networks", {"network": {"name": "mine"}})["network"]
    stack.apply(path, parameters={"p": "mine"})
    world.api.delete("network", f"networks/{made['id']}")
    assert stack.plan(path, parameters={"p": "mine"}).empty


def test_policies_from_the_template_and_the_environment(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    theirs = world.api.post("network", "networks", {"network": {"name": "theirs"}})["network"]["id"]

    def path(length):
        resources = {
            "external": {"type": "OS::Neutron::Net", "external_id": {"get_param": "id"}},
            "r": resource("Heat::RandomString", length=length),
            "g": {**group(1)["g"], "deletion_policy": "retain"},
        }
        return world.template(resources, parameters={"id": {"type": "string", "default": theirs}})

    stack.apply(path(4))
    assert ids(stack)["external"] == theirs
    guard = write(
        world.folder, "env.yaml", "resource_registry: {resources: {'r*': {restricted_actions: replace}}}"
    )
    with pytest.raises(hotplate.HotplateError, match="restricted_actions"):
        stack.apply(path(5), environments=[guard])
    stack.destroy()
    assert sorted(networks(world)) == ["net-0", "theirs"]


def test_a_delay_waits_at_the_listed_actions(sandbox_world):
    waits = []
    stack = sandbox_world.stack(
        on_event=lambda event: waits.append(event.action) if "waiting" in event.message else None
    )
    stack.apply(
        sandbox_world.template({"d": resource("Heat::Delay", min_wait=0.001, actions=["RESUME", "DELETE"])})
    )
    stack.suspend()
    assert waits == []
    stack.resume()
    stack.destroy()
    assert len(waits) == 2


def test_every_constraint_that_needs_the_cloud_has_a_kind():
    declared = [
        name for service in services.names() for name in services.declared(service, "CONSTRAINTS") or ()
    ]
    assert "cinder.vtype" in declared
    assert all(
        isinstance(custom_constraints.kind_of(name), Kind)
        for name in (*declared, *custom_constraints.OLD_NAMES)
    )


def test_a_field_is_traced_to_the_changed_parameters_behind_it(tmp_path):
    template(
        tmp_path,
        """
        parameters: {label: {type: string}, up: {type: boolean}}
        conditions: {up: {get_param: up}, down: {not: up}}
        resources:
          net:
            type: OS::Neutron::Net
            properties: {name: {get_param: label}, admin_state_up: {if: [down, false, true]}, shared: false}
        """,
        "part.yaml",
    )
    member = resource(
        "part.yaml",
        label={"list_join": ["", [{"get_param": "a"}, {"get_param": "b"}]]},
        up={"get_param": "c"},
    )
    declared = {name: {"type": "string"} for name in "abc"}
    path = write(
        tmp_path,
        "top.json",
        json.dumps({"heat_template_version": "pike", "parameters": declared, "resources": group(1, member)}),
    )
    before, after = (
        hot.load(path, parameters={"a": a, "b": "same", "c": c}) for a, c in (("x", "yes"), ("y", "no"))
    )
    [item] = hot.build(after, replace(CONTEXT, previous=before)).items
    while isinstance(item, Scope):
        [item] = item.expand(item.inputs, ScopeState("id", {}, {})).items
    assert [item.parameters(key) for key in ("name", "admin_state_up", "shared")] == [["a"], ["c"], []]


def test_a_handle_is_told_which_of_its_attributes_are_used(tmp_path):
    text = "resources: {h: {type: OS::Heat::WaitConditionHandle}}\noutputs: {o: {value: {get_attr: [h, curl_cli]}}}"
    template(tmp_path, text, "part.yaml")
    path = template(
        tmp_path,
        "resources: {p: {type: part.yaml}}\noutputs: {o: {value: {get_attr: [p, resource.h.token]}}}",
    )
    [scope] = hot.build(hot.load(path), CONTEXT).items
    [handle] = scope.expand(scope.inputs, ScopeState("id", {}, {})).items
    assert handle.defaults == {"used_attributes": ["curl_cli", "token"]}
