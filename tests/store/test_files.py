"""The SQLite file and exports, as files."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

from hotplate import OperationError, Refused
from tests.support.world import resource


@pytest.fixture
def stack(sandbox_world):
    made = sandbox_world.stack()
    made.apply(sandbox_world.template({"secret": resource("Heat::RandomString")}))
    return made


def another_programs(data, folder):
    with closing(sqlite3.connect(folder / "other.db")) as database:
        database.execute("CREATE TABLE notes (text)")
    return (folder / "other.db").read_bytes()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data, folder: b"x",
        lambda data, folder: b'{"version": 4, "terraform_version": "1.5"}' * 50,
        lambda data, folder: data[: len(data) // 2],
        lambda data, folder: data[:-4096] + b"\xff" * 4096,
        lambda data, folder: data.replace(b'"phase": "ready"', b'"phase": "reedy"'),
        lambda data, folder: data.replace(b'"pins": {}', b'"pins": 11'),
        lambda data, folder: data.replace(b'"pins"', b'"p\xffns"'),
        another_programs,
    ],
)
def test_a_damaged_file_is_refused_and_not_a_byte_of_it_changes(sandbox_world, stack, spoil):
    spoilt = spoil(sandbox_world.state.read_bytes(), sandbox_world.folder)
    sandbox_world.state.write_bytes(spoilt)
    with pytest.raises(Refused, match=r"state\.db is damaged, or is not Hotplate's"):
        stack.destroy()
    assert sandbox_world.state.read_bytes() == spoilt


def test_files_are_private_whatever_the_umask_and_only_a_writer_makes_them(sandbox_world):
    folder, modes = sandbox_world.folder / "new", set()
    stack = sandbox_world.stack(
        state=folder / "state.db",
        on_event=lambda event: modes.update(
            path.stat().st_mode & 0o077 for path in (folder, *folder.rglob("*"))
        ),
    )
    template = sandbox_world.template({})
    previous = os.umask(0)
    try:
        stack.plan(template)
        assert not folder.exists()
        stack.apply(template)
        (folder / "state.db").chmod(0o644)  # as a copy from a backup might be
        stack.apply(template)
    finally:
        os.umask(previous)
    assert modes == {0}


def test_a_run_stops_if_its_file_is_deleted(sandbox_world):
    stack = sandbox_world.stack(on_event=lambda event: sandbox_world.state.unlink(missing_ok=True))
    with pytest.raises(OperationError, match="was removed or replaced"):
        stack.apply(sandbox_world.template({"net": resource("Neutron::Net")}))
    assert sandbox_world.leftovers() == []


def test_a_folder_is_not_a_state_file(sandbox_world):
    assert "it is a folder" in sandbox_world.cli("list", "--state", sandbox_world.folder).err


def test_an_export_is_encrypted_and_checked(sandbox_world, stack, monkeypatch):
    file, elsewhere = sandbox_world.folder / "s.json", sandbox_world.folder / "elsewhere.db"

    def complaint():
        return sandbox_world.cli("state", "import", "s", file, "--state", elsewhere).err

    monkeypatch.setenv("HOTPLATE_STATE_KEY", "right")
    sandbox_world.cli("state", "export", "s", file)
    document = json.loads(file.read_text())
    assert list(document) == ["hotplate_state", "stack", "sealed"]
    file.write_text(json.dumps({**document, "sealed": document["sealed"][:-8] + "AAAAAAAA"}))
    assert "but it is damaged" in complaint()
    file.write_text(json.dumps(document), encoding="utf-16")  # as PowerShell would pass it on
    monkeypatch.setenv("HOTPLATE_STATE_KEY", "wrong")
    assert "s.json is encrypted, and HOTPLATE_STATE_KEY is the wrong key" in complaint()
    monkeypatch.setenv("HOTPLATE_STATE_KEY", "right")
    assert complaint() == ""
    assert sandbox_world.stack(state=elsewhere).plan().empty
