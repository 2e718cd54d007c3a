import pytest

from tests.services.glance.helpers import images
from tests.support.web import web

__all__ = ["web"]


@pytest.fixture
def world(world):
    """No stack owns an image that is known by name."""
    yield world
    if world.real:
        for image in [*images(world), *images(world, os_hidden="true")]:
            world.api.request("DELETE", "image", f"images/{image['id']}")
