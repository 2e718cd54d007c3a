"""Stacks through Heat's API, judged by the cloud and by the command."""

import json
import signal

import pytest
import requests

from tests.support.served import template, trial, until
from tests.support.world import attr, ref, resource

NET = {
    "net": resource("Neutron::Net", name={"get_param": "name"}),
    "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.9.0.0/24"),
}
NAMED = {
    "parameters": {
        "name": {"type": "string"},
        "key": {"type": "string", "hidden": True, "default": "k3y-k3y"},
    }
}
INNER = template(
    {"one": trial(value={"get_param": "text"}), "file": trial(value={"get_file": "note.txt"})},
    parameters={"text": {"type": "string", "default": "usual"}},
    outputs={"said": {"value": attr("one", "output")}, "read": {"value": attr("file", "output")}},
)


def networks(world):
    return [each["name"] for each in world.api.list("network", "networks", project_id=world.project_id)]


def test_it_is_one_stack_through_the_api_and_the_command(world, serve):
    heat = serve(world).client()
    document = template(NET, **NAMED, outputs={"id": {"value": ref("net")}})
    stack = heat.create("web", document, parameters={"name": "first"}, tags="a,b")
    assert networks(world) == ["first"] and heat.get(f"{stack}/template") == document
    assert world.api.one("network", f"networks/{heat.outputs(stack)['id']}")["name"] == "first"
    assert (
        heat.show(stack)["parameters"] | {"name": "first", "key": "******"} == heat.show(stack)["parameters"]
    )
    [listed] = world.cli("list", "--json").json["stacks"]
    assert (listed["id"], listed["tags"]) == (stack.rpartition("/")[2], ["a", "b"])

    world.stack("web").apply(parameters={"name": "second"})
    shown = heat.show(stack)
    assert (shown["stack_status"], shown["parameters"]["name"]) == ("UPDATE_COMPLETE", "second")
    assert heat.events(stack)[-4:] == [
        ("web", "UPDATE_IN_PROGRESS"),
        ("net", "UPDATE_IN_PROGRESS"),
        ("net", "UPDATE_COMPLETE"),
        ("web", "UPDATE_COMPLETE"),
    ]
    assert heat.update(stack, parameters={"name": "third"})["tags"] == ["a", "b"]
    assert networks(world) == ["third"] and world.stack("web").plan().empty

    world.stack("other").apply(template({"a": trial()}))
    assert heat.names() == ["other", "web"] and heat.show("stacks/other")["stack_status"] == "CREATE_COMPLETE"
    heat.call("DELETE", "stacks/other")
    until(lambda: heat.names() == ["web"])
    assert world.stack("other").info() is None
    world.stack("web").destroy()
    assert (
        heat.show(stack)["stack_status"] == "DELETE_COMPLETE" and heat.refusal("GET", "stacks/web")[0] == 404
    )
    assert heat.names() == [] and sorted(heat.names(show_deleted=True)) == ["other", "web"]
    assert heat.create("web", template({"a": trial()})) != stack and world.leftovers() == []


def test_a_run_of_the_command_holds_the_same_lock(sandbox_world, heat):
    file = sandbox_world.template({"slow": trial(wait_secs=-1, action_wait_secs={"delete": 0})})
    with sandbox_world.spawn("apply", "s", "-t", file, "--yes") as run:
        try:
            until(lambda: heat.names() and heat.resources("stacks/s") == {"slow": "CREATE_IN_PROGRESS"})
            assert heat.refusal("PUT", "stacks/s", {"template": template({})})[0] == 409
        finally:
            run.kill()
    assert "killed" in heat.wait("stacks/s", "CREATE_FAILED")["stack_status_reason"]
    heat.update("stacks/s", template({"slow": trial()}))
    assert heat.resources("stacks/s")["slow"].endswith("COMPLETE")


