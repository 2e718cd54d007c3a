"""Whatever is raised, and wherever, the run ends and lets go of its lock."""

import pytest

from hotplate import HotplateError
from hotplate.engine.converger import Converger
from hotplate.engine.journal import Journal
from hotplate.engine.tally import Tally
from hotplate.store.sqlite import _FileLock
from tests.services.neutron.helpers import NET, SUBNET
from tests.support.world import actions, attr, ids, ref, resource

pytestmark = pytest.mark.timeout(60)


def test_an_id_passes_through_a_nested_template_that_has_no_resources(world):
    passer = {"parameters": {"net": {"type": "string"}}, "outputs": {"net": {"value": {"get_param": "net"}}}}
    world.template({}, "pass.yaml", **passer)
    subnet = resource("Neutron::Subnet", network=attr("pass", "net"), cidr="10.3.0.0/24")
    stack = world.stack()
    stack.apply(world.template({**NET, "pass": resource("pass.yaml", net=ref("net")), "subnet": subnet}))
    assert world.api.one("network", f"subnets/{ids(stack)['subnet']}")["network_id"] == ids(stack)["net"]


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), TypeError("odd"), MemoryError()])
@pytest.mark.parametrize(
    ("owner", "method"),
    [(Journal, "_take"), (_FileLock, "write"), (Tally, "emit"), (Converger, "converge")],
)
@pytest.mark.parametrize("good_calls", [0, 2])
def test_an_exception_anywhere_ends_the_run(sandbox_world, monkeypatch, owner, method, error, good_calls):
    world, stack, real, calls = sandbox_world, sandbox_world.stack(), getattr(owner, method), []
    template = world.template({**SUBNET, "last": {**resource("Neutron::Net"), "depends_on": "subnet"}})

    def failing(*arguments, **options):
        calls.append(None)
        if len(calls) > good_calls:
            raise error
        return real(*arguments, **options)

    with monkeypatch.context() as broken, pytest.raises((HotplateError, type(error))):
        broken.setattr(owner, method, failing)
        stack.apply(template)
    stack.apply(template)
    assert len(world.leftovers()) == 3


@pytest.mark.parametrize("error", [ValueError, SystemExit])
def test_a_callback_that_raises_ends_the_run(sandbox_world, error):
    def raising(_):
        raise error

    template = sandbox_world.template(SUBNET)
    with pytest.raises((HotplateError, error)):
        sandbox_world.stack(on_event=raising).apply(template)
    with pytest.raises(error):
        sandbox_world.stack("other").apply(template, approve=raising)
    for name in ("s", "other"):
        sandbox_world.stack(name).apply(template)
    assert len(sandbox_world.leftovers()) == 4


@pytest.mark.parametrize(("stream", "code", "left"), [("stderr", 0, {}), ("stdout", 1, {"net": "create"})])
def test_a_full_disk_under_the_log_stops_nothing_but_one_under_the_plan_does(
    sandbox_world, stream, code, left
):
    template = sandbox_world.template(NET)
    with open("/dev/full", "w") as full:
        process = sandbox_world.spawn("apply", "s", "-t", template, "--yes", **{stream: full})
        process.communicate()
    assert (process.returncode, actions(sandbox_world.stack().plan(template))) == (code, left)
