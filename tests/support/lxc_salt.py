"""A real Salt master and minions, each in a folder of its own."""

import base64
import json
import os
import re
import signal
import subprocess
from contextlib import suppress

from .salt_install import install, write_config
from .sshd import free_port, wait_until

# The defaults suit a fleet. Here they would only make everyone wait.
IMPATIENT = {
    "acceptance_wait_time": 1,
    "random_reauth_delay": 1,
    "recon_default": 100,
    "recon_max": 1000,
    "mine_enabled": False,
    "multiprocessing": True,
}


class Fleet:
    """`inside` is a command prefix that puts a process into a network namespace."""

    def __init__(self, folder, version, address="127.0.0.1", inside=(), **settings):
        self.folder, self.salt, self.address, self._inside = folder, install(version), address, list(inside)
        self.ports = {"publish_port": free_port(), "ret_port": free_port()}
        self._processes = {}
        settings |= {"interface": address, "rotate_aes_key": False, **self.ports}
        if settings.get("auto_accept") is False:  # then only the hosts get in by themselves
            (folder / "m").mkdir(parents=True)
            (folder / "m/autosign").write_text("host\n")
            settings["autosign_file"] = str(folder / "m/autosign")
        self.config = write_config(folder / "m", "master", **settings)
        self.keys = folder / "m/etc/salt/pki/master/minions"
        self.environment = {
            "SALT_MASTER_CONFIG": str(self.config / "master"),
            "HOTPLATE_SALT_PYTHON": self.salt.program("python"),
        }

    @property
    def minion_settings(self):
        ports = {"master_port": self.ports["ret_port"], "publish_port": self.ports["publish_port"]}
        return {"master": self.address, **ports, **IMPATIENT}

    def _start(self, name, argv):
        with open(self.folder / f"{name}.out", "w") as log:
            self._processes[name] = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
            )

    def __enter__(self):
        self._start("master", [*self._inside, self.salt.program("salt-master"), "-c", self.config])
        return self

    def __exit__(self, *_):
        for name in list(self._processes):
            self.stop(name)

    def add_minion(self, name, inside=None, **settings):
        config = write_config(self.folder / name, id=name, **self.minion_settings, **settings)
        prefix = self._inside if inside is None else inside
        self._start(name, [*prefix, self.salt.program("salt-minion"), "-c", config, "--disable-keepalive"])

    def stop(self, name):
        process = self._processes.pop(name)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def run(self, program, *arguments, config=None):
        argv = [*self._inside, self.salt.program(program), "-c", config or self.config, *map(str, arguments)]
        return subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL)

    def ask(self, minions, *call, timeout=30):
        """By Salt's own command."""
        done = self.run("salt", "--out=json", "--static", "-t", timeout, "-L", ",".join(minions), *call)
        with suppress(ValueError):
            return json.loads(done.stdout)
        return {}

    def wait_for(self, *minions):
        wait_until(lambda: all((self.keys / name).exists() for name in minions), "the minions' keys", 400)
        expected = dict.fromkeys(minions, True)
        wait_until(lambda: self.ask(minions, "test.ping", timeout=3) == expected, "the minions", 400)

    def files_holding(self, text, *, decoded=False):
        """Among the job caches and logs. With `decoded`, also inside whatever looks like base64."""
        found = []
        for path in self.folder.glob("*/var/**/*"):
            with suppress(OSError):
                data = path.read_bytes() if path.is_file() and "pillar" not in str(path) else b""
                if text.encode() in data or (
                    decoded and any(text.encode() in part for part in _decoded(data))
                ):
                    found.append(path)
        return found


def _decoded(data):
    for run in re.findall(rb"[A-Za-z0-9+/\n]{16,}", data.replace(b"\\n", b"\n")):
        run = run.replace(b"\n", b"")
        for start in range(4):
            yield base64.b64decode(run[start : start + (len(run) - start) // 4 * 4])
