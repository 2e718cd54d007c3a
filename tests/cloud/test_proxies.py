"""An object is gone only when its own service says so."""

import pytest

from hotplate import HotplateError
from tests.services.nova.helpers import server, writes
from tests.support.world import actions, ids, resource

OBJECTS = {
    "block-storage": resource("Cinder::Volume", size=1),
    "compute": server(),
    "network": resource("Neutron::Net"),
    "object-store": resource("Swift::Container", name="box"),
}
ANSWERS = [
    (404, "<html><h1>404 Not Found</h1>nginx</html>"),
    (404, "404 page not found"),
    (404, {"message": "no Route matched with those values"}),
    (200, "<html>Down for maintenance</html>"),
]


@pytest.mark.parametrize(("status", "body"), ANSWERS)
@pytest.mark.parametrize("service", OBJECTS)
def test_a_proxys_word_is_not_taken_for_gone(sandbox_world, service, status, body):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"it": OBJECTS[service]}))
    before = ids(stack)
    world.sandbox.hide_from_lists()
    world.sandbox.clear_requests()
    for times in (1, 99):
        for method in ("GET", "HEAD"):
            world.sandbox.fail(method, before["it"], status=status, body=body, times=times, service=service)
        if times == 1:
            assert actions(stack.apply()) == {}
    with pytest.raises(HotplateError, match="as a proxy would"):
        stack.apply()
    assert writes(world) == []
    world.sandbox.clear_faults()

    world.sandbox.fail("DELETE", before["it"], status=status, body=body, times=99, service=service)
    with pytest.raises(HotplateError, match="as a proxy would"):
        stack.destroy()
    assert ids(stack) == before


@pytest.mark.parametrize("status", [408, 499, 504])
@pytest.mark.parametrize("service", ["block-storage", "compute", "network"])
def test_a_create_that_a_proxy_gave_up_on_is_made_once(sandbox_world, service, status):
    world, stack = sandbox_world, sandbox_world.stack()
    world.sandbox.fail("POST", "(volumes|servers|networks)$", status=status, body="<html>", after=True)
    stack.apply(world.template({"it": OBJECTS[service]}))
    assert len(world.leftovers()) == 1
    stack.destroy()
    assert world.leftovers() == []
