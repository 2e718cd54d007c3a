import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import hotplate
from tests.hot.deployments.helpers import (
    ALL,
    containers,
    deployment,
    environment,
    guest,
    inputs_of,
    played,
    polled,
    script,
    simple,
)
from tests.services.nova.helpers import server, user_data_of, writes
from tests.support.api import eventually
from tests.support.world import actions, attr, ids, ref, resource


@pytest.fixture
def world(sandbox_world):
    return sandbox_world


def test_every_action_runs_once_and_nothing_is_left(world):
    stack = world.stack()
    stack.apply(simple(world, actions=ALL))
    web = ids(stack)["web"]
    assert stack.plan(simple(world, actions=ALL)).empty

    shown = world.cli(
        "plan", "s", "-t", simple(world, "echo new", actions=ALL, input_values={"port": 81})
    ).out
    assert "it runs UPDATE through Swift" in shown and "port: 81" in shown and "takes down" not in shown
    assert [line.split() for line in shown.splitlines()].count(["+", "echo", "new"]) == 2
    assert actions(stack.apply(simple(world, "echo new", actions=ALL))) == {
        "script": "update",
        "deploy": "update",
    }
    stack.suspend()
    stack.resume()
    stack.apply(world.template({"web": guest()}))
    assert played(world, web) == [
        f"deploy {action}" for action in ("CREATE", "UPDATE", "SUSPEND", "RESUME", "DELETE")
    ]
    assert polled(world)[0]["deployments"] == []
    stack.destroy()
    assert world.leftovers() == [] and containers(world) == []


def test_an_unlisted_action_runs_nothing(world):
    stack = world.stack()
    stack.apply(simple(world, actions=["CREATE"]))
    result = stack.apply(simple(world, "echo new", actions=["CREATE"]))
    assert [change.reason for change in result.changes if change.address == "deploy"] == [
        "nothing is run now"
    ]
    assert stack.plan(simple(world, "echo new", actions=["CREATE"])).empty
    assert played(world, ids(stack)["web"]) == ["deploy CREATE"]


def test_a_config_keeps_its_details_through_templates_and_groups(world):
    """Two configs with one text, as a file that is used twice gives."""
    parameters = {"config": {"type": "string"}, "servers": {"type": "json"}}
    group = resource(
        "Heat::SoftwareDeploymentGroup", servers={"get_param": "servers"}, config={"get_param": "config"}
    )
    outputs = {
        "words": {"value": attr("group", "word")},
        "codes": {"value": attr("group", "deploy_status_codes")},
    }
    world.template({"group": group}, "inner.yaml", parameters=parameters, outputs=outputs)

    def template(default):
        resources = {
            "web": resource("Heat::ResourceGroup", count=2, resource_def=guest()),
            "twin": script(inputs=[{"name": "who", "default": "twin"}]),
            "script": script(inputs=[{"name": "who", "default": default}], outputs=[{"name": "word"}]),
            "inner": resource("inner.yaml", config=ref("script"), servers=attr("web", "refs_map")),
        }
        wanted = {"all": {"value": attr("inner")}, "text": {"value": ref("script")}}
        return world.template(resources, outputs=wanted)

    stack = world.stack()
    stack.apply(template("one"))
    words = dict.fromkeys("01", "word from the sandbox")
    assert stack.output("all") == {"words": words, "codes": {"0": 0, "1": 0}}
    assert type(stack.output("text")) is str
    changed = actions(stack.apply(template("two")))
    assert changed == dict.fromkeys(("script", "inner/group/0", "inner/group/1"), "update")
    assert [inputs_of(document["deployments"][0])["who"] for document in polled(world)] == ["two", "two"]


def test_a_failure_is_shown_and_then_run_again(world):
    stack = world.stack()
    world.sandbox.fail_guest(message="no such package")
    with pytest.raises(
        hotplate.HotplateError, match=r"(?s)CREATE failed on web, with exit code 1.*no such package"
    ):
        stack.apply(simple(world))
    stack.apply(simple(world))
    with pytest.raises(hotplate.HotplateError, match="UPDATE failed"):
        stack.apply(simple(world, "# sandbox: fail"))
    assert actions(stack.apply(simple(world))) == {"script": "update", "deploy": "update"}
    assert played(world, ids(stack)["web"]) == ["deploy CREATE"] * 2 + ["deploy UPDATE"] * 2
    assert stack.plan(simple(world)).empty


