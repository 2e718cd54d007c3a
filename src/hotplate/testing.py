"""A pytest plugin for trying templates on a sandbox. Installing Hotplate registers it.

def test_web(sandbox_stack):
    sandbox_stack.apply("web.yaml", parameters={"flavor": "m1.small"})
    assert sandbox_stack.output("url").startswith("http://")
"""

from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from hotplate import Stack


@pytest.fixture
def sandbox_stack(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> "Stack":
    """A stack in a sandbox, with a state, that no other test shares."""
    from hotplate import Stack

    folder = tmp_path / ".hotplate"
    monkeypatch.setenv("HOTPLATE_SANDBOX", str(folder / "sandbox.db"))
    monkeypatch.setenv("HOTPLATE_NO_CACHE", "1")
    return Stack("test", cloud="sandbox", state=folder / "state.db")