def test_data_is_lost_only_with_consent_and_protection_always_holds(world, serve):
    heat = serve(world).client()
    disk, empty = template({"disk": resource("Cinder::Volume", size=1)}), template({"a": trial()})
    stack = heat.create("s", disk)
    [deleted] = heat.call("PUT", f"{stack}/preview", {"template": empty})["resource_changes"]["deleted"]
    assert deleted["resource_name"] == "disk" and deleted["erases"]
    status, message = heat.refusal("PUT", stack, {"template": empty})
    assert status == 400 and "delete disk" in message and "allow-data-loss" in message
    assert heat.show(stack)["stack_status"] == "CREATE_COMPLETE"

    heat.update(stack, environment={"hotplate": {"protect": ["disk"]}}, tags="allow-data-loss")
    for method, body in (("PUT", {"template": empty}), ("DELETE", None)):
        status, message = heat.refusal(method, stack, body)
        assert status == 400 and "protect" in message
    assert len(world.api.list("volume", "volumes")) == 1

    heat.update(stack, environment={"hotplate": {"protect": []}})
    assert heat.refusal("PUT", stack, {"template": empty, "tags": "other"})[0] == 400
    heat.update(stack, empty)
    assert world.api.list("volume", "volumes") == []


def test_nested_templates_and_groups_are_stacks(heat):
    group = resource("Heat::ResourceGroup", count={"get_param": "size"}, resource_def={"type": "inner.yaml"})
    document = template(
        {"group": group, "after": trial(value=attr("group", "resource.0.said"))},
        parameters={"size": {"type": "number"}},
    )
    stack = heat.create("s", document, files={"inner.yaml": INNER, "note.txt": "é\n"}, parameters={"size": 2})
    assert heat.resources(stack, "required_by") == {"group": ["after"], "after": []}
    members = f"stacks/{heat.resources(stack, 'physical_resource_id')['group']}"
    assert heat.show(members)["parent"] == stack.rpartition("/")[2]
    assert heat.resources(members, "resource_type") == {"0": "inner.yaml", "1": "inner.yaml"}
    last = f"stacks/{heat.resources(members, 'physical_resource_id')['1']}"
    assert heat.outputs(last) == {"said": "usual", "read": "é\n"} and heat.get(f"{last}/template") == INNER
    assert heat.show(f"stacks/{heat.show(last)['stack_name']}") == heat.show(last)
    assert len(heat.get(f"{stack}/resources", nested_depth=2)["resources"]) == 8
    assert heat.names() == ["s"] and len(heat.names(show_nested=True)) == 4
    order = heat.events(stack, nested_depth=5)
    assert (
        order.index(("one", "CREATE_COMPLETE"))
        < order.index(("group", "CREATE_COMPLETE"))
        < order.index(("after", "CREATE_IN_PROGRESS"))
    )
    assert heat.refusal("DELETE", members)[0] == 400

    heat.update(stack, parameters={"size": 1}, files={"note.txt": "new"})
    assert (
        heat.resources(members) == {"0": "UPDATE_COMPLETE"}
        and heat.show(last)["stack_status"] == "DELETE_COMPLETE"
    )
    first = f"stacks/{heat.resources(members, 'physical_resource_id')['0']}"
    assert heat.outputs(first)["read"] == "new"


def test_a_patch_keeps_what_it_leaves_out(sandbox_world, heat):
    def showing(*names):
        parameters = {name: {"type": "string", "default": "usual"} for name in names}
        return template(
            {"a": trial()}, parameters=parameters, outputs={n: {"value": {"get_param": n}} for n in names}
        )

    stack = heat.create(
        "s", showing("a", "b", "c"), parameters={"a": "1"}, environment={"parameters": {"b": "2"}}
    )
    heat.update(stack, environment={"parameters": {"c": "3"}})
    assert heat.outputs(stack) == {"a": "1", "b": "2", "c": "3"}
    assert heat.get(f"{stack}/environment")["parameters"] == {"a": "1", "b": "2", "c": "3"}
    heat.call("PATCH", stack, {"template": showing("a", "b"), "clear_parameters": ["a"]})
    heat.wait(stack, "UPDATE_COMPLETE")
    assert heat.outputs(stack) == {"a": "usual", "b": "2"}
    heat.update(stack, showing("a", "b"))
    assert heat.outputs(stack) == {"a": "usual", "b": "usual"}

    # Two files that the command read under one spelling stay two.
    for folder in ("x", "y"):
        sandbox_world.template(
            INNER["resources"],
            f"{folder}/inner.yaml",
            parameters=INNER["parameters"],
            outputs=INNER["outputs"],
        )
        (sandbox_world.folder / folder / "note.txt").write_text(folder)
    both = {name: resource(f"{name}/inner.yaml") for name in "xy"}
    outputs = {name: {"value": attr(name, "read")} for name in "xy"} | {"said": {"value": attr("x", "said")}}
    sandbox_world.stack("own").apply(sandbox_world.template(both, outputs=outputs))
    heat.update("stacks/own", environment={"parameter_defaults": {"text": "new"}})
    assert heat.outputs("stacks/own") == {"x": "x", "y": "y", "said": "new"}