@pytest.mark.parametrize("policy", ["REBUILD", "REPLACE"])
def test_it_runs_again_on_a_new_disk(world, policy):
    def template(text):
        return simple(world, web=guest(user_data=text, user_data_update_policy=policy), actions=["CREATE"])

    stack = world.stack()
    stack.apply(template("#one"))
    [before] = polled(world)[0]["deployments"]
    changed = actions(stack.apply(template("#two"), allow_data_loss=True))
    assert changed == {"web": policy.lower(), "deploy": "update" if policy == "REBUILD" else "replace"}
    [document] = polled(world)
    [after] = document["deployments"]
    assert after["id"] != before["id"] and inputs_of(after)["deploy_action"] == "CREATE"
    assert b"metadata.sh" in user_data_of(world, ids(stack)["web"])
    assert stack.plan(template("#two")).empty


def test_an_input_can_replace_it_but_never_its_server(world):
    def template(**values):
        config = script(inputs=[{"name": "disk", "replace_on_change": True}])
        return world.template(
            {"web": guest(), "script": config, "deploy": deployment(actions=ALL, input_values=values)}
        )

    stack = world.stack()
    stack.apply(template(disk="a"))
    assert actions(stack.apply(template(disk="a", other=1))) == {"deploy": "update"}
    assert actions(stack.apply(template(disk="b", other=1))) == {"deploy": "replace"}
    assert played(world, ids(stack)["web"])[2:] == ["deploy CREATE", "deploy DELETE"]
    assert [inputs_of(entry)["disk"] for entry in polled(world)[0]["deployments"]] == ["b"]


@pytest.mark.parametrize("fate", ["stopped", "gone", "mute"])
def test_delete_does_not_wait_for_a_guest_that_cannot_answer(world, fate):
    stack, template = world.stack(), simple(world, actions=ALL)
    if fate == "mute":
        world.sandbox.configure(agents=False)
        with pytest.raises(hotplate.HotplateError, match="web did not answer within 1 s"):
            stack.apply(template, environments=environment(world, deployment_timeout=1))
    else:
        stack.apply(template, environments=environment(world, deployment_timeout=30))
        world.sandbox.configure(agents=False)
        path = f"servers/{ids(stack)['web']}"
        world.api.delete("compute", path) if fate == "gone" else world.api.post(
            "compute", f"{path}/action", {"os-stop": None}
        )
        world.sandbox.settle()
    assert any("DELETE was not run" in notice for notice in stack.destroy().notices)
    assert world.leftovers() == [] and containers(world) == []


def test_a_server_with_no_deployments_needs_no_swift_and_is_not_replaced_for_one(world):
    stack, web = world.stack(), guest(user_data="#cloud-config\n")
    stack.apply(world.template({"web": web}))
    assert user_data_of(world, ids(stack)["web"]) == b"#cloud-config\n"
    assert not [request for request in world.sandbox.requests() if request[0] == "object-store"]

    world.sandbox.clear_requests()
    with pytest.raises(hotplate.Refused, match="web was made with nothing for an agent to poll"):
        stack.apply(simple(world, web=web))
    assert not writes(world)
    told = guest(user_data="#cloud-config\n", software_config_transport="POLL_TEMP_URL")
    assert actions(stack.apply(simple(world, web=told))) == {
        "web": "update",
        "script": "create",
        "deploy": "create",
    }


def test_a_server_that_names_a_transport_is_ready_for_later_ones_even_of_another_stack(world):
    stack = world.stack()
    stack.apply(world.template({"web": guest(software_config_transport="POLL_SERVER_HEAT")}))
    web, other = ids(stack)["web"], world.stack("other")
    other.apply(world.template({"script": script(), "deploy": deployment(server=web, actions=ALL)}))
    other.destroy()
    assert played(world, web) == ["deploy CREATE", "deploy DELETE"]


