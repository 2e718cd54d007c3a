"""The apply that mends an outside edit also puts back the marker that the edit removed."""

import pytest

from tests.services.mistral.helpers import define, workflow
from tests.support.world import actions, ids, resource

RESOURCES = {
    "alarm": resource("Aodh::EventAlarm", description="ours", event_type="a.b"),
    "flow": workflow(name="flow"),
    "net": resource("Neutron::Net", value_specs={"description": "ours"}),
    "queue": resource("Zaqar::Queue", name="jobs", metadata={"team": "blue"}),
}


@pytest.mark.exhaustive_on_the_lab
def test_what_was_mended_can_be_recovered(world):
    stack, api = world.stack(), world.api
    stack.apply(file := world.template(RESOURCES))
    made = ids(stack)
    edited = {"name": "edited", "description": "edited", "type": "event", "event_rule": {"event_type": "c"}}
    api.put("alarming", f"alarms/{made['alarm']}", edited)
    define(api, "flow", {"tasks": {"rest": {"action": "std.noop"}}}, "PUT")
    api.put("network", f"networks/{made['net']}", {"network": {"description": "edited", "name": "edited"}})
    api.delete("message", "queues/jobs")
    api.put("message", "queues/jobs")
    assert actions(stack.apply()) == dict.fromkeys(RESOURCES, "update") and stack.plan().empty
    other = world.stack(state=world.folder / "other.db")
    assert not other.apply(file, recover=True).changes and ids(other) == made
