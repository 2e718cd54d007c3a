"""Every release must open what every earlier one wrote. See samples.py."""

import base64
import gzip
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from hotplate import InputError, hot
from hotplate.hot import type_index
from hotplate.model.markers import Marker, address_hash, digest
from hotplate.model.records import Batch, Policy, StackKey, Target
from hotplate.stacks import saved_plan, transfer
from hotplate.store.backend import FORMAT
from tests.store.places import Bucket, Container, Database, File
from tests.store.postgres import sql
from tests.store.samples import FOLDER, KEY

VERSIONS = sorted(FOLDER.iterdir())
RECORDS = {"1": 20, "2": 30}
each_version = pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)


def test_the_present_formats_have_samples():
    assert {FORMAT, saved_plan.FILE.version, transfer.FILE.version} <= {
        int(folder.name) for folder in VERSIONS
    }


def check_source(document):
    graph = hot.build(hot.Source.from_json(document), hot.Context("s", "id", "project"))
    assert (list(graph.problems), [secret.value for secret in graph.secrets]) == ([], ["sesame"])


def samples():
    for folder in VERSIONS:
        since_2 = ["s3"] * (folder.name != "1")
        for kind in ["sqlite", "swift", "postgresql", *since_2]:
            marks = pytest.mark.real if kind in ("postgresql", "s3") else ()
            yield pytest.param(folder, kind, marks=marks, id=f"{kind}-{folder.name}")


@pytest.mark.parametrize(("folder", "kind"), list(samples()))
async def test_state_opens(sandbox_world, folder, kind, monkeypatch, request):
    written = json.loads((folder / "export.json").read_text())
    key = StackKey(*written["stack"])
    if kind == "sqlite":
        place = File(sandbox_world)
        (sandbox_world.folder / "team").mkdir()
        shutil.copy(folder / "state.sqlite", place.url)
    elif kind == "swift":
        place = Container(sandbox_world)
        sandbox_world.api.put("swift", "state")
        name = f"hotplate/{key.project}.{key.region}/s/log/0000000001"
        place.write(name, (folder / "swift.sealed.gz").read_bytes())
        monkeypatch.setenv("HOTPLATE_STATE_KEY", KEY)
    elif kind == "s3":
        place = Bucket(sandbox_world, request.getfixturevalue("minio"), monkeypatch)
        place.client.create_bucket(Bucket=place.name)
        for name, data in json.loads((folder / "s3.sealed.json").read_text()).items():
            place.write(name, base64.b64decode(data))
        monkeypatch.setenv("HOTPLATE_STATE_KEY", KEY)
    else:
        place = Database(sandbox_world, request.getfixturevalue("postgres").new_database())
        sql(place.url, (folder / "postgresql.sql").read_text() + "RESET search_path")
    async with place.open() as store:
        await (await store.lock(key, "ann", 0)).release()
        stored, events = await store.load(key), await store.events(key)
    assert (stored.stack.status, stored.stack.tags, len(events)) == (
        "applied",
        ["a", "b"],
        len(written["events"]),
    )
    check_source(stored.stack.source)
    records = {record.address: record for record in stored.records}
    for entry in written["records"]:
        record = records[entry["address"]]
        assert (record.id, record.token, record.memo) == (entry["id"], entry["token"], entry["memo"])
        assert record.inputs == entry["inputs"]
        kind = type_index.find_type(record.type)
        assert record.address in ("pool", "readers") or record.inputs.keys() <= kind.fields.keys()
    assert (len(records), records["data"].policy, records["given"].secret_paths) == (
        RECORDS[folder.name],
        Policy.RETAIN,
        [["value"]],
    )


@each_version
@pytest.mark.parametrize("suffix", [".json", ".sealed.json"])
def test_exports_and_saved_plans_open(folder, suffix, monkeypatch):
    monkeypatch.setenv("HOTPLATE_STATE_KEY", KEY)
    saved = saved_plan.SavedPlan.read(folder / f"plan{suffix}")
    check_source(saved.source)
    assert (saved.replace, saved.delete_first) == (["web"], [] if folder.name == "1" else ["web"])
    assert hot.Source.from_json(saved.source).moves == (() if folder.name == "1" else (("long", "moved"),))
    key, stored, events = transfer.read_export(str(folder / f"export{suffix}"))
    assert (key.name, len(stored.records), events[-1].status) == ("s", RECORDS[folder.name], "done")


def test_a_marker_of_format_1_keeps_its_meaning():
    found = Marker.find("mine [hp1-64e1628cf517-b1e9f0e9abca-0123456789-r]")
    assert found == Marker(digest("project", "web"), address_hash("pool/0/server"), "0123456789", retain=True)


@pytest.mark.parametrize("kind", ["sqlite", "swift", pytest.param("postgresql", marks=pytest.mark.real)])
async def test_a_stack_of_version_1_takes_a_target_and_so_becomes_version_2(sandbox_world, kind, request):
    key, stored, events = transfer.read_export(str(FOLDER / "1/export.json"))
    assert {record.target for record in stored.records} == {None}
    if kind == "postgresql":
        place = Database(sandbox_world, request.getfixturevalue("postgres").new_database())
    else:
        place = (File if kind == "sqlite" else Container)(sandbox_world)

    async def format_after(batch=None):
        async with place.open() as store:
            writer = await store.lock(key, "ann", 0)
            await store.load(key)
            await (writer.commit(batch) if batch else writer.replace(stored, events))
            await writer.release()
        if kind == "swift":
            return json.loads(gzip.decompress(place.read(place.names()[-1])))["hotplate_log"]
        if kind == "postgresql":
            return sql(place.url, "SELECT version FROM hotplate_format")[0][0]
        with closing(sqlite3.connect(place.url)) as database:
            return database.execute("PRAGMA user_version").fetchone()[0]

    assert await format_after() == 1
    moved = stored.records[0]
    moved.target = Target("other", "RegionTwo")
    assert await format_after(Batch.of({moved.token: moved}, [], None)) == 2
    assert await format_after(Batch.of({}, [], stored.stack)) == 2
    async with place.open() as store:
        found = await store.load(key)
    assert {r.token: r.to_json() for r in found.records} == {r.token: r.to_json() for r in stored.records}


@pytest.mark.parametrize("part", ["stack_record", "records"])
def test_a_key_from_a_later_release_is_refused_by_name(tmp_path, part):
    document = json.loads((FOLDER / "2/export.json").read_text())
    (document[part][0] if part == "records" else document[part])["from_the_future"] = ["db"]
    (tmp_path / "later.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=r"'from_the_future'.*upgrade Hotplate"):
        transfer.read_export(str(tmp_path / "later.json"))