def test_with_neither_way_nothing_is_written(world):
    world.sandbox.fail("HEAD", "", service="object-store", status=403, times=9)
    world.sandbox.clear_requests()
    with pytest.raises(hotplate.Refused, match="no way to its guest") as caught:
        world.stack().apply(simple(world))
    assert not writes(world)
    (world.folder / "env.yaml").write_text(caught.value.problems[0].hint.partition("with: ")[2])
    result = world.stack().apply(simple(world), environments=[world.folder / "env.yaml"])
    assert "it runs CREATE over SSH" in [change.reason for change in result.changes]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"web": server(user_data_format="RAW")}, "must have user_data_format SOFTWARE_CONFIG"),
        ({"deploy": deployment(config="0b1c")}, "must be get_resource of a config"),
        ({"deploy": deployment(server="nobody")}, "there is no server with the id 'nobody'"),
        (
            {"value": resource("Heat::Value", value=attr("deploy", "deploy_stdot"))},
            "no attribute 'deploy_stdot'",
        ),
        (
            {
                "script": resource("Heat::StructuredConfig", config={"a": [{"get_input": "port"}]}),
                "deploy": deployment("StructuredDeployment", input_values_validate="STRICT"),
            },
            "has no 'port'",
        ),
        ({"script": resource("Heat::SoftwareComponent", configs=[{"tool": "script"}] * 2)}, "has CREATE too"),
    ],
)
def test_faults_are_found_before_any_write(world, changes, message):
    world.sandbox.clear_requests()
    with pytest.raises(hotplate.InputError, match=message):
        world.stack().apply(
            world.template({"web": guest(), "script": script(), "deploy": deployment(), **changes})
        )
    assert not writes(world)


def test_a_wrong_ssh_setting_has_its_place(world):
    with pytest.raises(hotplate.InputError, match=r"env.yaml:4.*usr: there is no such property"):
        hotplate.validate(simple(world), environments=environment(world, ssh={"web": {"usr": "x"}}))


def test_a_deployed_server_polls_the_object_that_it_names_and_follows_a_move(world):
    def template(name, note):
        machine = resource(
            "Heat::DeployedServer", deployment_swift_data={"container": "mine", "object": name}
        )
        resources = {
            "web": {**machine, "metadata": {"note": note}},
            "script": script(),
            "deploy": deployment(),
        }
        return world.template(resources, outputs={"agent": {"value": attr("web", "os_collect_config")}})

    def poll(url):
        return world.api.http.get(url, timeout=60).json()

    world.api.put("swift", "mine")
    stack = world.stack()
    stack.apply(template("a/b c", 1))
    first = stack.output("agent")["request"]["metadata_url"]
    assert first.partition("sig=")[2][:20] not in world.cli("show", "s").out
    assert actions(stack.apply(template("other", 2))) == {"web": "update"}
    second = poll(first)["os-collect-config"]["request"]["metadata_url"]
    assert "/mine/other?" in second and poll(second)["note"] == 2
    assert poll(second)["deployments"] == poll(first)["deployments"] != []
    stack.destroy()
    assert containers(world) == ["mine"] and not world.api.get("swift", "mine", format="json")


def test_ignition_gets_the_bootstrap_as_a_file(world):
    stack = world.stack()
    stack.apply(simple(world, web=guest(user_data='{"ignition": {"version": "3.4.0"}}')))
    files = json.loads(user_data_of(world, ids(stack)["web"]))["storage"]["files"]
    assert "/var/lib/heat-cfntools/cfn-init-data" in [entry["path"] for entry in files]


def test_an_update_handle_is_new_in_every_apply(world):
    wait = resource("Heat::WaitCondition", handle=ref("handle"), timeout=60)
    template = world.template({"handle": resource("Heat::UpdateWaitConditionHandle"), "wait": wait})
    stack = world.stack()
    stack.apply(template)
    before = containers(world)
    assert actions(stack.apply(template)) == {"handle": "replace", "wait": "replace"}
    assert len(containers(world)) == 1 and containers(world) != before


