"""Heat's stock agent, the lab's Swift, and real Heat to compare with."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import hotplate
from tests.hot.deployments.helpers import containers, deployment, environment, guest, script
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


def test_the_guest_gets_what_heat_gives_it_and_its_stack_can_be_adopted(lab_world, agents):  # noqa: F811
    world, stack = lab_world, lab_world.stack()
    settings = {"environments": environment(world, deployment_timeout=120)}

    def file(*arguments):
        return world.template(resources(*arguments), outputs=OUTPUTS)

    _, ours = with_an_agent(world, agents, lambda: stack.apply(file("me"), **settings))
    document = template(resources("me"), outputs=OUTPUTS)
    heat, theirs = with_an_agent(world, agents, lambda: HeatStack(world, document, timeout_mins=3))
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
    ours.stop()

    adopted = world.stack("old")
    for command in (["adopt", "old", "--from-heat", "old"], ["release", "old"]):
        ran = world.cli(*command, "--yes")
        assert ran.code == 0, ran.out + ran.err
    assert adopted.plan(file("me")).empty and adopted.output("word") == 'CREATE me {"a": [1]}'
    adopted.apply(file("you"), **settings)
    assert adopted.output("word") == 'UPDATE you {"a": [1]}'
    adopted.destroy()
    assert [each["inputs"]["deploy_action"] for each in theirs.ran()] == [
        "CREATE",
        "CREATE",
        "UPDATE",
        "DELETE",
    ]
    assert world.leftovers() == [] and containers(world) == []
