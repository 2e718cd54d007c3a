"""An emulated host with Debian's kernel, which has device-mapper and only cgroup v2. It runs this machine's programs."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

from .lxc import Lxc
from .sshd import CACHE, exclusively, need_packages, wait_until

PACKAGES = (
    *(
        "dash",
        "coreutils",
        "util-linux",
        "mount",
        "grep",
        "sed",
        "findutils",
        "tar",
        "rsync",
        "e2fsprogs",
    ),
    *("lxc", "liblxc-common", "busybox-static", "lvm2", "openssh-server"),
)
MODULES = ("virtio_pci", "virtio_net", "loop", "dm-snapshot", "dm-thin-pool", "crc32c_generic")
# LXC cannot pivot away from an initramfs, so its files move to a tmpfs.
_MOVE = """#!/bin/busybox sh
/bin/busybox mkdir /new; /bin/busybox mount -t tmpfs -o mode=755 root /new
/bin/busybox cp -a /bin /sbin /lib /lib64 /usr /etc /boot /new; exec /bin/busybox switch_root /new /boot/start
"""
_START = """#!/bin/sh -e
export PATH=/usr/sbin:/usr/bin
mkdir -p /proc /sys /dev /tmp /run/sshd /run/lock /root /var/lib/lxc
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
mkdir /dev/pts; mount -t devpts pts /dev/pts; mount -t cgroup2 cgroup /sys/fs/cgroup
echo +memory +cpu +cpuset +pids >/sys/fs/cgroup/cgroup.subtree_control
for module in /boot/*.ko; do busybox insmod $module; done
busybox ip addr add 10.0.2.15/24 dev eth0; busybox ip link set eth0 up
/usr/sbin/sshd -h /etc/host -o AuthorizedKeysFile=/etc/user.pub -o StrictModes=no -f /dev/null
echo the guest is up; while :; do sleep 1000; done
"""


def _output(*argv, **options):
    return subprocess.run(argv, capture_output=True, text=True, **options).stdout


def _kernel():
    folder = CACHE / "kernel"
    with exclusively("kernel"):
        if not (folder / "whole").exists():
            folder.mkdir(exist_ok=True)
            package = re.search(
                r"Depends: (linux-image\S+)", _output("apt-cache", "depends", "linux-image-cloud-amd64")
            )
            subprocess.run(["apt-get", "-qq", "download", package[1]], cwd=folder, check=True)
            subprocess.run(["dpkg", "-x", next(folder.glob("*.deb")), folder], check=True)
            (folder / "whole").touch()
    return folder


def _modules(kernel, names):
    """Each after those that it needs. One that has no file is built in."""
    files = {path.stem.replace("-", "_"): path for path in kernel.rglob("*.ko")}

    def with_needs(name):
        if path := files.get(name.replace("-", "_")):
            for other in re.search(rb"depends=([^\0]*)", path.read_bytes())[1].decode().split(","):
                yield from with_needs(other)
            yield path

    return dict.fromkeys(path for name in names for path in with_needs(name))


def _fill(root, kernel, keys):
    for name in ("bin", "sbin", "lib", "lib64"):
        (root / "usr" / name).mkdir(parents=True)
        (root / name).symlink_to(f"usr/{name}")
    listed = map(Path, _output("dpkg", "-L", *PACKAGES).splitlines())
    files = [f for f in listed if f.is_file() and not re.match("/etc|/usr/share/(?!lxc)", str(f))]
    files += map(Path, ("/bin/sh", "/usr/bin/awk", "/usr/bin/which"))
    libraries = re.findall(r"(/\S+) \(0x", _output("ldd", *(f for f in files if f.stat().st_mode & 0o100)))
    for file in {*files, *map(Path, libraries)}:
        copy = root / file.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        if file.is_symlink() and file.resolve().name == "lvm":
            copy.symlink_to("lvm")
        else:
            shutil.copy(file, copy)
    texts = {
        "init": _MOVE,
        "boot/start": _START,
        "etc/passwd": "root:x:0:0::/root:/bin/sh\nsshd:x:100:100::/run/sshd:/bin/false\n",
        "etc/group": "root:x:0:\n",
        "etc/lxc/default.conf": "lxc.net.0.type = empty\n",
        "etc/lvm/lvm.conf": "activation {\nudev_sync=0\nudev_rules=0\nmonitoring=0\n}\n"
        'global {\nthin_check_executable=""\n}\n',
        "etc/host": (keys / "host").read_text(),
        "etc/user.pub": (keys / "user.pub").read_text(),
    }
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        (root / name).chmod(0o700)
    (root / "usr/lib/x86_64-linux-gnu/lxc/rootfs").mkdir(parents=True, exist_ok=True)
    for number, module in enumerate(_modules(kernel, MODULES)):
        shutil.copy(module, root / f"boot/{number:02}.ko")


class Guest(Lxc):
    """It takes the keys and the port of an `Sshd` that is not running, and can reach no network."""

    def __init__(self, sshd):
        need_packages("qemu-system-x86", "lxc", "busybox-static", "lvm2", "rsync")
        self.path, self.inside, self._sshd = Path("/var/lib/lxc"), [], sshd

    def __enter__(self):
        folder, kernel = self._sshd.folder, _kernel()
        _fill(folder / "root", kernel, folder)
        subprocess.run(
            "find . | busybox cpio -o -H newc >../initrd", shell=True, cwd=folder / "root", check=True
        )
        (console := folder / "console").touch()
        self._qemu = subprocess.Popen(
            [
                *(
                    "qemu-system-x86_64",
                    "-accel",
                    "tcg",
                    "-smp",
                    "2",
                    "-m",
                    "1536",
                    "-display",
                    "none",
                    "-no-reboot",
                ),
                *("-kernel", next(kernel.glob("boot/vmlinuz*")), "-initrd", folder / "initrd"),
                *(
                    "-append",
                    "console=ttyS0 quiet panic=-1 mitigations=off apparmor=0",
                    "-serial",
                    f"file:{console}",
                ),
                *(
                    "-nic",
                    f"user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:{self._sshd.port}-:22",
                ),
            ]
        )
        try:
            wait_until(lambda: "is up" in console.read_text() or self._qemu.poll() is not None, "the guest")
            assert self._qemu.poll() is None, console.read_text()
            wait_until(lambda: self.run("true", check=False).returncode == 0, "its sshd")
        except BaseException:
            self.__exit__()
            raise
        return self

    def run(self, *argv, **options):
        shared = ("-oControlMaster=auto", "-oControlPersist=60", "-S", self._sshd.folder / "judge")
        ssh = ("ssh", "-F", self._sshd.client_config, *shared, self._sshd.target)
        return super().run(*ssh, shlex.join(map(str, argv)), **options)

    def __exit__(self, *_):
        self._qemu.kill()
        self._qemu.wait()
