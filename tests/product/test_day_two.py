import pytest

from tests.stacks.by_hand import build
from tests.support.world import actions, attr, ids, resource


@pytest.mark.parametrize(
    "world", ["sandbox", pytest.param("lab", marks=[pytest.mark.real, pytest.mark.exhaustive])], indirect=True
)
def test_a_project_is_taken_over_split_renamed_changed_and_reverted_and_no_server_restarts(world):
    made, resources = build(world)
    base, app = world.stack("base"), world.stack("app")

    def server():
        return world.api.one("compute", f"servers/{made['vm']}")

    def done_to_the_server():
        return world.api.list("compute", f"servers/{made['vm']}/os-instance-actions")

    before = done_to_the_server()
    taken = base.apply(world.template(resources), environments=[{"hotplate": {"imports": made}}])
    assert actions(taken) == dict.fromkeys(resources, "import") and base.plan().empty

    upper = {address: resources.pop(address) for address in ("port", "data", "vm", "plugged")}
    for address in upper:
        base.move(address, to="app")
    outputs = {"net": {"value": {"get_resource": "net"}}}
    assert base.apply(world.template(resources, outputs=outputs)).changes == ()
    upper["base"] = {"type": "OS::Heat::Stack", "external_id": "base"}
    upper["port"] = resource("Neutron::Port", name="p", network=attr("base", "outputs", "net"))
    assert app.apply(world.template(upper)).changes == ()

    upper["web"] = upper.pop("vm")
    upper["plugged"]["properties"]["instance_uuid"] = {"get_resource": "web"}
    renamed = app.apply(world.template(upper), environments=[{"hotplate": {"moved": {"vm": "web"}}}])
    assert actions(renamed) == {"vm": "move"} and ids(app)["web"] == made["vm"]

    upper["web"]["properties"]["metadata"] = {"release": "2"}
    assert actions(app.apply(world.template(upper))) == {"web": "update"}
    assert server()["metadata"] == {"release": "2"}
    assert actions(app.apply(revert=True)) == {"web": "update"} and server()["metadata"] == {}

    assert app.plan().empty and base.plan().empty
    assert done_to_the_server() == before and server()["status"] == "ACTIVE"
    app.destroy()
    base.destroy()
    assert world.leftovers() == []
