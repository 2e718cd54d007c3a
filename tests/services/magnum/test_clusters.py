"""What a scenario cannot say of clusters."""

import pytest

from hotplate import HotplateError
from tests.services.magnum.helpers import IMAGE, cluster, cluster_template
from tests.support.world import actions, ids

pytestmark = pytest.mark.exhaustive_on_the_lab


def template(world, settings=None, **properties):
    return world.template(
        {**IMAGE, "settings": cluster_template(**settings or {}), "it": cluster(**properties)}
    )


def test_a_new_template_needs_consent_and_room_for_a_second_cluster(world):
    stack = world.stack()
    stack.apply(template(world))
    made, changed = ids(stack), template(world, {"flavor": "m1.medium"})
    with pytest.raises(HotplateError, match="all that runs"):
        stack.apply(changed)
    world.admin.post(
        "magnum", "quotas", {"project_id": world.project_id, "resource": "Cluster", "hard_limit": 1}
    )
    with pytest.raises(HotplateError, match=r"clusters +1 +0 +1 +1"):
        stack.apply(changed, allow_data_loss=True)
    assert [body["uuid"] for body in world.api.list("magnum", "clusters")] == [made["it"]]


def test_one_that_fails_says_why(world):
    if not world.real:
        world.sandbox.fail_cluster()
    stack = world.stack()
    with pytest.raises(HotplateError, match="The nodes did not come up"):
        stack.apply(template(world, {"labels": {"lab_fail": "The nodes did not come up."}}))
    stack.destroy()
    assert world.leftovers() == []


def test_a_failed_resize_is_no_reason_to_replace_it(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(template(world))
    world.sandbox.fail_cluster()
    with pytest.raises(HotplateError, match="could not resize it: The nodes did not come up"):
        stack.apply(template(world, node_count=3))
    assert actions(stack.apply(template(world, node_count=3))) == {"it": "update"}
    assert world.api.one("magnum", f"clusters/{ids(stack)['it']}")["status"] == "UPDATE_COMPLETE"


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"image": "cirros"}, "has no os_distro"),
        ({"docker_storage_driver": "devicemapper"}, "at least 3"),
        ({"volume_driver": "rexray"}, "takes only cinder"),
    ],
)
def test_bad_input_is_refused_before_any_write(sandbox_world, settings, why):
    with pytest.raises(HotplateError, match=why):
        sandbox_world.stack().apply(template(sandbox_world, settings))
    assert sandbox_world.leftovers() == []


def test_a_cluster_that_magnum_cannot_show_for_a_moment_is_waited_for(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    world.sandbox.fail("GET", "/clusters/[0-9a-f-]+$", status=400, times=2)
    stack.apply(template(world))
    assert [body["status"] for body in world.api.list("magnum", "clusters")] == ["CREATE_COMPLETE"]
