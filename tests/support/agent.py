"""Heat's stock agent as a process with a root of its own: a guest for deployments, without the cost of a boot.

    from tests.support.agent import agents  # noqa: F401

    agent = agents(user_data_of(world, server_id))  # it runs until the test ends
    agent.ran()                                     # the configs that it has started, oldest first
    agent.read("/etc/motd")                         # what they wrote

It needs root, and shares this machine's loopback. A start takes about 2 s of CPU, and each change about 1 s.
"""

import base64
import email
import json
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from tests.lab.kit.agent import PATH, install
from .sshd import need_packages
from .world import LAB_DIR

BOOTSTRAP = "var/lib/heat-cfntools/cfn-init-data"
# The mounts end with the namespace. Of this machine it sees only /usr, and what it writes there goes to `upper`.
_ENTER = """
mount -t overlay -o "lowerdir=$1/usr:/usr,upperdir=upper,workdir=work" overlay root/usr
mount --bind -o ro "$1/opt/agent" root/opt/agent
mount -t proc -o ro proc root/proc
for device in null zero urandom; do touch root/dev/$device; mount --bind /dev/$device root/dev/$device; done
shift; exec chroot root "$@"
"""
_BOOT = 'for hook in /boothooks/*; do [ ! -e "$hook" ] || "$hook"; done; "$@"'


def user_data_of(world, server_id):
    """As Nova holds it, which only an administrator may see."""
    server = world.admin.one("compute", f"servers/{server_id}")
    return base64.b64decode(server["OS-EXT-SRV-ATTR:user_data"] or "")


class Agent:
    """`root` is its file system. It keeps that across `stop` and `start`, as a guest does across a reboot."""

    def __init__(self, folder, user_data, interval=0.5):
        need_packages("python3")
        self._files, self._interval, self._process = install(LAB_DIR), interval, None
        self.folder, self.root = folder, folder / "root"
        self._make_root()
        self._take(user_data.encode() if isinstance(user_data, str) else user_data)

    def _make_root(self):
        folders = "usr opt/agent proc dev etc run tmp root srv boothooks var/log var/lib/heat-cfntools"
        for name in ("../upper", "../work", *folders.split()):
            (self.root / name).resolve().mkdir(parents=True)
        links = {"var/run": "../run", **{name: f"usr/{name}" for name in ("bin", "sbin", "lib", "lib64")}}
        for name, target in links.items():
            (self.root / name).symlink_to(target)
        shutil.copytree("/etc/alternatives", self.root / "etc/alternatives", symlinks=True)
        (self.root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
        (self.root / "etc/group").write_text("root:x:0:\n")
        (self.root / "etc/os-collect-config.conf").write_text("[DEFAULT]\ncommand = os-refresh-config\n")

    def _take(self, user_data):
        """Heat sends the bootstrap data as a part for its own handler. Failing that, a boothook must write it."""
        parts = list(email.message_from_bytes(user_data).walk())
        if part := next((part for part in parts if part.get_filename() == "cfn-init-data"), None):
            (self.root / BOOTSTRAP).write_bytes(part.get_payload(decode=True))
            return
        hooks = [part for part in parts if part.get_content_subtype() == "cloud-boothook"]
        assert hooks, f"nothing in this user data tells the agent what to poll: {user_data[:500]}"
        for number, part in enumerate(hooks):
            path = self.root / f"boothooks/{number:02}"
            path.write_bytes(part.get_payload(decode=True).removeprefix(b"#cloud-boothook").lstrip())
            path.chmod(0o700)

    def start(self):
        # Bound but not listening. The `ec2` collector is sent here, as is any request that is not for loopback.
        self._closed = socket.socket()
        self._closed.bind(("127.0.0.1", 0))
        self.nowhere = f"http://127.0.0.1:{self._closed.getsockname()[1]}"
        proxies = {"http_proxy": self.nowhere, "https_proxy": self.nowhere, "no_proxy": "127.0.0.1"}
        command = [
            *("setpriv", "--pdeathsig=KILL", "unshare", "--mount", "--uts", "--ipc", "--pid", "--kill-child"),
            *("sh", "-ec", _ENTER, "enter", self._files, "sh", "-ec", _BOOT, "boot", "os-collect-config"),
            f"--ec2-metadata-url={self.nowhere}",
            *(f"--{option}={self._interval}" for option in ("min-polling-interval", "polling-interval")),
        ]
        with open(self.folder / "log", "ab") as log:
            self._process = subprocess.Popen(
                command,
                cwd=self.folder,
                env={"PATH": PATH, "HOME": "/root", "LC_ALL": "C", **proxies},  # it crashes on C.UTF-8
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    def stop(self):
        """Like a power cut: a script that is running ends too."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._closed.close()
            self._process = None

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def read(self, path):
        """The text of one of its files, or None."""
        path = Path(path).relative_to("/")
        path = self.folder / "upper" / path.relative_to("usr") if path.parts[0] == "usr" else self.root / path
        return path.read_text() if path.exists() else None

    def ran(self):
        """Each config whose hook was started, with `inputs` as a map, and its `reply` once it has one."""
        assert not self._process or self._process.poll() is None, self.log
        paths = (self.root / "var/lib/heat-config/deployed").glob("*.json")
        configs = []
        for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns):
            if not path.name.endswith(".notify.json") and (config := _whole_json(path)):
                inputs = {entry["name"]: entry["value"] for entry in config["inputs"]}
                reply = _whole_json(path.with_suffix(".notify.json"))
                configs.append({**config, "inputs": inputs, "reply": reply})
        return configs


def _whole_json(path):
    try:
        return json.loads(path.read_text())
    except (FileNotFoundError, ValueError):  # it is being written
        return None


@pytest.fixture
def agents(tmp_path):
    """Starts an agent for the user data that it is given. A failed test shows the end of each one's log."""
    started = []

    def start(user_data, **options):
        started.append(Agent(tmp_path / f"agent{len(started)}", user_data, **options).start())
        return started[-1]

    yield start
    for agent in started:
        agent.stop()
        print(agent.log[-6000:])
