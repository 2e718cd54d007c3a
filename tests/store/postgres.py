"""A real PostgreSQL server from Debian's package, on loopback, in a folder of its own."""

import fcntl
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path
from urllib.parse import quote

import psycopg

from tests.support.api import eventually

PASSWORD = "s3cr@t/of:the?db%"


def programs():
    def installed():
        return sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))

    with open(__file__) as turn:  # several test processes may get here at once
        fcntl.flock(turn, fcntl.LOCK_EX)
        if not installed():
            apt = [
                *(["sudo"] if os.getuid() else []),
                "env",
                "DEBIAN_FRONTEND=noninteractive",
                "apt-get",
                "-qy",
            ]
            subprocess.run([*apt, "update"], check=False)
            install = ["-oDPkg::Lock::Timeout=600", "install", "--no-install-recommends", "postgresql"]
            subprocess.run([*apt, *install], check=True)
    return installed()[-1].parent


class Postgres:
    def __init__(self):
        binaries = programs()
        self._folder = Path(tempfile.mkdtemp(prefix="hotplate-postgres-"))
        (self._folder / "password").write_text(PASSWORD)
        options = {"cwd": self._folder, "stdout": subprocess.DEVNULL}
        if os.getuid() == 0:  # it refuses to run as root
            account = pwd.getpwnam("postgres")
            os.chown(self._folder, account.pw_uid, account.pw_gid)
            options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        initdb = [binaries / "initdb", "-D", "data", "-U", "team", "--pwfile=password", "-A", "scram-sha-256"]
        subprocess.run([*initdb, "-E", "UTF8", "--no-locale", "--no-sync"], check=True, **options)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        server = [
            binaries / "postgres",
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-k",
            "",
            "-F",
        ]
        self._process = subprocess.Popen(server, stderr=subprocess.DEVNULL, **options)
        eventually(self._answers)

    def _answers(self):
        assert self._process.poll() is None, "PostgreSQL did not start"
        try:
            return sql(self.url("postgres"), "SELECT 1")
        except psycopg.OperationalError:
            return False

    def url(self, database, password=PASSWORD):
        return f"postgresql://team:{quote(password, safe='')}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = "d" + uuid.uuid4().hex
        sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    def close(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()
        shutil.rmtree(self._folder)


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None
