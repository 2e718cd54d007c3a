"""A real sshd on loopback, and Debian's packages on demand.

Use it with `from tests.support.sshd import sshd  # noqa: F401`.
"""

import fcntl
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

# Read on import, before each test is given an empty one.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hotplate-tests"


@contextmanager
def exclusively(name):
    """One test process at a time."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def need_packages(*packages):
    def installed():
        query = ["dpkg-query", "-W", "-f", "${db:Status-Status}\n", *packages]
        states = subprocess.run(query, capture_output=True, text=True).stdout.split()
        return states == ["installed"] * len(packages)

    if installed():
        return
    with exclusively("apt"):
        if installed():
            return
        # The tests start their own servers, and want neither the system's sshd nor LXC's bridge.
        policy = Path("/usr/sbin/policy-rc.d")
        ours = not policy.exists()
        if ours:
            policy.write_text("#!/bin/sh\nexit 101\n")
            policy.chmod(0o755)
        try:
            apt = ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=300"]
            environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
            subprocess.run([*apt, "update"], env=environment)
            install = [*apt, "install", "-y", "--no-install-recommends", *packages]
            subprocess.run(install, env=environment, check=True)
        finally:
            if ours:
                policy.unlink()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


class Sshd:
    """`target` reaches it once HOTPLATE_SSH_CONFIG names `client_config`.

    `environment` is set in every session, so a PATH there can offer stand-ins for programs.
    """

    def __init__(self, environment=None):
        need_packages("openssh-server", "openssh-client")
        self.folder = folder = Path(tempfile.mkdtemp(prefix="sshd-"))
        folder.chmod(0o755)
        self.port = free_port()
        self.target = f"ssh://{getpass.getuser()}@127.0.0.1:{self.port}"
        self.client_config = folder / "client"
        self.log = folder / "log"
        self._process = None
        for key in ("host", "user"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        (folder / "known").write_text(f"[127.0.0.1]:{self.port} {(folder / 'host.pub').read_text()}")
        self.client_config.write_text(
            f"IdentityFile {folder}/user\nIdentitiesOnly yes\nUserKnownHostsFile {folder}/known\n"
        )
        # With its own home, a session runs none of the developer's login scripts.
        variables = " ".join(f'"{k}={v}"' for k, v in {"HOME": folder, **(environment or {})}.items())
        (folder / "server").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {folder}/host\nPidFile none\nUsePAM no\n"
            f"AuthorizedKeysFile {folder}/user.pub\nStrictModes no\nPasswordAuthentication no\n"
            f"SetEnv {variables}\n"
        )

    def start(self):
        Path("/run/sshd").mkdir(exist_ok=True)
        self.log.write_text("")
        self._process = subprocess.Popen(
            ["/usr/sbin/sshd", "-D", "-f", self.folder / "server", "-E", self.log]
        )
        wait_until(lambda: "listening" in self.log.read_text() or self._process.poll() is not None, "sshd")
        assert self._process.poll() is None, self.log.read_text()

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    @property
    def logins(self):
        return self.log.read_text().count("Accepted publickey")

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


@pytest.fixture
def sshd(monkeypatch):
    with Sshd() as server:
        monkeypatch.setenv("HOTPLATE_SSH_CONFIG", str(server.client_config))
        yield server
