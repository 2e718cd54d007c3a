"""The first bootstrap, the catalog, and the snapshot that a reset goes back to."""

import concurrent.futures
import os
import shutil
import subprocess

from kit.places import BASE, BASE_FILE, BIN, DATABASES, DB_URL, DIR, HERE, MY_CNF, PORT, SNAPSHOT, tool
from kit.processes import login, pid, request, run, spawn, sql, start, wait
from kit.services import CATALOG, SCHEMA
from kit.settings import configure


def create_databases():
    for folder in ("db", "keys", "data", "snapshot"):
        shutil.rmtree(DIR / folder, ignore_errors=True)
    configure()
    run(["mariadb-install-db", MY_CNF, "--auth-root-authentication-method=normal", "--skip-test-db"])
    start("mariadb")
    wait("mariadb")
    sql("CREATE USER lab@'127.0.0.1' IDENTIFIED BY 'lab'; GRANT ALL ON *.* TO lab@'127.0.0.1'")
    sql("".join(f"CREATE DATABASE {name};" for name in DATABASES))
    url = f"http://127.0.0.1:{PORT['keystone']}/v3"
    owner = [f"--keystone-user={os.getuid()}", f"--keystone-group={os.getgid()}"]
    chains = [
        [tool("neutron-db-manage", "upgrade", "heads")],
        [
            tool("nova-manage", "api_db", "sync"),
            tool("nova-manage", "cell_v2", "map_cell0", "--database_connection", f"{DB_URL}/nova_cell0"),
            tool("nova-manage", "cell_v2", "create_cell", "--name", "cell1"),
            tool("nova-manage", "db", "sync"),
        ],
        [
            tool("keystone-manage", "db_sync"),
            tool("keystone-manage", "fernet_setup", *owner),
            tool("keystone-manage", "credential_setup", *owner),
            tool("keystone-manage", "bootstrap", "--bootstrap-password=lab", "--bootstrap-region-id=RegionOne",
                 *(f"--bootstrap-{interface}-url={url}" for interface in ("public", "internal", "admin"))),
        ],
        [tool("glance-manage", "db", "sync"), tool("placement-manage", "db", "sync")],
        [tool("cinder-manage", "db", "sync"), tool("heat-manage", "db_sync")],
    ]  # fmt: skip
    with concurrent.futures.ThreadPoolExecutor(len(chains)) as pool:
        list(pool.map(lambda chain: [run(command) for command in chain], chains))


def seed(*args):
    run([BIN / "python", HERE / "py/lab_seed.py", *args])


def update_catalog(names):
    token, _ = login()

    def keystone(method, path, **body):
        return request("keystone", method, f"/v3/{path}", token, body or None)[1]

    listed = {service["name"]: service["id"] for service in keystone("GET", "services")["services"]}
    for name in names:
        kind, path = CATALOG[name]
        if name in listed and not pid(name):
            keystone("DELETE", f"services/{listed[name]}")
        elif name not in listed and pid(name):
            service = keystone("POST", "services", service={"name": name, "type": kind})["service"]
            place = {
                "service_id": service["id"],
                "region_id": "RegionOne",
                "url": f"http://127.0.0.1:{PORT[name]}{path}",
            }
            for interface in ("public", "internal", "admin"):
                keystone("POST", "endpoints", endpoint={**place, "interface": interface})


def dump(name, *databases):
    with open(DIR / "tmp" / name, "w") as rows:
        command = ["mariadb-dump", MY_CNF, "--single-transaction", "--no-create-info", "--no-create-db"]
        run(
            [
                *command,
                "--skip-triggers",
                "--skip-add-locks",
                "--skip-disable-keys",
                "--databases",
                *databases,
            ],
            stdout=rows,
        )
    (DIR / "tmp" / name).rename(SNAPSHOT / name)


def create_optional_database(name):
    if not (SNAPSHOT / f"{name}.sql").exists():
        sql(f"DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name}")
        run(SCHEMA[name])
        dump(f"{name}.sql", name)


def take_snapshot():
    shutil.copytree(DIR / "data", SNAPSHOT / "data")
    dump("rows.sql", *DATABASES)
    BASE_FILE.write_text(str(BASE))  # written last: it marks the bootstrap as complete


def restore_snapshot():
    listing = "SELECT table_schema, table_name FROM information_schema.tables WHERE table_type = 'BASE TABLE'"
    query = spawn(["mariadb", MY_CNF, "-N", "-e", listing], "mariadb", stdout=subprocess.PIPE, text=True)
    tables = (line.split() for line in query.communicate()[0].splitlines())
    deletes = "".join(
        f"DELETE FROM `{schema}`.`{table}`;" for schema, table in tables if schema in (*DATABASES, *SCHEMA)
    )
    rows = "".join(path.read_text() for path in SNAPSHOT.glob("*.sql"))
    script = DIR / "tmp/restore.sql"
    script.write_text(f"SET foreign_key_checks = 0; BEGIN; {deletes}\n{rows}\nCOMMIT;")
    with script.open() as statements:
        run(["mariadb", MY_CNF], stdin=statements)
    shutil.rmtree(DIR / "data")
    shutil.copytree(SNAPSHOT / "data", DIR / "data")
