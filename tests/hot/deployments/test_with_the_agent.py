"""Heat's stock agent, the lab's Swift, and real Heat to compare with."""

import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

import hotplate
from tests.hot.deployments.helpers import containers, deployment, environment, guest, inputs_of, script
from tests.stacks.heat import HeatStack, template
from tests.support.agent import agents, user_data_of  # noqa: F401
from tests.support.api import eventually
from tests.support.world import attr, ref, resource

pytestmark = pytest.mark.real
TEXT = 'printf %s "$deploy_action $who $list" >$heat_outputs_path.word; echo out; echo err >&2'
OUTPUTS = {
    "word": {"value": attr("deploy", "word")},
    "streams": {
        "value": [attr("deploy", name) for name in ("deploy_stdout", "deploy_stderr", "deploy_status_code")]
    },
    "codes": {"value": attr("group", "deploy_status_codes")},
}


def resources(who, text=TEXT):
    signal = {"signal_transport": "TEMP_URL_SIGNAL"}
    inputs = [{"name": "who"}, {"name": "list", "type": "Json", "default": {"a": [1]}}]
    stages = [{"actions": ["CREATE"], "tool": "script", "config": "#!/bin/sh\necho made\n"}]
    group = resource(
        "Heat::SoftwareDeploymentGroup", servers={"one": ref("web")}, config=ref("parts"), **signal
    )
    return {
        "web": guest(software_config_transport="POLL_TEMP_URL", networks=[{"allocate_network": "none"}]),
        "script": script(
            text, inputs=inputs, outputs=[{"name": "word"}, {"name": "bad", "error_output": True}]
        ),
        "deploy": deployment(
            input_values={"who": who, "more": "x"}, actions=["CREATE", "UPDATE", "DELETE"], **signal
        ),
        "parts": resource("Heat::SoftwareComponent", configs=stages),
        "group": group,
    }


def with_an_agent(world, start_agent, work):
    """Does work that makes a server, and gives that one an agent."""
    before = {body["id"] for body in world.api.list("compute", "servers")}

    def new():
        return {body["id"] for body in world.api.list("compute", "servers")} - before

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        eventually(lambda: running.done() or new())
        agent = start_agent(user_data_of(world, new().pop())) if new() else None
        return running.result(), agent


def received(agent):
    """What the guest was given, but for what must differ."""
    own = ("deploy_server_id", "deploy_stack_id", "deploy_signal_id")
    shown = (
        {
            **{key: each[key] for key in ("group", "config", "outputs", "reply")},
            "options": each["options"] or {},
            "inputs": {
                name: name in own or value for name, value in each["inputs"].items() if name != "list"
            },
        }
        for each in agent.ran()
    )
    return sorted(shown, key=lambda each: each["inputs"]["deploy_resource_name"])


def test_the_guest_gets_what_heat_gives_it(lab_world, agents):  # noqa: F811
    world, stack = lab_world, lab_world.stack()
    settings = {"environments": environment(world, deployment_timeout=600)}

    def file(*arguments):
        return world.template(resources(*arguments), outputs=OUTPUTS)

    _, ours = with_an_agent(world, agents, lambda: stack.apply(file("me"), **settings))
    document = template(resources("me"), outputs=OUTPUTS)
    heat, theirs = with_an_agent(world, agents, lambda: HeatStack(world, document, timeout_mins=10))
    assert {name: stack.output(name) for name in OUTPUTS} == heat.outputs()
    assert received(ours) == received(theirs)

    with pytest.raises(
        hotplate.HotplateError, match="UPDATE failed on web, with the error output bad: sorry"
    ):
        stack.apply(
            file("me", "[ $deploy_action = DELETE ] || echo sorry >$heat_outputs_path.bad"), **settings
        )
    stack.destroy()
    assert [each["inputs"]["deploy_action"] for each in ours.ran()] == [
        "CREATE",
        "CREATE",
        "UPDATE",
        "DELETE",
    ]
    heat.clean_up()


def by_hand(world, ran):
    """Plays the agent of every document in the project, at a fraction of its cost."""
    for container in containers(world):
        reply = world.api.request("GET", "swift", f"{container}?format=json")
        for item in reply.json() if reply.status_code == 200 else ():
            found = world.api.request("GET", "swift", f"{container}/{item['name']}")
            for entry in found.json()["deployments"] if b"os-collect-config" in found.content else ():
                if entry["id"] not in ran:
                    inputs = inputs_of(entry)
                    ran[entry["id"]] = inputs["deploy_action"]
                    time.sleep(1.1)  # Heat goes by whole seconds
                    word = f"{inputs['deploy_action']} {inputs.get('who')}"
                    body = {"word": word, "deploy_stdout": "", "deploy_stderr": "", "deploy_status_code": 0}
                    world.api.http.put(inputs["deploy_signal_id"], json=body, timeout=60)


@pytest.mark.exhaustive
def test_heats_stack_is_adopted_and_released_with_nothing_run_again(lab_world):
    world, stack, ran = lab_world, lab_world.stack("old"), {}

    def answering(work):
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(work)
            while not wait([running], 1).done:
                by_hand(world, ran)
            return running.result()

    def file(who):
        return world.template(resources(who), outputs=OUTPUTS)

    answering(lambda: HeatStack(world, template(resources("me"), outputs=OUTPUTS), timeout_mins=10))
    for command in (["adopt", "old", "--from-heat", "old"], ["release", "old"]):
        done = answering(lambda: world.cli(*command, "--yes"))  # noqa: B023
        assert done.code == 0, done.out + done.err
    assert stack.plan(file("me")).empty and stack.output("word") == "CREATE me"
    assert list(ran.values()) == ["CREATE", "CREATE"]
    answering(lambda: stack.apply(file("you")))
    assert stack.output("word") == "UPDATE you"
    answering(stack.destroy)
    assert list(ran.values()) == ["CREATE", "CREATE", "UPDATE", "DELETE"]
    assert world.leftovers() == [] and containers(world) == []
