import pytest

from tests.support.lxc import Lxc, lxc  # noqa: F401
from tests.support.lxc_config import Cloud


@pytest.fixture(autouse=True)
def no_master(monkeypatch, tmp_path):
    """No test finds the developer's own Salt master."""
    monkeypatch.setenv("SALT_MASTER_CONFIG", str(tmp_path / "no-master"))


@pytest.fixture
def cloud(lxc, tmp_path):  # noqa: F811
    """This machine as the provider `host`, with a stopped busybox named `base`."""
    lxc.busybox()
    made = Cloud(tmp_path / "salt", lxc)
    made.providers(host={"target": "local", "path": str(lxc.path), "timeouts": {"stop": 5}})
    return made


@pytest.fixture
def hub():
    """A host with a network of its own, in which br0 is 10.77.0.1."""
    with Lxc(namespace=True) as host:
        host.add_bridge("br0", "10.77.0.1/24")
        yield host
