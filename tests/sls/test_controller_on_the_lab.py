"""The real `nova-manage`, judged by what its databases hold."""

import getpass
import os
import shlex
import subprocess
import uuid

import pytest

from hotplate.sls.nova_manage.schema import REVISIONS
from tests.support.salt_states import state, verdicts
from tests.support.sshd import Sshd
from tests.support.world import LAB_DIR

pytestmark = pytest.mark.real
PASSWORD = "c@nary/$x: #1"
PATH = f"{LAB_DIR}/bin:{os.environ['PATH']}"


def sql(statement):
    done = subprocess.run([LAB_DIR / "bin/lab-sql", "-NBe", statement], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [line.split("\t") for line in done.stdout.splitlines()]


@pytest.fixture
def name(monkeypatch):
    """Of a database user, and the start of the names of three empty databases."""
    monkeypatch.setenv("PATH", PATH)
    name = "t" + uuid.uuid4().hex[:8]
    databases = [name, f"{name}_api", f"{name}_cell0"]
    sql(f"CREATE USER {name}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'")
    sql(
        ";".join(
            f"CREATE DATABASE {db}; GRANT ALL ON {db}.* TO {name}@'127.0.0.1', lab@'{lab_host()}'"
            for db in databases
        )
    )
    yield name
    sql(";".join([f"DROP USER {name}@'127.0.0.1'", *(f"DROP DATABASE {db}" for db in databases)]))


def lab_host():
    return sql("SELECT host FROM mysql.user WHERE user = 'lab'")[0][0]


def lab_urls():
    """The message queue without its virtual host, and the database server."""
    [[queue, database]] = sql(
        "SELECT transport_url, database_connection FROM nova_api.cell_mappings WHERE name = 'cell1'"
    )
    return queue.rpartition("/")[0], database.rpartition("/")[0]


def cell(name, **more):
    address = lab_urls()[1].rpartition("@")[2]
    database = {"db_name": name, "db_user": name, "db_password": PASSWORD, "db_address": address}
    return state("novav21.cell_present", name=name, **database, **more)


@pytest.mark.exhaustive
def test_a_control_plane_from_empty_databases(estate, name, monkeypatch):
    """With an API database of its own, which the lab's services never see."""
    queue, server = lab_urls()
    prefix = f'OS_API_DATABASE__CONNECTION={server}/{name}_api OS_DATABASE__CONNECTION="${{OS_DATABASE__CONNECTION:-{server}/{name}}}"'
    options = ["--command-prefix", shlex.join(["sh", "-c", f'{prefix} exec "$@"', "sh"])]
    api, db = REVISIONS["api_db"][-1], REVISIONS["db"][-1]
    schemas = {
        "api": state("novav21.api_db_version_present", version=api, runas=getpass.getuser()),
        "db": state("novav21.db_version_present", version="head"),
    }
    present = {"cell": cell(name, transport_url=f"{queue}/{name}")}
    assert set(verdicts(estate.apply(schemas | present, "--test", *options)).values()) == {"pending"}
    assert sql(f"SHOW TABLES FROM {name}_api") == []
    assert estate.apply(schemas, *options)["db"]["changes"] == {"version": {"old": None, "new": db}}
    assert sql(f"SELECT * FROM {name}_api.alembic_version UNION SELECT * FROM {name}.alembic_version") == [
        [api],
        [db],
    ]

    server_id = uuid.uuid4()
    node = "vcpus, memory_mb, local_gb, vcpus_used, memory_mb_used, local_gb_used, hypervisor_version, deleted, mapped"
    sql(
        f"INSERT INTO {name}.compute_nodes ({node}, hypervisor_type, cpu_info, host, hypervisor_hostname, uuid) "
        f"VALUES (1, 1, 1, 0, 0, 0, 1, 0, 0, 'fake', '', 'rack1', 'rack1', '{uuid.uuid4()}');"
        f"INSERT INTO {name}.instances (uuid, project_id, user_id, deleted, created_at) VALUES ('{server_id}', 'p', 'u', 1, NOW())"
    )
    ran = estate.run(present, "--debug", *options)
    assert ran.code == 0 and "nary" not in ran.out + ran.err, ran.out + ran.err

    def cells():
        return dict(sql(f"SELECT name, transport_url FROM {name}_api.cell_mappings"))

    assert cells() == {"cell0": "none:///", name: f"{queue}/{name}"}
    assert sql(f"SELECT host FROM {name}_api.host_mappings") == [["rack1"]]
    assert sql(f"SELECT instance_uuid FROM {name}_api.instance_mappings") == [[str(server_id)]]

    sql(f"UPDATE {name}_api.cell_mappings SET transport_url = '{queue}/drift' WHERE name = '{name}'")
    sql(f"DELETE FROM {name}_api.instance_mappings")
    results = estate.apply(
        {"mapped": state("novav21.instances_mapped_to_cell", name=name), **present}, *options
    )
    assert list(results["cell"]["changes"]) == ["transport_url"] and "restarted" in results["cell"]["comment"]
    assert cells()[name] == f"{queue}/{name}"
    assert sql(f"SELECT instance_uuid FROM {name}_api.instance_mappings") == [[str(server_id)]]

    # With a template in another cell's URL, Nova would fill that in from the settings that carry ours.
    template = "{scheme}://{username}:{password}@{hostname}:{port}/{path}?{query}"
    sql(f"UPDATE {name}_api.cell_mappings SET database_connection = '{template}' WHERE name = 'cell0'")
    sql(f"UPDATE {name}_api.cell_mappings SET transport_url = '{queue}/drift' WHERE name = '{name}'")
    (spy := estate.folder / "spy").mkdir()
    (spy / "nova-manage").write_text(
        f'#!/bin/sh\necho "$@" >>{spy}/log\nexec {LAB_DIR}/bin/nova-manage "$@"\n'
    )
    (spy / "nova-manage").chmod(0o755)
    monkeypatch.setenv("PATH", f"{spy}:{PATH}")
    assert estate.apply(present, *options)["cell"]["changes"] and cells()[name] == f"{queue}/{name}"
    assert "--hotplate-hidden" in (spy / "log").read_text() and "nary" not in (spy / "log").read_text()

    sql(f"DELETE FROM {name}.instances")
    results = estate.apply(
        {
            **present,
            "api": state("novav21.api_db_version_present"),
            "refused": state("novav21.cell_absent", name=name),
            "forced": state("novav21.cell_absent", name=name, force=True),
        },
        *options,
        code=1,
    )
    assert verdicts(results) == {"cell": "same", "api": "same", "refused": "failed", "forced": "changed"}
    assert "existing hosts" in results["refused"]["comment"] and list(cells()) == ["cell0"]


@pytest.mark.alone
def test_a_second_cell_in_the_lab_over_ssh(lab_world, estate, name, monkeypatch):
    dump = ["mariadb-dump", f"--defaults-file={LAB_DIR}/etc/mariadb.cnf", "--no-data", "nova_cell1"]
    subprocess.run([LAB_DIR / "bin/lab-sql", name], input=subprocess.check_output(dump), check=True)
    sql(f"INSERT INTO {name}.alembic_version SELECT * FROM nova_cell1.alembic_version")

    def cells():
        return sql("SELECT name, transport_url, database_connection FROM nova_api.cell_mappings ORDER BY id")

    before = cells()
    host, _, port = lab_urls()[0].rpartition("@")[2].partition(":")
    queue = {"messaging_hosts": [{"host": host, "port": port}], "messaging_virtual_host": name}
    present = cell(name, **queue, messaging_user="lab", messaging_password=PASSWORD)
    versions = {"api_db_version": REVISIONS["api_db"][-1], "db_version": REVISIONS["db"][-1]}
    with Sshd({"PATH": PATH}) as sshd:
        monkeypatch.setenv("HOTPLATE_SSH_CONFIG", str(sshd.client_config))
        monkeypatch.setenv("PATH", PATH.partition(":")[2])
        options = ["--controller", sshd.target]
        try:
            assert estate.one(present, "--test", *options)["result"] is None and cells() == before
            assert estate.one(present, *options)["changes"]["new"]["db_password"] == "******"
            assert [row[0] for row in cells()[len(before) :]] == [name]
            assert lab_world.api.list("compute", "servers") == []
            states = {
                "cell1": state("novav21.cell_present"),
                "second": present,
                "gone": state("novav21.cell_absent", name=name),
            }
            assert verdicts(estate.apply(states, *options)) == {
                "cell1": "same",
                "second": "same",
                "gone": "changed",
            }
            assert cells() == before
            assert (
                estate.one(state("novav21.online_data_migrations_present", **versions), *options)["result"]
                is True
            )
        finally:
            sql(f"DELETE FROM nova_api.cell_mappings WHERE name LIKE '{name}%'")