def test_recovery_runs_nothing_again_and_finds_the_mailbox(world):
    stack = world.stack()
    stack.apply(simple(world))
    web, lost = ids(stack)["web"], world.stack(state=world.folder / "new.db")
    lost.apply(simple(world), recover=True)
    lost.apply(simple(world, "echo new"))
    assert (
        played(world, web) == ["deploy CREATE", "deploy UPDATE"] and len(polled(world)[0]["deployments"]) == 1
    )
    world.stack(state=world.folder / "newer.db").destroy(recover=True)
    assert world.leftovers() == [] and containers(world) == []


@pytest.mark.parametrize("count", [5, 50])
def test_waiting_costs_one_listing_a_round_however_many_wait(world, count):
    """Rounds are a fixed time apart, so the requests of a round are the rate."""
    from hotplate.hot.deployments.polled import ROUNDS_PER_LOOK

    world.sandbox.configure(agents=False, log_size=100_000)
    quota = {"quota_set": {"instances": -1, "cores": -1, "ram": -1}}
    world.admin.put("compute", f"os-quota-sets/{world.project_id}", quota)
    web = resource(
        "Heat::ResourceGroup", count=count, resource_def=guest(networks=[{"allocate_network": "none"}])
    )
    group = resource("Heat::SoftwareDeploymentGroup", servers=attr("web", "refs_map"), config=ref("script"))
    template = world.template({"web": web, "script": script(), "group": group})

    def listings(requests):
        return [
            each
            for each in requests
            if each[1] == "GET" and re.fullmatch(r"/hotplate-deployments-\w+", each[2])
        ]

    def published():
        puts = [each for each in world.sandbox.requests() if each[1] == "PUT" and "/servers/" in each[2]]
        return len(puts) == 2 * count

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(world.stack().apply, template, timeout=120)
        eventually(lambda: running.done() or published())
        world.sandbox.clear_requests()
        eventually(lambda: len(listings(world.sandbox.requests())) > ROUNDS_PER_LOOK)
        requests = world.sandbox.requests()
        for document in polled(world):
            url = inputs_of(document["deployments"][0])["deploy_signal_id"]
            world.api.http.put(url, data=b"{}", timeout=60)
        running.result()
    rounds = len(listings(requests))
    assert len(requests) - rounds <= rounds // ROUNDS_PER_LOOK + 1


def test_a_rebuild_tells_a_server_that_had_nothing_to_poll(world):
    def web(text):
        return guest(user_data=text, user_data_update_policy="REBUILD")

    stack = world.stack()
    stack.apply(world.template({"web": web("#one")}))
    stack.apply(simple(world, web=web("#two")), allow_data_loss=True)
    assert b"metadata.sh" in user_data_of(world, ids(stack)["web"])
    assert played(world, ids(stack)["web"]) == ["deploy CREATE"]


def test_a_rolling_group_stops_at_the_first_failure(world):
    def template(text):
        web = resource("Heat::ResourceGroup", count=3, resource_def=guest())
        group = resource(
            "Heat::SoftwareDeploymentGroup", servers=attr("web", "refs_map"), config=ref("script")
        )
        policy = {"update_policy": {"rolling_update": {"max_batch_size": 1}}}
        return world.template({"web": web, "script": script(text), "group": {**group, **policy}})

    stack = world.stack()
    stack.apply(template("true"))
    with pytest.raises(hotplate.HotplateError, match="UPDATE failed on web/2"):
        stack.apply(template("# sandbox: fail"))
    assert [len(played(world, ids(stack)[f"web/{at}"])) for at in range(3)] == [1, 1, 2]
    stack.apply(template("echo mended"))
    assert [len(played(world, ids(stack)[f"web/{at}"])) for at in range(3)] == [2, 2, 3]


def test_a_change_for_a_stopped_server_is_refused_before_any_write(world):
    stack = world.stack()
    stack.apply(simple(world))
    world.api.post("compute", f"servers/{ids(stack)['web']}/action", {"os-stop": None})
    world.sandbox.settle()
    with pytest.raises(hotplate.Refused, match="web is SHUTOFF"):
        stack.plan(simple(world, "echo new"))
