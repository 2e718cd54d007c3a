"""Building the guests' disk and kernel from Debian's packages, the agent and the files in `guest/`."""

import hashlib
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from kit import agent
from kit.places import DIR, HERE

IMAGE = DIR / "guest-image"
SUITE = "bookworm"
PACKAGES = "cloud-init,openssh-server,sudo,curl,busybox,socat,iproute2,netbase,mount,mawk"
# In the order of loading. The kernel has NVMe and ext4 built in, so it needs no initramfs.
MODULES = [
    *("virtio_ring", "virtio", "virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci"),
    *("failover", "net_failover", "virtio_net", "cdrom", "isofs"),
]


def build():
    """Quick if nothing has changed, and a few seconds if only the agent or `guest/` has."""
    IMAGE.mkdir(exist_ok=True)
    layers = [agent.install(DIR), HERE / "guest"]
    root = IMAGE / f"root-{_digest(PACKAGES, MODULES)}"
    own = [
        (str(path.relative_to(HERE)), path.read_bytes()) for path in layers[1].rglob("*") if path.is_file()
    ]
    disk = IMAGE / f"disk-{_digest(root.name, layers[0].name, sorted(own))}"
    if not root.exists():
        with tempfile.TemporaryDirectory(dir=IMAGE) as work:
            _install_debian(Path(work, "root"))
            _add_kernel(Path(work), Path(work, "root"))
            Path(work, "root").rename(root)
    if not disk.exists():
        with tempfile.TemporaryDirectory(dir=IMAGE) as work:
            _run("cp", "-al", root, f"{work}/root")
            for layer in layers:
                _run("cp", "-a", "--remove-destination", f"{layer}/.", f"{work}/root")
            _run("/usr/sbin/mke2fs", "-qt", "ext4", "-d", f"{work}/root", f"{work}/disk", "1G")
            Path(work, "disk").rename(disk)
    # Older disks stay, since a guest may be based on one.
    for name, target in {"disk": disk, "kernel": root / "boot/vmlinuz"}.items():
        (IMAGE / name).unlink(missing_ok=True)
        (IMAGE / name).symlink_to(target)


def _install_debian(root):
    query = ["--no-release-info", "--format", "$(REPO_URI)", "Identifier: Packages", f"Release: {SUITE}"]
    mirror = _run("apt-get", "indextargets", *query, "Component: main").split()[0]
    unwanted = (f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "man", "locale", "info"))
    _run(
        *("unshare", "--mount", "mmdebstrap", "--quiet", "--variant=essential", f"--include={PACKAGES}"),
        *("--dpkgopt=force-unsafe-io", *unwanted, SUITE, root, f"deb {mirror} {SUITE} main"),
    )
    for path in (*root.glob("etc/ssh/ssh_host_*"), root / "etc/resolv.conf", root / "etc/hostname"):
        path.unlink(missing_ok=True)


def _add_kernel(work, root):
    package = re.search(r"Depends: (linux-image\S+)", _run("apt-cache", "depends", "linux-image-cloud-amd64"))
    _run("apt-get", "-qq", "download", package[1], cwd=work)
    _run("dpkg", "-x", *work.glob("*.deb"), work / "kernel")
    shutil.copy(*work.glob("kernel/boot/vmlinuz*"), root / "boot/vmlinuz")
    modules = {path.stem: path for path in work.glob("kernel/**/*.ko")}
    for number, name in enumerate(MODULES):
        shutil.copy(modules[name], root / f"boot/{number:02}-{name}.ko")


def _digest(*values):
    return hashlib.sha256(repr(values).encode()).hexdigest()[:12]


def _run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout
