"""Writes one stack in every stored format: `pytest -m exhaustive tests/store/samples.py`.

Run it once for each new format version. A sample that exists is never rewritten.
"""

import shutil
import subprocess
from pathlib import Path

import pytest

from hotplate.store.backend import FORMAT
from tests.safety.stacks import resources
from tests.store.places import Container
from tests.store.postgres import programs
from tests.support.world import resource

FOLDER = Path(__file__).with_name("formats")
KEY = "the key of the samples"


@pytest.mark.exhaustive
def test_write_the_samples(sandbox_world, postgres, monkeypatch):
    world, folder = sandbox_world, FOLDER / str(FORMAT)
    folder.mkdir(parents=True)

    def run(*arguments):
        assert world.cli(*arguments).code == 0

    made = {**resources(), "given": resource("Heat::Value", value={"get_param": "word"})}
    made["data"]["deletion_policy"] = "Retain"
    template = world.template(made, parameters={"word": {"type": "string", "hidden": True}})
    run("apply", "s", "-t", template, "--parameter=word=sesame", "--yes", "--tags=a,b")
    run("state", "export", "s", folder / "export.json")
    run("plan", "s", "--existing", "--replace=web", "--out", folder / "plan.json")
    shutil.copy(world.state, folder / "state.sqlite")

    url = postgres.new_database()
    run("state", "import", "s", folder / "export.json", "--state", url)
    dump = subprocess.check_output([programs() / "pg_dump", "--inserts", "--no-owner", url], text=True)
    lines = [line for line in dump.splitlines() if line and not line.startswith(("--", "\\", "SET"))]
    (folder / "postgresql.sql").write_text("\n".join(lines) + "\n")

    monkeypatch.setenv("HOTPLATE_STATE_KEY", KEY)
    run("state", "export", "s", folder / "export.sealed.json")
    run("plan", "s", "--existing", "--replace=web", "--out", folder / "plan.sealed.json")
    container = Container(world)
    run("state", "import", "s", folder / "export.json", "--state", container.url)
    [name] = container.names()
    (folder / "swift.sealed.gz").write_bytes(container.read(name))
