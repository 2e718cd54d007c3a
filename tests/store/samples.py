"""Writes one stack in every stored format: `pytest -m exhaustive tests/store/samples.py`.

Run it once for each new format version. A sample that exists is never rewritten.
"""

import asyncio
import base64
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from hotplate.stacks import transfer
from hotplate.store.backend import FORMAT
from tests.safety.stacks import resources
from tests.store.places import Bucket, Container
from tests.store.postgres import programs
from tests.support.world import attr, resource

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
    made["long"] = resource("Heat::Value", value="long " * 1000)
    member = resource("Heat::Value", value=attr("long", "value"))
    made["readers"] = resource("Heat::ResourceGroup", count=8, resource_def=member)
    template = world.template(made, parameters={"word": {"type": "string", "hidden": True}})
    run("apply", "s", "-t", template, "--parameter=word=sesame", "--yes", "--tags=a,b")
    run("move", "s", "long", "moved")
    shutil.copy(world.state, folder / "state.sqlite")
    planning = ("plan", "s", "--existing", "--replace=web", "--delete-first=web", "--out")
    with monkeypatch.context() as unsealed:  # so that the samples also show each format in the clear
        unsealed.setattr("hotplate.stacks.secrecy.is_held", lambda *_: False)
        unsealed.setattr("hotplate.stacks.secrecy.is_given", lambda *_: False)
        run("state", "export", "s", folder / "export.json")
        run(*planning, folder / "plan.json")

    url = postgres.new_database()
    run("state", "import", "s", folder / "export.json", "--state", url)
    dump = subprocess.check_output([programs() / "pg_dump", "--inserts", "--no-owner", url], text=True)
    lines = [line for line in dump.splitlines() if line and not line.startswith(("--", "\\", "SET"))]
    (folder / "postgresql.sql").write_text("\n".join(lines) + "\n")

    monkeypatch.setenv("HOTPLATE_STATE_KEY", KEY)
    run("state", "export", "s", folder / "export.sealed.json")
    run(*planning, folder / "plan.sealed.json")
    container = Container(world)
    run("state", "import", "s", folder / "export.json", "--state", container.url)
    [name] = container.names()
    (folder / "swift.sealed.gz").write_bytes(container.read(name))


@pytest.mark.exhaustive
def test_write_the_sample_of_s3(sandbox_world, minio, monkeypatch):
    folder, bucket = FOLDER / str(FORMAT), Bucket(sandbox_world, minio, monkeypatch)
    monkeypatch.setenv("HOTPLATE_STATE_KEY", KEY)
    key, stored, events = transfer.read_export(str(folder / "export.json"))

    async def write():
        async with bucket.open() as store:
            writer = await store.lock(key, "ann", 0)
            await writer.replace(stored, events)
            await writer.release()

    asyncio.run(write())
    with (folder / "s3.sealed.json").open("x") as sample:
        json.dump({name: base64.b64encode(bucket.read(name)).decode() for name in bucket.names()}, sample)
