"""Real LXC in a private folder, judged by LXC's own tools.

Use it with `from tests.support.lxc import lxc  # noqa: F401`.
"""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from .lxc_rootfs import debian_rootfs
from .sshd import need_packages

NO_NETWORK = "lxc.net.0.type = empty\n"
# `ip netns exec` would hide the cgroups, and bare nsenter would keep the outer /sys, without our bridge.
_FRESH_SYS = (
    'mount --rbind /sys/fs/cgroup "$0" && mount -t sysfs sysfs /sys'
    ' && mount --rbind "$0" /sys/fs/cgroup && exec "$@"'
)


class Lxc:
    """One host's containers, in `path`. With `namespace`, it has a network of its own, which `inside` enters."""

    def __init__(self, *, namespace=False):
        need_packages("lxc", "busybox-static", "iproute2", "rsync", "openssl")
        self.folder = Path(tempfile.mkdtemp(prefix="lxc-"))
        self.folder.chmod(0o755)
        self.path = self.folder / "c"
        self.path.mkdir()
        self.inside, self._holder = [], None
        if namespace:
            # A namespace without a name ends with its last process, and its holder ends with us.
            hold = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
            self._holder = subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            assert self._holder.stdout.readline()
            (self.folder / "cgroup").mkdir()
            enter = ["nsenter", f"--net=/proc/{self._holder.pid}/ns/net", "unshare", "--mount"]
            self.inside = [*enter, "sh", "-c", _FRESH_SYS, str(self.folder / "cgroup")]

    def run(self, *argv, check=True, stdin=""):
        argv = [*self.inside, *map(str, argv)]
        done = subprocess.run(argv, input=stdin, capture_output=True, text=True, timeout=300)
        assert not check or done.returncode == 0, f"{argv}: {done.stdout}{done.stderr}"
        return done

    def tool(self, verb, name, *arguments, path=None, **options):
        return self.run(f"lxc-{verb}", "-P", path or self.path, "-n", name, *arguments, **options)

    def attach(self, name, *argv, **options):
        return self.tool("attach", name, "--clear-env", "--", *argv, **options).stdout.strip()

    def state(self, name, path=None):
        return self.tool("info", name, "-sH", path=path, check=False).stdout.strip()

    def pid(self, name):
        return int(self.tool("info", name, "-pH").stdout)

    def cgroup(self, name, key):
        return self.tool("cgroup", name, key).stdout.strip()

    def names(self, path=None):
        return self.run("lxc-ls", "-1", "-P", path or self.path).stdout.split()

    def config(self, name):
        return (self.path / name / "config").read_text()

    def add_bridge(self, name, address):
        assert self._holder, "a bridge belongs in a namespace"
        commands = f"link set lo up\nlink add {name} type bridge\naddr add {address} dev {name}\n"
        self.run("ip", "-batch", "-", stdin=f"{commands}link set {name} up\n")

    def plug_into(self, other, bridge, address):
        """A cable from this namespace to a bridge in another."""
        end = "v" + uuid.uuid4().hex[:8]
        other.run("ip", "link", "add", end, "type", "veth", "peer", "uplink", "netns", self._holder.pid)
        other.run("ip", "link", "set", end, "master", bridge, "up")
        self.run(
            "ip", "-batch", "-", stdin=f"link set lo up\naddr add {address} dev uplink\nlink set uplink up\n"
        )

    def busybox(self, name="base", path=None):
        """A stopped container that has no network, and asks for no address if it is given one."""
        (self.folder / "empty.conf").write_text(NO_NETWORK)
        self.tool("create", name, "-t", "busybox", "-f", self.folder / "empty.conf", path=path)
        rootfs = (path or self.path) / name / "rootfs"
        (rootfs / "etc/init.d/rcS").write_text("#!/bin/sh\n/bin/mount -a\n")
        return rootfs

    def debian(self, name, config=""):
        """A stopped container with systemd and no network. Gives the folder whose files overlay Debian's."""
        folder = self.path / name
        delta = folder / "overlay/delta"
        delta.mkdir(parents=True)
        (folder / "rootfs").mkdir()
        (folder / "config").write_text(
            f"lxc.include = /usr/share/lxc/config/common.conf\n{NO_NETWORK}lxc.uts.name = {name}\n"
            f"lxc.rootfs.path = overlay:{debian_rootfs()}:{delta}\n{config}"
        )
        return delta

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """Finds what runs by its monitor's title, since a test may have broken its config."""
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                title = (process / "cmdline").read_text(errors="replace").rstrip("\0")
                if title.startswith(f"[lxc monitor] {self.folder}/"):
                    path, name = title.removeprefix("[lxc monitor] ").rsplit(" ", 1)
                    self._kill(process, path, name)
        if self._holder:
            self._holder.communicate()
        shutil.rmtree(self.folder)

    def _kill(self, monitor, path, name):
        if self.tool("stop", name, "-k", path=path, check=False).returncode:
            for child in (monitor / "task" / monitor.name / "children").read_text().split():
                os.kill(int(child), signal.SIGKILL)


@pytest.fixture
def lxc(request):
    assert request.node.get_closest_marker("real")
    with Lxc() as host:
        yield host
