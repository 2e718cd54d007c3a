"""Alarms that call policies."""

import pytest

import hotplate
from hotplate.hot.type_index import all_types
from tests.scaling.helpers import URLS, alarm, group, members, outcome, policy, scaling, trusted
from tests.stacks.conftest import in_heat  # noqa: F401 (a fixture)
from tests.stacks.heat import template
from tests.support.alarms import alertmanager, fire_alarm, webhook
from tests.support.api import eventually
from tests.support.world import actions, attr, ids


def calls(world, alarm_id):
    body = world.api.one("alarming", f"alarms/{alarm_id}")
    return body["alarm_actions"] + body["ok_actions"]


def test_an_alarm_follows_its_policies_urls_and_never_shows_them(world):
    stack = world.stack()
    stack.apply(file := scaling(world, hot=alarm()))
    alarm_id = ids(stack)["hot"]
    assert calls(world, alarm_id) == [] and stack.plan(file).empty
    fire_alarm(world.api, alarm_id)
    assert actions(stack.apply(signal_urls=URLS)) == {"hot": "update"}
    old = stack.output("alarm_url")
    assert calls(world, alarm_id) == [old, f"trust+{URLS.stack}/resources/down/signal"]
    ran = world.cli("apply", "s", "-t", file, "--replace", "up", "--yes", "--debug")
    new = stack.output("alarm_url")
    assert calls(world, alarm_id)[0] == new != old
    assert stack.resource("hot").status == "alarm"  # an update keeps its state
    for said in (ran, world.cli("show", "s", "hot", "--json")):
        assert said.code == 0 and not any(url.rpartition("/")[2] in said.out + said.err for url in (old, new))
    stack.destroy()


@pytest.mark.real
def test_aodh_calls_both_urls(lab_world):
    world, stack = lab_world, lab_world.stack()
    with webhook() as (url, next_call):
        stack.apply(scaling(world, hot=alarm()), signal_urls=hotplate.SignalUrls(f"{url}/keys", f"{url}/s"))
        fire_alarm(world.api, alarm_id := ids(stack)["hot"])
        path, headers, body = next_call()
        assert path == f"/keys/{stack.policies()[1].key}" and "X-Auth-Token" not in headers
        assert (body["alarm_id"], body["previous"], body["current"]) == (
            alarm_id,
            "insufficient data",
            "alarm",
        )
        fire_alarm(world.api, alarm_id, "ok")
        path, headers, body = next_call()
    assert (path, body["current"]) == ("/s/resources/down/signal", "ok")
    subject = {"X-Subject-Token": headers["X-Auth-Token"]}
    token = world.admin.call("GET", "identity", "auth/tokens", headers=subject)["token"]
    assert token["project"]["id"] == world.project_id and "OS-TRUST:trust" in token


@pytest.mark.real
def test_alertmanager_calls_a_webhook(tmp_path):
    with webhook() as (url, next_call), alertmanager(tmp_path, f"{url}/key") as manager:
        for act, status in ((manager.fire, "firing"), (manager.resolve, "resolved")):
            act()
            path, _, body = next_call()
            assert (path, body["status"]) == ("/key", status)


def test_what_aodh_would_refuse_is_refused_before_any_write(sandbox_world):
    world = sandbox_world
    with pytest.raises(hotplate.InputError, match="must be a URL"):
        hotplate.validate(scaling(world, hot=alarm(alarm_actions=["up"])))
    with pytest.raises(hotplate.Refused, match="only from an administrator"):
        world.stack().apply(logging := scaling(world, hot=alarm(ok_actions=["log://"])))
    assert members(world) == 0
    assert actions(world.stack(admin=True).apply(logging))["hot"] == "create"


def test_an_alarm_does_without_a_policy_that_is_mapped_to_nothing(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    nothing = {"resource_registry": {"OS::Heat::ScalingPolicy": "OS::Heat::None"}}
    stack.apply(scaling(world, hot=alarm(alarm_actions=[attr("up", "alarm_url")])), environments=[nothing])
    assert calls(world, ids(stack)["hot"]) == [] and stack.plan().empty


@pytest.mark.real
def test_each_property_and_attribute_of_heats_is_ours(lab_world):
    ours = {name: kind for name, kind in all_types().items() if "::Aodh::" in name or "ScalingPolicy" in name}
    assert len(ours) == 8
    for name, kind in ours.items():
        heats = lab_world.api.get("heat", f"resource_types/{name}")
        assert heats["properties"].keys() == kind.fields.keys(), name
        assert heats["attributes"].keys() == kind.attributes.keys(), name


@pytest.mark.real
@pytest.mark.exhaustive_on_the_lab
def test_a_stack_that_heat_has_scaled_is_adopted(lab_world, in_heat):  # noqa: F811
    world, stack = lab_world, lab_world.stack("new")
    hot = alarm(alarm_actions=[trusted(attr("up", "signal_url"))])
    resources = {"pool": group(desired_capacity=1), "up": policy(1), "hot": hot}
    heat = in_heat(template(resources))
    world.api.post("heat", f"{heat.path}/resources/up/signal")
    eventually(lambda: members(world) == 2)
    eventually(
        lambda: not world.api.one("heat", f"{heat.path}/resources/pool/metadata")["scaling_in_progress"]
    )
    [heats] = calls(world, alarm_id := heat.id_of("hot"))

    ran = world.cli("adopt", "new", "--from-heat", "old", "--yes")
    assert ran.code == 0 and "until the next apply gives it new ones" in " ".join((ran.out + ran.err).split())
    assert calls(world, alarm_id) == [heats] and stack.policies()[0].group == "pool"
    assert actions(stack.apply(world.template(resources), signal_urls=URLS)) == {"hot": "update"}
    ran = world.cli("release", "old", "--yes")
    assert ran.code == 0, ran.out + ran.err
    assert calls(world, alarm_id) == [f"trust+{URLS.stack}/resources/up/signal"] and members(world) == 2
    assert outcome(stack.signal("up")) == (2, 3) and stack.plan().empty
    stack.destroy()
    assert world.leftovers() == []
