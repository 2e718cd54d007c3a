"""The example, on three guests that really boot and are really probed."""

import pytest

import hotplate
from tests.rollouts.helpers import least_serving, serving, watching
from tests.support.api import eventually
from tests.support.guests import guests  # noqa: F401
from tests.support.world import ROOT, ids


@pytest.mark.exhaustive
def test_a_good_change_rolls_through_real_guests_and_a_bad_one_stops(lab_world, guests):  # noqa: F811
    world, stack, image = lab_world, lab_world.stack(), guests.properties["image"]

    def apply(page, web_root="/var/www", image=image, **options):
        given = {"image": image, "flavor": "m1.tiny", "page": page, "web_root": web_root}
        stack.apply(ROOT / "examples/rollout/site.yaml", parameters=given, **options)

    def pages():
        replies = [guests[ids(stack)[f"web/{at}/server"]].get() for at in range(3)]
        return [reply.text.strip() if reply.ok else reply.status_code for reply in replies]

    apply("one")
    eventually(lambda: serving(world) == 3)
    assert pages() == ["one"] * 3
    with watching(world) as samples:
        with pytest.raises(hotplate.Incomplete, match=r"exit code 1(.|\n)*batch 1 of 3, web/2"):
            apply("two", "/proc/nowhere")
        assert (pages(), serving(world)) == (["one"] * 3, 2)

        apply("two")
        assert (pages(), serving(world)) == (["two"] * 3, 3)
        assert stack.plan().empty

        # The deployment succeeds on the new image, but nothing serves what it wrote.
        impatient = {"environments": [{"hotplate": {"health_timeout": 20}}], "allow_data_loss": True}
        with pytest.raises(hotplate.Incomplete, match=r"not ONLINE(.|\n)*batch 1 of 3, web/2"):
            apply("three", "/srv/site", guests.add_image(), **impatient)
        assert (pages(), serving(world)) == (["two", "two", 404], 2)
    assert least_serving(samples) == 2
