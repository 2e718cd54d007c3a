import pytest

from hotplate.sandbox import Sandbox
from tests.support.api import Api


@pytest.fixture
def sandbox(tmp_path):
    made = Sandbox(tmp_path / "sandbox.db")
    yield made
    made.close()


@pytest.fixture
def api(sandbox):
    """As the administrator, whose project has the network "private"."""
    return Api(sandbox.settings()["auth"], sandbox.adapter())


@pytest.fixture
def member(sandbox):
    return Api(sandbox.settings("demo")["auth"], sandbox.adapter())


@pytest.fixture
def boot(api):
    """Asks for a server, and gives its path."""
    [image] = api.list("image", "images", name="cirros")

    def ask(name="s", through=api, hints=None, **fields):
        server = {"name": name, "flavorRef": "1", "imageRef": image["id"], "networks": "auto", **fields}
        made = through.post("compute", "servers", {"server": server, "os:scheduler_hints": hints or {}})
        return f"servers/{made['server']['id']}"

    return ask
