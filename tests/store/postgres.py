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
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import psycopg

from tests.support.api import eventually
from tests.support.sshd import free_port, need_packages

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
        eventually(lambda: _answers(self._process, self.url("postgres")))

    def url(self, database, password=PASSWORD):
        return f"postgresql://team:{quote(password, safe='')}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = "d" + uuid.uuid4().hex
        sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    @contextmanager
    def pooled(self, url):
        """The same database through a real PgBouncer, which lends one session for a transaction at a time."""
        need_packages("pgbouncer")
        port, settings = free_port(), self._folder / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port} user=team password='{PASSWORD}'\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 1\n"
        )
        as_user = ["-u", "postgres"] if os.getuid() == 0 else []
        with subprocess.Popen(["/usr/sbin/pgbouncer", "-q", *as_user, settings]) as pooler:
            try:
                through = url.replace(f":{self.port}/", f":{port}/")
                eventually(lambda: _answers(pooler, through))
                yield through
            finally:
                pooler.terminate()

    def close(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()
        shutil.rmtree(self._folder)


def _answers(process, url):
    assert process.poll() is None, f"{process.args[0]} did not start"
    try:
        return sql(url, "SELECT 1")
    except psycopg.OperationalError:
        return False


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None