def test_failures_rollbacks_and_cancels(heat):
    def of(**more):
        return template({"a": trial(value="old"), **{name: trial(**each) for name, each in more.items()}})

    for_ever = {"action_wait_secs": {"create": -1}}
    stack = heat.begin("s", of(b={"fail": True}), disable_rollback=False)
    assert "as its property fail asks" in heat.wait(stack, "ROLLBACK_COMPLETE")["stack_status_reason"]
    assert heat.resources(stack) == {} and heat.names() == ["s"]
    heat.update(stack, of(), disable_rollback=True)

    heat.call("PUT", stack, {"template": of(b={"fail": True})})
    assert "resources.b" in heat.wait(stack, "UPDATE_FAILED")["stack_status_reason"]
    assert heat.resources(stack) == {"a": "CREATE_COMPLETE", "b": "CREATE_FAILED"}
    heat.update(stack, of())
    for action, status, left in (
        ("cancel_update", "ROLLBACK_COMPLETE", {"a"}),
        ("cancel_without_rollback", "UPDATE_FAILED", {"a", "c"}),
    ):
        heat.call("PUT", stack, {"template": of(c=for_ever)})
        assert heat.show(stack)["stack_status"] == "UPDATE_IN_PROGRESS"
        until(lambda: heat.resources(stack).get("c") == "CREATE_IN_PROGRESS")
        assert heat.refusal("POST", f"{stack}/actions", {"suspend": None})[0] == 409
        heat.act(stack, action, status)
        assert heat.resources(stack).keys() == left
    assert heat.refusal("POST", f"{stack}/actions", {"cancel_update": None})[0] == 400

    heat.call("PUT", stack, {"template": of(d=for_ever)})
    until(lambda: heat.resources(stack).get("d") == "CREATE_IN_PROGRESS")
    assert heat.delete(stack)["deletion_time"]


@pytest.mark.exhaustive_on_the_lab
def test_actions_snapshots_and_healing(world, serve):
    heat = serve(world).client()
    machine = resource(
        "Nova::Server", image="cirros", flavor="m1.tiny", networks=[{"allocate_network": "none"}]
    )
    stack = heat.create("s", template({"vm": machine, "net": resource("Neutron::Net", name="mine")}))
    ids = heat.resources(stack, "physical_resource_id")
    heat.act(stack, "suspend", "SUSPEND_COMPLETE")
    assert world.api.one("compute", f"servers/{ids['vm']}")["status"] == "SUSPENDED"
    assert "suspended" in heat.refusal("PATCH", stack, {})[1]
    heat.act(stack, "resume", "RESUME_COMPLETE")
    heat.call("PATCH", f"{stack}/resources/vm", {"mark_unhealthy": True})
    heat.act(stack, "check", "CHECK_COMPLETE")
    heat.update(stack)
    assert heat.resources(stack, "physical_resource_id") == ids
    world.api.put("network", f"networks/{ids['net']}", {"network": {"name": "theirs"}})
    heat.act(stack, "check", "CHECK_FAILED")
    assert heat.resources(stack) == {"vm": "CHECK_COMPLETE", "net": "CHECK_FAILED"}

    snapshot = f"{stack}/snapshots/" + heat.call("POST", f"{stack}/snapshots", {"name": "one"})["id"]
    heat.wait(stack, "SNAPSHOT_COMPLETE")
    assert heat.get(snapshot)["snapshot"]["status"] == "COMPLETE"
    heat.call("POST", f"{snapshot}/restore")
    assert "allow-data-loss" in heat.wait(stack, "RESTORE_FAILED")["stack_status_reason"]

    heat.call("PATCH", f"{stack}/resources/vm", {"mark_unhealthy": True})
    assert "vm is marked unhealthy" in heat.refusal("PATCH", stack, {})[1]
    heat.update(stack, tags="allow-data-loss")
    [server] = world.api.list("compute", "servers")
    assert server["id"] != ids["vm"] and networks(world) == ["mine"]
    heat.update(stack)
    assert heat.resources(stack, "physical_resource_id")["vm"] == server["id"]
    heat.call("POST", f"{snapshot}/restore")
    heat.wait(stack, "RESTORE_COMPLETE")
    heat.call("DELETE", snapshot)
    until(lambda: not heat.get(f"{stack}/snapshots")["snapshots"])
    heat.delete(stack)
    assert world.leftovers() == []


