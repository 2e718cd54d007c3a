import pytest

from tests.support.salt_states import Estate
from tests.support.web import web  # noqa: F401


@pytest.fixture
def estate(tmp_path):
    return Estate(tmp_path)


@pytest.fixture
def admin(world):
    """States that name no cloud run as an administrator."""
    return Estate(world.folder, "--os-cloud", world.admin_cloud)


@pytest.fixture
def sandboxed(tmp_path):
    return Estate(tmp_path, "--os-cloud", "sandbox")
