"""Policies' URLs, called by hand, by Aodh and by Alertmanager."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.support.served import template, trial, until
from tests.support.world import attr, ref, resource

MEMBER = resource("Neutron::SecurityGroup", name="member")


def policy(step, **more):
    how = {"adjustment_type": "change_in_capacity", "scaling_adjustment": step}
    return resource("Heat::ScalingPolicy", auto_scaling_group_id=ref("group"), **how, **more)


def scaled(**more):
    group = resource("Heat::AutoScalingGroup", min_size=1, max_size=5, resource=MEMBER)
    urls = {name: {"value": attr(name, "alarm_url")} for name in ("up", "down")}
    resources = {"group": group, "up": policy(1), "down": policy(-1, cooldown=600), **more}
    return template(resources, outputs=urls | {"signal": {"value": attr("up", "signal_url")}})


def size(world):
    return len(world.api.list("network", "security-groups", name="member", project_id=world.project_id))


def signals(heat, stack, count):
    """Waits until so many have been dealt with."""
    until(lambda: len(heat.events(stack, resource_action="SIGNAL")) == count)


def credentials(api):
    return api.list("identity", f"users/{api.user_id}/application_credentials")


def test_a_url_scales_one_group_once_and_can_be_revoked(sandbox_world, serve):
    world = sandbox_world
    server = serve(world, cloud=world.admin_cloud)
    heat = server.client()
    slow = scaled(net=resource("Neutron::Net", name="mine"))
    slow["resources"]["up"] = policy(1, cooldown=3)
    stack = heat.create("s", slow)
    urls, [net] = heat.outputs(stack), world.api.list("network", "networks", name="mine")
    world.api.put("network", f"networks/{net['id']}", {"network": {"name": "drifted"}})
    assert requests.post(urls["up"] + "x").status_code == 404 and requests.get(urls["up"]).status_code == 405
    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(lambda _: requests.post(urls["up"], data="any text").json(), range(10)))
    assert any(each["accepted"] for each in replies)
    until(lambda: heat.events(stack, resource_action="SIGNAL"))
    assert size(world) == 2 and world.api.one("network", f"networks/{net['id']}")["name"] == "drifted"
    assert (
        heat.show(stack)["stack_status"] == "CREATE_COMPLETE"
        and urls["up"][-12:] not in server.log.read_text()
    )

    world.stack("s").apply(replace=["up"], allow_data_loss=True)
    assert requests.post(urls["up"]).status_code == 404 and heat.outputs(stack)["up"].startswith(server.url)
    until(lambda: requests.post(urls["down"]).json()["accepted"])
    until(lambda: heat.get(f"{stack}/resources/down/metadata")["metadata"]["scaling_in_progress"] is False)
    assert size(world) == 1 and "cooling down" in requests.post(urls["down"]).json()["reason"]

    # Whoever chose the template last lends their rights, and no longer anyone else.
    colleague = world.add_user("colleague")[1]
    assert len(credentials(world.api)) == 1
    theirs, stuck = server.client(colleague), scaled(stuck=trial(action_wait_secs={"create": -1}))
    theirs.call("PUT", stack, {"template": stuck, "tags": "allow-data-loss"})
    until(lambda: heat.resources(stack).get("stuck") == "CREATE_IN_PROGRESS")
    heat.act(stack, "cancel_without_rollback", "UPDATE_FAILED")
    assert requests.post(urls["down"]).status_code == 404  # it is their template now, and not in full
    theirs.update(stack, scaled())
    assert "accepted" in requests.post(urls["down"]).json()
    assert len(credentials(colleague)) == 1 and credentials(world.admin) == []
    theirs.delete(stack)
    until(lambda: credentials(colleague) == [])
    heat.create("another", template({}))
    until(lambda: credentials(world.api) == [])
    assert requests.post(urls["down"]).status_code == 404


def test_a_tenants_server_refuses_an_alarm_that_it_could_not_hear(sandbox_world, heat):
    action = {"list_join": ["", ["trust+", attr("up", "signal_url")]]}
    document = scaled(alarm=resource("Aodh::EventAlarm", alarm_actions=[action]))
    status, message = heat.refusal("POST", "stacks", {"stack_name": "s", "template": document})
    assert status == 400 and "alarm_url" in message and heat.names() == []
    sandbox_world.stack("s").apply(document)
    assert "alarm_url" in heat.refusal("PATCH", "stacks/s", {})[1]


def test_a_credential_is_made_again_if_it_has_gone_and_is_never_left_behind(world, serve):
    heat = serve(world, cloud=world.admin_cloud).client()
    stack = heat.create("s", scaled())
    [first] = credentials(world.api)
    world.api.delete("identity", f"users/{world.api.user_id}/application_credentials/{first['id']}")
    heat.update(stack)
    assert len(credentials(world.api)) == 1 and requests.post(heat.outputs(stack)["up"]).json()["accepted"]
    signals(heat, stack, 1)
    world.stack("s").destroy()
    assert heat.names() == [] and credentials(world.api) == []


@pytest.mark.real
def test_aodh_and_alertmanager_scale_it(lab_world, serve, tmp_path):
    from tests.support.alarms import alertmanager, fire_alarm

    world, heat = lab_world, serve(lab_world, cloud=lab_world.admin_cloud).client()
    trusted = {"list_join": ["", ["trust+", attr("up", "signal_url")]]}
    alarms = {
        "plain": resource("Aodh::EventAlarm", event_type="load", alarm_actions=[attr("up", "alarm_url")]),
        "trusted": resource("Aodh::EventAlarm", event_type="load", alarm_actions=[trusted]),
    }
    stack = heat.create("s", scaled(**alarms, other=trial()))
    for count, name in enumerate(alarms, 1):
        fire_alarm(world.api, heat.resources(stack, "physical_resource_id")[name])
        signals(heat, stack, count)
        assert size(world) == 1 + count
    with alertmanager(tmp_path, heat.outputs(stack)["up"]) as manager:
        manager.fire()
        signals(heat, stack, 3)
        log = next(world.folder.glob("serve-*.log"))
        calls = log.read_text().count("/v1/signal/")
        manager.resolve()
        until(lambda: log.read_text().count("/v1/signal/") > calls)
    heat.update(stack)
    assert size(world) == 4
    heat.delete(stack)
    until(lambda: world.leftovers() == [])
