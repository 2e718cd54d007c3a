"""Containers that keep what was overwritten. The sandbox has no X-Versions-Enabled."""

import pytest

from hotplate import Refused
from tests.services.swift.test_objects import BOX, item, stored
from tests.support.world import resource

PATH = "box/a/b.txt"


def version(world, on="true"):
    world.api.post("swift", "box", headers={"X-Versions-Enabled": on})


def kept(world, container="box", **query):
    """The contents of every object, or version."""
    replies = (
        world.api.request(
            "GET", "swift", f"{container}/{entry['name']}", params={"version-id": entry.get("version_id")}
        )
        for entry in world.api.call("GET", "swift", container, params={"format": "json", **query})
    )
    return sorted(reply.content for reply in replies if reply.ok and reply.content)


@pytest.mark.real
def test_the_versions_that_the_stack_wrote_go_and_no_others(lab_world):
    world, stack = lab_world, lab_world.stack()
    world.api.put("swift", "box")
    version(world)
    world.api.put("swift", PATH, data=b"imported")
    stack.import_object("item", PATH, template := world.template({"item": item("1")}))
    stack.apply(template, allow_data_loss=True)
    world.api.post("swift", PATH, headers={"X-Object-Meta-Wipes": "the marker"})
    stack.apply(world.template({"item": item("2")}))
    world.api.put("swift", PATH, data=b"theirs")
    assert kept(world, versions="") == [b"1", b"2", b"imported", b"theirs"]
    stack.destroy()
    assert kept(world, versions="") == [b"imported", b"theirs"] and stored(world) == b"theirs"


@pytest.mark.exhaustive_on_the_lab
@pytest.mark.parametrize("header", ["X-Versions-Location", "X-History-Location"])
def test_so_do_those_in_an_archive(world, header):
    stack, name = world.stack(), "é"
    world.api.put("swift", "old")
    world.api.put("swift", "box", headers={header: "old"})
    for content in ("1", "2"):
        stack.apply(world.template({"item": item(content, name=name)}))
    for content in (b"theirs", b"theirs too"):
        world.api.put("swift", f"box/{name}", data=content)
    stack.destroy()
    assert (kept(world, "old"), kept(world)) == ([b"theirs"], [b"theirs too"])


@pytest.mark.real
def test_a_container_needs_no_purge_for_the_stacks_own_versions(lab_world):
    world, stack = lab_world, lab_world.stack()
    stack.apply(world.template({"box": BOX, "item": item("1"), "gone": item(name="gone")}))
    version(world)
    stack.apply(world.template({"box": BOX, "item": item("2"), "gone": item(name="gone")}))
    world.api.delete("swift", "box/gone")
    stack.apply(world.template({}))
    assert world.leftovers() == []


@pytest.mark.real
def test_the_old_versions_of_others_are_contents_that_a_purge_removes(lab_world):
    world, stack = lab_world, lab_world.stack()
    stack.apply(world.template({"box": BOX}))
    version(world)
    world.api.put("swift", "box/theirs", data=b"old")
    world.api.delete("swift", "box/theirs")
    version(world, "false")
    with pytest.raises(Refused, match="it keeps old versions"):
        stack.destroy()
    with pytest.raises(Refused, match="it keeps old versions"):
        stack.apply(world.template({"box": resource("Swift::Container", name="other")}))
    assert kept(world, versions="") == [b"old"]
    world.api.put("swift", "box/plain", data=b"x")
    version(world)
    world.api.put("swift", "box/linked", data=b"x")
    stack.apply(world.template({"box": resource("Swift::Container", name="box", PurgeOnDelete=True)}))
    with pytest.raises(Refused, match="erases its data"):
        stack.apply(world.template({}))
    stack.destroy()
    assert world.leftovers() == []