def test_hooks_wait_across_a_restart(sandbox_world, serve):
    server = serve(sandbox_world)
    heat, hooks = server.client(), {"*": {"hooks": ["pre-create", "pre-update"]}}
    body = {"environment": {"resource_registry": {"resources": hooks}}}

    def waits(action):
        reason = f"{action} paused until Hook pre-{action.lower()} is cleared"
        until(lambda: {("a", reason), ("b", reason)} <= set(heat.events(stack, "resource_status_reason")))

    def clear(name, hook):
        heat.call("POST", f"{stack}/resources/{name}/signal", {"unset_hook": hook})

    stack = heat.begin("s", template({"a": trial(), "b": trial()}), **body)
    waits("CREATE")
    assert heat.refusal("POST", f"{stack}/resources/a/signal", {"unset_hook": "post-create"})[0] == 400
    clear("b", "pre-create")
    until(lambda: heat.resources(stack) == {"a": "INIT_COMPLETE", "b": "CREATE_COMPLETE"})
    server.stop(signal.SIGKILL)
    server.start()
    clear("a", "pre-create")
    heat.wait(stack, "CREATE_COMPLETE")

    heat.call("PUT", stack, {"template": template({"a": trial(value="new"), "b": trial()}), **body})
    waits("UPDATE")
    clear("a", "pre-update")
    until(lambda: heat.resources(stack)["a"] == "UPDATE_COMPLETE")
    assert heat.show(stack)["stack_status"] == "UPDATE_IN_PROGRESS"
    clear("b", "pre-update")
    heat.wait(stack, "UPDATE_COMPLETE")


def test_lists_are_filtered_sorted_and_paged(sandbox_world, serve):
    heat = serve(sandbox_world, "--hidden-tag", "quiet").client()
    for name, tags in (("b", "x"), ("a", "x,y"), ("c", ""), ("d", "quiet")):
        stack = heat.create(name, template({"a": trial(), "b": trial()}), tags=tags)
    assert heat.names() == ["c", "a", "b"] and heat.names(show_hidden=True)[0] == "d"
    assert heat.names(tags="x,y") == ["a"] and heat.names(not_tags_any="x,y") == ["c"]
    assert heat.names(name="b") == ["b"] and heat.names(status="FAILED") == []
    page = heat.get("stacks", sort_keys="stack_name", sort_dir="asc", limit=2, with_count=True)
    assert [each["stack_name"] for each in page["stacks"]] == ["a", "b"] and page["count"] == 3
    assert [each["stack_name"] for each in heat.get(page["links"][0]["href"])["stacks"]] == ["c"]
    events = heat.get(f"{stack}/events")["events"]
    assert heat.get(f"{stack}/events", marker=events[1]["id"], limit=2)["events"] == events[2:4]
    assert heat.get(f"{stack}/events", sort_dir="desc", limit=1)["events"] == events[-1:]
    assert heat.events(stack, resource_name="a", resource_status="COMPLETE") == [("a", "CREATE_COMPLETE")]
    assert heat.get(events[1]["links"][0]["href"])["event"]["resource_type"] == "OS::Heat::TestResource"


