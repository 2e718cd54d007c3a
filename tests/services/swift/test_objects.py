import pytest

from hotplate import HotplateError, Refused
from tests.safety.test_recovery import lose_state
from tests.stacks.capture.helpers import captured
from tests.support.world import actions, ids, resource

BOX = resource("Swift::Container", name="box")


def item(content="ours", **properties):
    given = {"container_name": "box", "name": "a/b.txt", "content": content, **properties}
    return resource("Hotplate::Swift::Object", **given)


def stored(world):
    return world.api.request("GET", "swift", "box/a/b.txt").content


def test_what_someone_else_wrote_is_never_overwritten(world):
    stack, template = world.stack(), world.template({"item": item()})
    with pytest.raises(HotplateError, match="there is no container 'box'"):
        stack.plan(template)
    world.api.put("swift", "box")
    stack.apply(template)
    world.api.put("swift", "box/a/b.txt", data=b"theirs")
    for other in (stack, world.stack("other")):
        with pytest.raises(Refused, match="this stack did not write it"):
            other.apply(template, allow_data_loss=True)
    stack.import_object("item", "box/a/b.txt", template)
    with pytest.raises(Refused, match="contents that the template did not write"):
        stack.apply(template)
    assert stored(world) == b"theirs"
    stack.apply(template, allow_data_loss=True)
    assert stored(world) == b"ours"
    world.api.put("swift", "box/a/b.txt", data=b"theirs again")
    stack.destroy()
    assert stored(world) == b"theirs again"


def test_one_that_comes_between_the_plan_and_the_write_is_kept(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    world.api.put("swift", "box")

    def intrude(plan):
        world.api.put("swift", "box/a/b.txt", data=b"theirs")

    for content in ("first", "second"):
        with pytest.raises(HotplateError, match=r"did not write it|after the plan was made"):
            stack.apply(world.template({"item": item(content)}), on_plan=intrude)
        assert stored(world) == b"theirs"
        world.api.delete("swift", "box/a/b.txt")
        stack.apply(world.template({"item": item(content)}))


def test_a_container_goes_with_its_own_objects_and_no_others(world):
    (world.folder / "page.txt").write_bytes("grüß\r\n".encode())
    resources = {"item": item({"get_file": "page.txt"}), "box": BOX}
    stack, empty = world.stack(), world.template({}, "empty.yaml")
    stack.apply(world.template(resources))
    assert stored(world) == "grüß\r\n".encode()
    with pytest.raises(Refused, match="which the template still declares"):
        stack.plan(world.template({"item": resources["item"]}, "only.yaml"))
    assert actions(stack.apply(replace=["box"])) == {"box": "replace", "item": "replace"}
    world.api.put("swift", "box/theirs", data=b"x")
    with pytest.raises(Refused, match="container 'box' is not empty"):
        stack.destroy()
    world.api.delete("swift", "box/theirs")
    assert actions(stack.apply(empty)) == {"box": "delete", "item": "delete"}
    assert world.leftovers() == []


def test_it_is_recovered_in_any_container_and_its_versions_go_with_it(world):
    stack = world.stack()
    world.api.put("swift", "old")
    world.api.put("swift", "box", headers={"X-Versions-Location": "old"})
    for content in ("1", "2"):
        stack.apply(template := world.template({"item": item(content, delete_after=3600)}))
    assert "X-Delete-At" in world.api.request("HEAD", "swift", "box/a/b.txt").headers
    lose_state(world)
    assert actions(stack.apply(template, recover=True)) == {}
    assert ids(stack) == {"item": "box/a/b.txt"}
    stack.destroy()
    assert world.api.request("HEAD", "swift", "box/a/b.txt").status_code == 404


def expiry(world):
    reply = world.api.request("HEAD", "swift", "box/a/b.txt", params={"symlink": "get"})
    return reply.headers.get("X-Delete-At")


def mends_an_expiry(world, **declared):
    stack = world.stack()
    stack.apply(template := world.template({"item": item(**declared)}))
    due, field = expiry(world), "expiry" if "delete_after" in declared else "delete_at"
    assert stack.plan(template).empty
    world.api.post("swift", "box/a/b.txt", headers={"X-Delete-At": "4070908800"})
    for found in (stack.drift(), stack.apply(template)):
        [change] = found.changes
        assert {each.name: each.before for each in change.fields}[field] == "2099-01-01T00:00:00Z"
    assert expiry(world) == due and stack.plan(template).empty
    stack.destroy()


@pytest.mark.exhaustive_on_the_lab
def test_an_expiry_from_outside_is_shown_and_mended(world):
    world.api.put("swift", "box")
    for declared in ({}, {"metadata": {"k": "v"}}, {"delete_after": 9000}):
        mends_an_expiry(world, **declared)


@pytest.mark.real
def test_so_it_is_where_the_expiry_is_on_a_link_to_a_version(lab_world):
    lab_world.api.put("swift", "box", headers={"X-Versions-Enabled": "true"})
    for declared in ({"metadata": {"k": "v"}}, {"delete_at": "2098-01-01T00:00:00Z"}):
        mends_an_expiry(lab_world, **declared)


def test_one_that_was_overwritten_is_not_called_deleted(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    world.api.put("swift", "box")
    stack.apply(template := world.template({"item": item()}))
    world.api.put("swift", "box/a/b.txt", data=b"theirs")
    shown = world.cli("drift", "s").out
    assert "someone else has overwritten it" in shown and "create" not in shown
    refused = world.cli("plan", "s", "-t", template)
    assert "deleted outside" not in refused.out + refused.err and "did not write it" in refused.err
    [change] = stack.apply(world.template({})).changes
    assert change.reason == "someone else has overwritten it, and theirs stays"
    assert stored(world) == b"theirs"


def test_only_a_text_is_captured_and_only_by_its_id(sandbox_world):
    world = sandbox_world
    world.api.put("swift", "box")
    world.api.put("swift", "box/a/b.txt", data=b"hello\n", headers={"X-Object-Meta-A": "1"})
    world.api.put("swift", "box/blob", data=b"\xff")
    assert [entry.id for entry in captured(world, "all", beyond_heat=True)[0].resources] == ["box"]
    with pytest.raises(HotplateError, match="it is not a text"):
        captured(world, "blob", ids=["box/blob"])
    made, template = captured(world, ids=["box/a/b.txt"])
    [written] = template["resources"].values()
    assert written == item("hello\n", content_type="text/plain", metadata={"a": "1"})
    stack = world.stack()
    assert [*actions(stack.apply(made.template, environments=[made.imports])).values()] == ["import"]
    assert stack.plan().empty and stored(world) == b"hello\n"
