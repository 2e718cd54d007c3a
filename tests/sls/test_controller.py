import json
import os
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotplate.sls.nova_manage import output, schema, urls
from tests.support.salt_states import state, verdicts

CELL0 = {output.CELL0: ["cell0", "none:///", "mysql+pymysql://nova:other-canary@db/nova_cell0"]}
UUID = "22222222-2222-2222-2222-222222222222"
CELL10 = {
    UUID: ["cell10", "rabbit://u:other-canary@mq/ten", "mysql+pymysql://nova:other-canary@db/ten?ssl_ca=/ca"]
}
CELL = {
    "db_name": "one",
    "db_address": "db",
    "db_password": "canary $(x)@/",
    "transport_url": "rabbit://u:c$anary@mq/1",
}


class Nova:
    def __init__(self, path):
        self.path = path
        path.write_text("{}")
        self.set(
            release=34, cells=CELL0 | CELL10, faults={}, db="ab450ba04102", api_db="cdeec0c85668", rows=0
        )

    def set(self, **values):
        self.path.write_text(json.dumps(json.loads(self.path.read_text()) | values))

    def __getitem__(self, key):
        return json.loads(self.path.read_text())[key]

    def cells(self):
        return {name: rest for name, *rest in self["cells"].values()}

    @property
    def log(self):
        return Path(f"{self.path}.log").read_text()