def test_bad_requests_say_what_is_wrong_and_change_nothing(heat):
    good = {"stack_name": "s", "template": template({"a": trial()})}
    for change, expected in (
        ({"stack_name": "1/x"}, "cannot be the name"),
        ({"stack_name": 5}, "stack_name must be text"),
        ({"template": None}, "No template"),
        ({"template": "a: [b"}, "line"),
        ({"template": template({"a": trial(valeu=1)})}, "resources.a.properties.valeu"),
        (
            {"template": template({"a": {"type": "inner.yaml"}})},
            "'inner.yaml' is not among those that were sent",
        ),
        (
            {"template": template({}, parameters={"p": {"type": "string"}})},
            "The Parameter (p) was not provided.",
        ),
        ({"parameters": {"p": 1}}, "no parameter 'p'"),
        ({"template": "heat_template_version: wallaby\nresources: &x\n  a: *x\n"}, "line 3"),
        ({"template": {"heat_template_version": json.loads("[" * 200 + "]" * 200)}}, "nested too deeply"),
        ({"timeout_mins": 10**6}, "at most 1440"),
        ({"files": {"a": 1}}, "must be text"),
        ({"environment_files": ["gone.yaml"]}, "gone.yaml"),
        ({"timeout_mins": -1}, "timeout_mins"),
        ({"disable_rollback": "perhaps"}, "true or false"),
        ({"tags": [1]}, "tags"),
        ({"adopt_stack_data": "{}"}, "not supported"),
    ):
        status, message = heat.refusal("POST", "stacks", good | change)
        assert status == 400 and expected in message, message
    assert heat.http.post(f"{heat.root}/stacks", data=b"\xff{").status_code == 400
    assert (
        heat.http.post(f"{heat.root}/software_configs", data=b'{"options": {"a": 1e999}}').status_code == 400
    )
    assert heat.refusal("POST", "stacks", ["s"])[0] == 400 and heat.names(show_deleted=True) == []
    stack = heat.create("s", good["template"])
    assert heat.refusal("POST", "stacks", good)[0] == 409
    for path in (
        "stacks/%00",
        f"{stack}/resources/b",
        f"{stack}/outputs/b",
        f"{stack}/snapshots/b",
        "nothing",
    ):
        assert heat.refusal("GET", path)[0] == 404, path
    for query in ({"limit": "x"}, {"sort_keys": "size"}, {"sort_dir": "up"}):
        assert heat.refusal("GET", "stacks", **query)[0] == 400


