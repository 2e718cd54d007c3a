"""Object stores other than the one in the lab's catalog. Import the fixtures into a conftest.py."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

import pytest
import requests

from tests.support.api import eventually
from tests.support.sshd import CACHE, exclusively, free_port
from tests.support.world import LAB_DIR, ROOT, lab_admin_auth

MINIO = "2025.01.20.14.49.07"


def _listens(port, process=None):
    assert not process or process.poll() is None, f"{process.args} did not start"
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _serving(command, port, environment):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, **quiet) as process:
        try:
            eventually(lambda: _listens(port, process))
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def gateway():
    port = urlsplit(lab_admin_auth()["auth_url"]).port + 22
    assert _listens(port), "Ceph's gateway is not running: tests/lab/lab add --radosgw"
    return f"http://127.0.0.1:{port}"


def use_swift_at(world, url):
    """For Hotplate and for `world.api`, in place of the catalog's."""
    root = world.api.roots["object-store"] = f"{url}/v1/AUTH_{world.project_id}"
    world.add_cloud("member", world.api.auth, object_store_endpoint_override=root)


def use_ceph(world):
    use_swift_at(world, f"{gateway()}/swift")


@pytest.fixture
def versioning_ceph():
    """A second gateway to the lab's cluster, with the versioning that is off by default."""
    port = free_port()
    settings = [f"--rgw-frontends=beast endpoint=127.0.0.1:{port}", "--rgw-swift-versioning-enabled=true"]
    with _serving(
        ["radosgw", "-c", LAB_DIR / "etc/ceph.conf", "-f", *settings], port, {"PATH": os.defpath}
    ) as url:
        yield f"{url}/swift"


@pytest.fixture(scope="session")
def swift_with(tmp_path_factory):
    """The URL of a further proxy server of the lab's Swift, with these settings changed."""

    @cache
    def start(**settings):
        port, text = free_port(), (LAB_DIR / "etc/swift.conf").read_text()
        etc = (
            tmp_path_factory.mktemp("swift") / "etc"
        )  # it writes rings and logs, which must not be the lab's
        shutil.copytree(
            LAB_DIR / "etc", etc, ignore=lambda _, names: [n for n in names if not n.startswith("swift")]
        )
        etc.with_name("log").mkdir()
        for name, value in {**settings, "bind_port": port, "swift_dir": etc / "swift"}.items():
            text, found = re.subn(rf"(?m)^{name} = .*", f"{name} = {value}", text)
            assert found, name
        conf = etc / "swift.conf"
        conf.write_text(text)
        command = [LAB_DIR / "venv/bin/python", ROOT / "tests/lab/py/lab_swift.py", "proxy", conf]
        return running.enter_context(_serving(command, port, {"PATH": os.defpath}))

    with ExitStack() as running:
        yield start


@dataclass
class S3Server:
    url: str
    user: str = "lab"
    password: str = "lab-secret"

    def use(self, monkeypatch):
        monkeypatch.setenv("AWS_ENDPOINT_URL", self.url)
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", self.user)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", self.password)


@contextmanager
def run_minio(folder, version=MINIO):
    program = CACHE / f"minio-{version}/bin/minio"
    with exclusively("minio"):
        if not program.exists():
            assert shutil.which("micromamba"), "MinIO is installed with micromamba, which is not on PATH"
            package = ["--override-channels", "-c", "conda-forge", f"minio-server={version}"]
            subprocess.run(
                ["micromamba", "create", "-qy", "--prefix", program.parents[1], *package], check=True
            )
    port = free_port()
    environment = {
        "MINIO_ROOT_USER": S3Server.user,
        "MINIO_ROOT_PASSWORD": S3Server.password,
        "HOME": str(folder),
    }
    environment |= {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off", "PATH": os.defpath}
    command = [program, "server", "--quiet", "--address", f"127.0.0.1:{port}", folder / "data"]
    with _serving(command, port, environment) as url:
        http = requests.Session()
        http.trust_env = False
        eventually(lambda: http.get(f"{url}/minio/health/cluster", timeout=60).ok)
        yield S3Server(url)


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with run_minio(tmp_path_factory.mktemp("minio")) as server:
        yield server
