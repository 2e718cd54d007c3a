"""What a server has stored opens in every later release."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from hotplate.serve.ledger import Ledger, open_database
from hotplate.serve.ledger.ledger import FORMAT
from tests.serve.test_scaling import scaled
from tests.store.samples import KEY
from tests.support.served import template, trial, until

FOLDER = Path(__file__).with_name("formats")
KINDS = ("inputs", "nested", "Software Config")


def contents(state):
    database = open_database(state)
    try:
        with database.transaction() as tx:
            [(cloud, project)] = tx.run("SELECT DISTINCT cloud, project FROM hotplate_api_stacks")
        ledger = Ledger(database, cloud)
        stacks = {
            entry.name: {"entry": asdict(entry), "notes": list(map(asdict, ledger.notes(entry.id)))}
            for entry in ledger.of_project(project)
        }
        return {"stacks": stacks, **{kind: ledger.objects(project, kind) for kind in KINDS}}
    finally:
        database.close()


def holds(found, expected):
    """A later release may know more keys."""
    if isinstance(expected, dict):
        return all(key in found and holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("HOTPLATE_STATE_KEY", KEY)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_each_version_opens_whole(version, tmp_path):
    shutil.copy(FOLDER / f"{version}.sqlite", tmp_path / "state.api")
    assert holds(contents(tmp_path / "state"), json.loads((FOLDER / f"{version}.json").read_text()))


def test_a_copy_of_a_running_servers_file_has_everything(sandbox_world, serve, tmp_path):
    """It also writes the sample of a new version."""
    heat = serve(sandbox_world, cloud=sandbox_world.admin_cloud).client()
    heat.create("scaled", scaled(), tags="a,b", timeout_mins=5)
    heat.call("POST", "software_configs", {"name": "c", "config": "true"})
    hook = {"resource_registry": {"resources": {"a": {"hooks": "pre-create"}}}}
    heat.begin("paused", template({"a": trial()}), environment=hook)
    until(lambda: "hotplate_stacks_busy 0" in heat.http.get(heat.root.split("v1/")[0] + "metrics").text)
    copy = shutil.copy(f"{sandbox_world.state}.api", tmp_path / "copy.api")
    found = contents(tmp_path / "copy")
    assert all(found.values()) and found["stacks"]["scaled"]["entry"]["credential"]
    assert found["stacks"]["paused"]["entry"]["operations"][0]["waiting"] == [["a", "pre-create"]]
    if not (sample := FOLDER / f"{FORMAT}.sqlite").exists():
        shutil.copy(copy, sample)
        sample.with_suffix(".json").write_text(json.dumps(found) + "\n")
