import os
import pty

import pytest

import hotplate
from hotplate import Pause
from tests.rollouts.helpers import serving, versions, web
from tests.safety.killing import WRITE, run_until
from tests.services.nova.helpers import servers
from tests.support.world import actions, ids, ref, resource

ALL = [f"{when}-{verb}" for verb in ("create", "update", "delete") for when in ("pre", "post")]


def registry(**resources):
    return [{"resource_registry": {"resources": resources}}]


def chain(world, name="one", nested=False):
    """A network, a subnet that waits for it, and one that does not."""
    net = resource("Neutron::Net", name=name)
    outputs = {"OS::stack_id": {"value": ref("net")}}
    world.template({"net": net}, "part.yaml", outputs=outputs)
    subnet = resource("Neutron::Subnet", network=ref("net"), cidr="10.1.0.0/24", name=name)
    other = resource("Neutron::Net", name="other")
    return world.template({"net": {"type": "part.yaml"} if nested else net, "subnet": subnet, "other": other})


def names(world):
    own = (world.api.list("network", kind, project_id=world.project_id) for kind in ("networks", "subnets"))
    return [sorted(body["name"] for body in bodies if body["name"] != "other") for bodies in own]


@pytest.mark.parametrize("nested", [False, True])
def test_each_hook_stops_the_run_until_it_is_cleared(sandbox_world, nested):
    world, stack, hooks = sandbox_world, sandbox_world.stack(), registry(net={"hooks": ALL})

    def stops(operation, hook, state):
        for _ in range(2):  # a run does not clear it by being repeated
            with pytest.raises(hotplate.Paused, match="hotplate proceed s net") as caught:
                operation()
            assert list(caught.value.pauses) == stack.pauses() == [Pause("net", hook)]
            assert names(world) == state
        assert hotplate.list_stacks(cloud=world.cloud)[0].status == "paused"
        assert stack.proceed("net") == [Pause("net", hook)]

    def apply(name):
        return lambda: stack.apply(chain(world, name, nested), environments=hooks, rollback=True)

    stops(apply("one"), "pre-create", [[], []])
    assert world.leftovers() == [("networks", "other")]
    stops(apply("one"), "post-create", [["one"], []])
    apply("one")()
    assert stack.plan(chain(world, "one", nested), environments=hooks).empty
    stops(apply("two"), "pre-update", [["one"], ["one"]])
    stops(apply("two"), "post-update", [["two"], ["one"]])
    apply("two")()
    stops(stack.destroy, "pre-delete", [["two"], []])
    stops(stack.destroy, "post-delete", [[], []])
    stack.destroy()
    assert world.leftovers() == hotplate.list_stacks(cloud=world.cloud) == []


def test_a_kill_does_not_skip_the_pause_after_a_change(sandbox_world):
    world, stack, hooks = sandbox_world, sandbox_world.stack(), registry(net={"hooks": "post-update"})
    stack.apply(chain(world))
    assert run_until(world, lambda: stack.apply(chain(world, "two"), environments=hooks), 0, counting=WRITE)[
        1
    ]
    with pytest.raises(hotplate.Paused):
        stack.apply(chain(world, "two"), environments=hooks)
    assert names(world) == [["two"], ["one"]]


def test_a_member_waits_at_its_hook_inside_its_pool(sandbox_world):
    world, asked = sandbox_world, []

    def on_pause(pause):
        asked.append((pause.address, serving(world), versions(world)))
        return len(asked) < 2

    stack, hooks = world.stack(on_pause=on_pause), registry(web={"*": {"server": {"hooks": "pre-update"}}})
    stack.apply(web(world, "1", count=2), environments=hooks)
    with pytest.raises(hotplate.Paused):
        stack.apply(web(world, "2", count=2), environments=hooks, allow_data_loss=True)
    assert asked == [("web/1/server", 2, ["1", "1"]), ("web/0/server", 2, ["1", "2"])]


