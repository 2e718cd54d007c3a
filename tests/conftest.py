import gc
import os

import pytest
from hypothesis import settings

from tests.support.world import World

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

PATIENCE = [
    "cloud.patience.LEAST",
    "cloud.patience.MOST",
    "stacks.doctor.operation.SERVICE",
    "stacks.doctor.operation.LONGEST",
]


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the developer's clouds, state, token cache or sandbox."""
    for name in [name for name in os.environ if name.startswith(("OS_", "HOTPLATE_", "AWS_"))]:
        monkeypatch.delenv(name)
    for name in ("DATA", "CACHE", "CONFIG"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(tmp_path / f".{name.lower()}"))
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / ".aws"))
    monkeypatch.setenv("HOTPLATE_SANDBOX", str(tmp_path / "sandbox.db"))
    monkeypatch.setenv("HOTPLATE_STATE", str(tmp_path / "state.db"))


def _world(kind, tmp_path, monkeypatch):
    if kind == "sandbox":
        from hotplate.sandbox import Sandbox
    else:  # on a busy machine, a healthy service can take as long as one that hangs is given
        for limit in PATIENCE:
            monkeypatch.setattr(f"hotplate.{limit}_SECONDS", 60)

    made = World(tmp_path, Sandbox(tmp_path / "sandbox.db") if kind == "sandbox" else None)
    monkeypatch.setenv("OS_CLOUD", made.cloud)
    yield made
    made.close()


@pytest.fixture(params=["sandbox", pytest.param("lab", marks=pytest.mark.real)])
def world(request, tmp_path, monkeypatch):
    """The test runs on the sandbox in `make test`, and on the lab in `make test-real`."""
    yield from _world(request.param, tmp_path, monkeypatch)


@pytest.fixture
def sandbox_world(tmp_path, monkeypatch):
    """For faults and counts, which only the sandbox offers."""
    yield from _world("sandbox", tmp_path, monkeypatch)


@pytest.fixture
def lab_world(request, tmp_path, monkeypatch):
    assert request.node.get_closest_marker("real") or request.node.get_closest_marker("exhaustive")
    yield from _world("lab", tmp_path, monkeypatch)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("real") and item.get_closest_marker("exhaustive_on_the_lab"):
            item.add_marker(pytest.mark.exhaustive)


def pytest_collection_finish():
    """What is loaded by now lives to the end, so the collector need not walk it again and again."""
    gc.freeze()
    gc.set_threshold(20_000)
