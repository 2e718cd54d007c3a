import pytest

import hotplate
from tests.support.world import attr, resource


def container(world, **properties):
    outputs = {name: {"value": attr("box", name)} for name in ("ObjectCount", "HeadContainer", "WebsiteURL")}
    return world.template(
        {"box": resource("Swift::Container", **{"name": "box", **properties})}, outputs=outputs
    )


def status(world, path="box"):
    return world.api.request("HEAD", "swift", path).status_code


def test_objects_are_deleted_only_with_purge_on_delete(world):
    stack = world.stack()
    stack.apply(container(world))
    for name in ("a", "dir/b c", "%C3%A9%3F"):
        world.api.put("swift", f"box/{name}", data=b"x")
    outputs = stack.outputs()
    assert (outputs["ObjectCount"], outputs["WebsiteURL"]) == ("3", f"{world.api.roots['object-store']}/box")
    assert "hp1-" not in str(outputs["HeadContainer"])
    with pytest.raises(hotplate.OperationError, match="PurgeOnDelete"):
        stack.destroy()
    stack.apply(container(world, PurgeOnDelete=True))
    with pytest.raises(hotplate.OperationError, match="allow-data-loss"):
        stack.apply(container(world, PurgeOnDelete=True, name="other"))
    assert status(world, "box/a") == 200
    stack.destroy()
    assert status(world) == 404


def test_someone_elses_container_is_neither_taken_over_nor_purged(world):
    stack = world.stack()
    stack.apply(template := container(world, PurgeOnDelete=True))
    world.api.delete("swift", "box")
    world.api.put("swift", "box")
    world.api.put("swift", "box/theirs", data=b"x")
    with pytest.raises(hotplate.OperationError, match="already exists"):
        stack.apply(template)
    stack.destroy()
    assert status(world, "box/theirs") == 200
    world.api.delete("swift", "box/theirs")
    world.api.delete("swift", "box")


def test_metadata_that_others_add_is_left_alone(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(container(world, **{"X-Container-Meta": {"a": 1}}))
    world.api.post("swift", "box", headers={"X-Container-Meta-Theirs": "x"})
    stack.apply(container(world, **{"X-Container-Meta": {"A": 2}}))
    headers = world.api.request("HEAD", "swift", "box").headers
    assert (headers["X-Container-Meta-A"], headers["X-Container-Meta-Theirs"]) == ("2", "x")


@pytest.mark.parametrize(
    "properties", [{"name": "a/b"}, {"X-Container-Meta": {"a b": 1}}, {"X-Container-Read": "a\nX-Other: b"}]
)
def test_text_that_would_alter_a_request_is_refused(sandbox_world, properties):
    with pytest.raises(hotplate.InputError):
        sandbox_world.stack().plan(container(sandbox_world, **properties))
