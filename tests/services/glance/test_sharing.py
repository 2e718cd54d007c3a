import pytest

from hotplate import Refused
from tests.services.glance.helpers import add_image, converge, images, other_project, web_image
from tests.support.salt_states import Estate, state
from tests.support.web import qcow2
from tests.support.world import actions


def answers(world, image_id):
    return {
        each["member_id"]: each["status"] for each in world.api.list("image", f"images/{image_id}/members")
    }


def test_an_image_is_shared_accepted_rotated_and_deactivated(world, web):
    tenant, estate = other_project(world), Estate(world.folder)

    def image(**arguments):
        return state("glancev2.image_present", name=world.unique, **arguments)

    def seen_by_tenant():
        return [
            (each["id"], each["status"]) for each in tenant.api.list("image", "images", name=world.unique)
        ]

    first = add_image(world, b"one")
    answer = {"cloud_name": tenant.cloud, "image_properties": {"owner": world.project_id}}
    assert "is shared with" in estate.one(image(member_status="accepted", **answer), code=1)["comment"]
    estate.one(image(members=[tenant.project_id]))
    assert (answers(world, first), seen_by_tenant()) == ({tenant.project_id: "pending"}, [])
    estate.converge(image(member_status="accepted", **answer), seen_by_tenant)

    estate.one(image(location=web.serve("/two", b"two"), replace=True, cloud_name=world.admin_cloud))
    [(second, _)] = seen_by_tenant()
    assert second != first
    assert estate.one(image(active=False))["changes"] == {"active": {"old": True, "new": False}}
    assert seen_by_tenant() == [(second, "deactivated")]

    result = estate.one(image(location=web.serve("/three", b"three"), replace=True))
    assert "will have to accept" in result["comment"] and seen_by_tenant() == []
    estate.one(image(members=[tenant.unique], accept_members=True, cloud_name=world.admin_cloud))
    [(third, status)] = seen_by_tenant()
    estate.one(image(members=[]))
    assert (status, answers(world, third), answers(world, first)) == ("deactivated", {}, {})


def test_a_stack_accepts_for_its_members_but_respects_a_refusal(sandbox_world, web):
    world, stack = sandbox_world, sandbox_world.stack(admin=True)
    image = web_image(web.serve("/a", qcow2()), visibility="shared", members=["a", "b"], accept_members=True)
    template = world.template({"image": image})
    with pytest.raises(Refused, match="only an administrator"):
        world.stack("other").apply(template)
    stack.apply(template)
    image_id = images(world)[0]["id"]
    assert answers(world, image_id) == {"a": "accepted", "b": "accepted"}
    for member, status in (("a", "pending"), ("b", "rejected")):
        world.admin.put("image", f"images/{image_id}/members/{member}", {"status": status})
    assert actions(stack.apply(template)) == {"image": "update"}
    assert answers(world, image_id) == {"a": "accepted", "b": "rejected"} and stack.plan().empty


def test_sharing_that_cannot_work_is_refused(sandbox_world):
    world = sandbox_world
    add_image(world, b"x", visibility="private")
    for inputs, words in (
        ({"members": [world.project_id]}, "a private image has no members"),
        ({"member_status": "accepted"}, "a name alone"),
        ({"member_status": "accepted", "location": "disk"}, "another project's image"),
    ):
        assert words in converge(world, "Glance::Image", name=world.unique, **inputs).error
