import pytest

from tests.engine.toy import Toy


@pytest.fixture
def toy():
    return Toy()