@pytest.mark.real
def test_deployments_and_handles_are_signalled_in_a_guests_place(lab_world, serve):
    heat = serve(lab_world).client()
    run = resource("Heat::SoftwareDeployment", server=ref("box"), config=ref("config"))
    resources = {
        "box": resource("Heat::DeployedServer"),
        "config": resource("Heat::SoftwareConfig", group="script", config="true"),
        "first": run,
        "second": run | {"depends_on": "first"},
        "handle": resource("Heat::SwiftSignalHandle"),
        "wait": resource("Heat::SwiftSignal", handle=ref("handle"), timeout=300),
    }
    stack = heat.begin(
        "s",
        template(resources, outputs={n: {"value": attr(n, "deploy_stdout")} for n in ("first", "second")}),
    )

    def polled(count):
        is_made = heat.resources(stack).get("box") == "CREATE_COMPLETE"
        found = is_made and heat.get(f"{stack}/resources/box/metadata")["metadata"]["deployments"]
        return found and len(found) == count and found

    [entry] = until(lambda: polled(1))
    [url] = [each["value"] for each in entry["inputs"] if each["name"] == "deploy_signal_id"]
    assert requests.post(url[:-6] + "AAAAAA", json={}).status_code == 404
    assert requests.post(url, json={"deploy_stdout": "by URL"}).status_code == 200
    until(lambda: polled(2))
    heat.call("POST", f"{stack}/resources/second/signal", {"deploy_stdout": "by token"})
    until(lambda: heat.resources(stack)["wait"] == "CREATE_IN_PROGRESS")
    heat.call("POST", f"{stack}/resources/handle/signal", {"status": "SUCCESS"})
    heat.wait(stack, "CREATE_COMPLETE")
    assert heat.outputs(stack) == {"first": "by URL", "second": "by token"}
    key = heat.resources(stack, "physical_resource_id")["first"]
    assert (
        heat.get(f"software_deployments/{key}")["software_deployment"]["output_values"]["deploy_stdout"]
        == "by URL"
    )
    assert heat.get(f"software_configs/{key}")["software_config"]["config"] == "true"
    heat.delete(stack)
    assert lab_world.leftovers() == []


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_rollback_undoes_what_earlier_runs_of_the_operation_made(sandbox_world, serve, is_killed):
    server = serve(sandbox_world)
    heat, slow = server.client(), trial(action_wait_secs={"delete": 2})
    first = {"disk": resource("Cinder::Volume", size=1), "slow": slow | {"depends_on": "disk"}}
    document = template(first | {"bad": trial(fail=True) | {"depends_on": "slow"}})
    hook = {} if is_killed else {"resource_registry": {"resources": {"bad": {"hooks": "pre-create"}}}}
    stack = heat.begin("s", document, environment=hook, disable_rollback=False)
    if is_killed:
        until(lambda: heat.show(stack)["stack_status"] == "ROLLBACK_IN_PROGRESS")
        server.stop(signal.SIGKILL)
        server.start()
    else:
        until(lambda: heat.request("POST", f"{stack}/resources/bad/signal", {"unset_hook": "pre-create"}).ok)
    assert "as its property fail asks" in heat.wait(stack, "ROLLBACK_COMPLETE")["stack_status_reason"]
    assert sandbox_world.leftovers() == [] and heat.events(stack).count(("disk", "CREATE_IN_PROGRESS")) == 1
    heat.delete(stack)


def test_a_cancel_that_comes_too_late_does_not_claim_a_rollback(heat):
    def saying(text, seconds):
        return template(
            {"a": trial(value=text, action_wait_secs={"update": seconds})},
            outputs={"said": {"value": attr("a", "output")}},
        )

    stack = heat.create("s", saying("old", 0))
    heat.call("PUT", stack, {"template": saying("new", 0.2)})
    until(lambda: heat.resources(stack))
    heat.request("POST", f"{stack}/actions", {"cancel_update": None})
    status = until(lambda: "PROGRESS" not in (now := heat.show(stack)["stack_status"]) and now)
    assert (status == "ROLLBACK_COMPLETE") == (heat.outputs(stack)["said"] == "old")


def test_a_rollback_takes_back_the_consent_and_does_not_wait_out_a_delay(heat):
    stack = heat.create("s", template({}), tags="prod")
    failing = {"template": template({"a": trial(fail=True)}), "tags": "allow-data-loss"}
    heat.call("PUT", stack, failing | {"disable_rollback": False})
    assert heat.wait(stack, "ROLLBACK_COMPLETE")["tags"] == ["prod"]
    heat.call("PUT", stack, failing | {"template": template({"d": resource("Heat::Delay", min_wait=10**6)})})
    until(lambda: heat.resources(stack).get("d") == "CREATE_IN_PROGRESS")
    assert heat.act(stack, "cancel_update", "ROLLBACK_COMPLETE")["tags"] == ["prod"]


def test_a_delete_names_the_copies_that_stay(sandbox_world, heat):
    stack = heat.create("s", template({"disk": resource("Cinder::Volume", size=1)}))
    heat.call("POST", f"{stack}/snapshots", {"name": "one"})
    heat.wait(stack, "SNAPSHOT_COMPLETE")
    reason = heat.delete(stack)["stack_status_reason"]
    [copy] = sandbox_world.api.list("volume", "volumes")
    assert copy["name"] in reason