def test_a_paused_replace_goes_on_where_it_was(sandbox_world):
    world, stack, hooks = sandbox_world, sandbox_world.stack(), registry(g={"*": {"hooks": "pre-update"}})
    group = resource("Heat::AutoScalingGroup", min_size=2, max_size=2, resource=resource("Neutron::Net"))
    stack.apply(template := world.template({"g": group}))
    for member in ("g/0", "g/1"):
        with pytest.raises(hotplate.Paused):
            stack.apply(template, environments=hooks, replace=["g"])
        assert stack.proceed() == [Pause(member, "pre-update")]
    assert actions(stack.apply(template, environments=hooks, replace=["g"]))["g/1"] == "replace"
    assert stack.plan(template, environments=hooks).empty


@pytest.mark.parametrize(
    "hooks", [["post-update"], pytest.param(["pre-update", "post-update"], marks=pytest.mark.exhaustive)]
)
def test_a_replaced_member_passes_its_hooks_once(sandbox_world, hooks):
    world, stack, seen = sandbox_world, sandbox_world.stack(), set()
    stack.apply(template := web(world, "1", count=2), environments=registry(web={"*": {"hooks": hooks}}))
    before = ids(stack)

    def replace():
        stack.apply(replace=["web/*/server"], allow_data_loss=True)

    for pause in (Pause(member, hook) for member in ("web/1", "web/0") for hook in hooks):
        with pytest.raises(hotplate.Paused, match="only what it has not yet"):
            replace()
        assert stack.proceed() == [pause]
        seen |= {body["id"] for body in servers(world)}
    replace()
    assert len(seen) == 4 and {body["id"] for body in servers(world)} == seen - set(before.values())
    assert serving(world) == 2 and stack.plan(template).empty


def test_a_member_that_loses_a_resource_passes_its_hook(sandbox_world):
    world, stack, hooks = sandbox_world, sandbox_world.stack(), registry(web={"*": {"hooks": "post-update"}})
    stack.apply(web(world, "1", count=1, more={"extra": resource("Neutron::Net")}))
    with pytest.raises(hotplate.Paused):
        stack.apply(web(world, "1", count=1), environments=hooks)
    stack.proceed()
    assert actions(stack.apply()) == {"web/0/extra": "delete"}


def test_the_command_asks_on_a_terminal_and_otherwise_says_how_to_go_on(sandbox_world):
    world, environment = sandbox_world, sandbox_world.folder / "hooks.yaml"
    environment.write_text("resource_registry: {resources: {net: {hooks: [pre-create, post-create]}}}")
    command = ("apply", "s", "-t", chain(world), "-e", environment, "--yes")
    ran = world.cli(*command)
    assert ran.code == 1 and "? pause net  at its post-create hook" in ran.out
    assert "`hotplate proceed s net`" in ran.err and names(world) == [[], []]
    assert world.cli("proceed", "s", "nte").code == 2
    assert world.cli("proceed", "s", "net").code == 0
    assert world.cli("proceed", "s").code != 0

    ours, theirs = pty.openpty()
    child, shown = world.spawn(*command, stdin=theirs, stderr=theirs), b""
    os.close(theirs)
    while b"net is at its post-create hook. Go on? [y/N]" not in shown:
        shown += os.read(ours, 4096)
    assert names(world) == [["one"], []]
    os.write(ours, b"y\n")
    child.communicate()
    os.close(ours)
    assert child.returncode == 0 and names(world) == [["one"], ["one"]]


@pytest.mark.parametrize("nested", [False, True])
def test_a_restricted_update_is_refused_before_any_write(sandbox_world, nested):
    world, stack, frozen = (
        sandbox_world,
        sandbox_world.stack(),
        registry(net={"restricted_actions": "update"}),
    )
    stack.apply(chain(world, "one", nested), environments=frozen)
    assert stack.plan(chain(world, "one", nested), environments=frozen).empty
    with pytest.raises(hotplate.Refused, match="would have to be updated"):
        stack.apply(chain(world, "two", nested), environments=frozen)
    assert names(world) == [["one"], ["one"]]