@pytest.fixture
def nova(tmp_path, monkeypatch):
    program = tmp_path / "bin/nova-manage"
    program.parent.mkdir()
    program.write_text(
        f'#!/bin/sh\nexec {sys.executable} $FLAGS {Path(__file__).with_name("fake_nova_manage.py")} "$@"\n'
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("FAKE_NOVA", str(tmp_path / "nova.json"))
    monkeypatch.setenv("FLAGS", "-IS")  # so that it starts quickly, and ignores PYTHONPATH
    return Nova(tmp_path / "nova.json")


def test_a_new_cell_keeps_its_passwords_out_of_sight(estate, nova):
    ran = estate.run({"cell1": state("novav21.cell_present", **CELL)}, "--debug")
    assert ran.code == 0 and "anary" not in ran.out + ran.err + nova.log
    database = "mysql+pymysql://nova:canary%20%24%28x%29%40%2F@db/one?charset=utf8"
    assert nova.cells()["cell1"] == [CELL["transport_url"], database]
    assert nova["cells"][UUID] == CELL10[UUID]


def test_cell0_is_mapped_along_with_the_first_cell_or_by_itself(estate, nova):
    nova.set(cells={})
    estate.one(state("novav21.cell_present", name="cell1"))
    assert nova.cells().keys() == {"cell0", "cell1"} and nova.cells()["cell1"][0] == "rabbit://conf:conf@mq/"
    nova.set(cells={})
    estate.one(
        state("novav21.cell_present", name="cell0", db_name="c0", db_address="db", db_password="canary")
    )
    assert nova.cells() == {"cell0": ["none:///", "mysql+pymysql://nova:canary@db/c0?charset=utf8"]}
    assert "canary" not in nova.log


def test_only_what_is_declared_changes(estate, nova):
    assert estate.one(state("novav21.cell_present", name="cell10"))["changes"] == {}
    result = estate.one(state("novav21.cell_present", name="cell10", db_user="new"))
    assert (
        result["changes"] == {"db_user": {"old": "nova", "new": "new"}} and "restarted" in result["comment"]
    )
    assert nova.cells()["cell10"] == [CELL10[UUID][1], "mysql+pymysql://new:other-canary@db/ten?ssl_ca=/ca"]
    assert estate.one(state("novav21.cell_absent", name="cell1"))["changes"] == {}


def test_an_old_nova_gets_no_password_as_an_argument_either(estate, nova, monkeypatch):
    nova.set(release=17)
    assert "ignores PYTHONPATH" in estate.one(state("novav21.cell_present", **CELL), code=1)["comment"]
    monkeypatch.delenv("FLAGS")
    assert estate.one(state("novav21.cell_present", **CELL))["result"] is True
    assert "create_cell" in nova.log and "anary" not in nova.log
    assert nova.cells()["it"][0] == CELL["transport_url"]


def test_a_cell_that_was_cut_short_is_finished(estate, nova):
    nova.set(cells={**CELL0, UUID: ["cell10.unfinished", *CELL10[UUID][1:]]})
    assert estate.one(state("novav21.cell_present", name="cell10"))["changes"]
    assert nova["cells"] == CELL0 | CELL10 and "discover_hosts" in nova.log and "map_instances" in nova.log


@pytest.mark.parametrize("verb", ["db version", "create_cell", "discover_hosts"])
def test_a_cell_that_cannot_work_is_not_left_behind(estate, nova, verb):
    nova.set(faults={verb: [255, "cannot reach rabbit://a:other-canary@x,b:other-canary@y/"]})
    result = estate.one(state("novav21.cell_present", **CELL), code=1)
    assert "exit code 255" in result["comment"] and "canary" not in result["comment"]
    assert result["changes"] == {} and nova["cells"] == CELL0 | CELL10


def test_refusals(estate, nova):
    assert "never deleted" in estate.one(state("novav21.cell_absent", name="cell0"), code=1)["comment"]
    closed = state("novav21.cell_present", **CELL, command_prefix="sh -c 'exec \"$@\" </dev/null' sh")
    assert "standard input" in estate.one(closed, code=1)["comment"]
    assert estate.one(state("novav21.cell_absent", name="cell10", test=True))["result"] is None
    assert nova["cells"] == CELL0 | CELL10


def test_numbered_versions_and_migrations(estate, nova):
    nova.set(release=15, db="319", api_db="31", rows=7)
    states = {
        "api": state("novav21.api_db_version_present"),
        "db": state("novav21.db_version_present", version=334),
        "early": state("novav21.online_data_migrations_present", api_db_version=20),
        "data": state("novav21.online_data_migrations_present", api_db_version=31),
        "mapped": state("novav21.instances_mapped_to_cell", name="cell10", onchanges=["data"]),
    }
    assert estate.apply(states, "--test")["db"]["result"] is None and "sync" not in nova.log
    results = estate.apply(states)
    assert {key: result["changes"] for key, result in results.items() if result["changes"]} == {
        "db": {"version": {"old": "319", "new": "334"}},
        "data": {"migrated_rows": {"fill": 7}},
    }
    assert "do not apply" in results["early"]["comment"] and "do not apply" not in results["data"]["comment"]
    assert set(verdicts(estate.apply(states)).values()) == {"same"}
    assert nova.log.count("map_instances") == 1 and nova.log.count("online_data_migrations") == 2

    nova.set(faults={"db online_data_migrations": [2, "Some migrations failed unexpectedly."]})
    assert "exit code 2 on local: Some migrations failed" in estate.one(states["data"], code=1)["comment"]


@pytest.mark.parametrize(
    ("current", "wanted", "reached"),
    [
        ("ab450ba04102", "334", True),
        ("ab450ba04102", "13863f4e1612", True),
        ("13863f4e1612", "ab450ba04102", False),
        ("ffffffffffff", "ab450ba04102", True),
        ("ab450ba04102", "ffffffffffff", None),
        ("ab450ba04102", "head", None),
        ("402", "ab450ba04102", False),
        ("99", "100", False),
        (None, "head", False),
    ],
)
def test_versions_compare(current, wanted, reached):
    assert schema.has_reached("db", current, wanted) is reached


@given(user=st.text(min_size=1), password=st.text(min_size=1))
def test_any_login_survives_a_url(user, password):
    parts = {
        **urls.DEFAULT_PARTS,
        "db_user": user,
        "db_password": password,
        "db_query_params": {password: user},
    }
    url = urls.database_url(parts)
    assert urls.database_parts(url) == {**parts, "db_engine": "mysql+pymysql"}
    assert ":******@0.0.0.0" in output.without_passwords(url)
