"""A pytest plugin for trying templates on a sandbox. Installing Hotplate registers it.

def test_web(sandbox_stack):
    sandbox_stack.apply("web.yaml", parameters={"flavor": "m1.small"})
    assert sandbox_stack.output("url").startswith("http://")
"""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from hotplate import Stack


@pytest.fixture
def sandbox_dialect() -> str:
    """The kinds of cloud that `sandbox_stack` is on, such as "rocky no-cinder". Parametrize or override it."""
    return ""


@pytest.fixture
def sandbox_stack(tmp_path: Path, monkeypatch: pytest.MonkeyPatch, sandbox_dialect: str) -> "Stack":
    """A stack in a sandbox, with a state, that no other test shares."""
    from hotplate import Stack

    folder = tmp_path / ".hotplate"
    monkeypatch.setenv("HOTPLATE_SANDBOX", str(folder / "sandbox.db"))
    monkeypatch.setenv("HOTPLATE_NO_CACHE", "1")
    cloud = "sandbox"
    if names := sandbox_dialect.split():
        from hotplate.sandbox import Sandbox, dialects

        with closing(Sandbox(folder / "sandbox.db")) as sandbox:
            sandbox.behave_as(*names)
        if any(dialect.is_policy for dialect in dialects.chosen(names)):
            cloud = "sandbox:demo"
    return Stack("test", cloud=cloud, state=folder / "state.db")
