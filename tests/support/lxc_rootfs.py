"""One cached Debian root filesystem with systemd, Python and cloud-init, for containers to overlay."""

import shutil
import subprocess
from pathlib import Path

from .sshd import CACHE, exclusively, need_packages

# debootstrap does not resolve virtual packages, so the last one is named for cloud-init.
PACKAGES = "systemd,systemd-sysv,python3,iproute2,procps,netbase,sudo,curl,cloud-init,python3-cffi-backend"


def _mirror():
    """Where this machine gets Debian from, and which release it runs."""
    release = dict(
        line.split("=", 1) for line in Path("/etc/os-release").read_text().splitlines() if "=" in line
    )
    suite = release["VERSION_CODENAME"].strip('"')
    query = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    query += ["Identifier: Packages", f"Release: {suite}", "Component: main"]
    uri = subprocess.run(query, capture_output=True, text=True, check=True).stdout.split()[0]
    if uri.startswith("mirror+file:"):
        lines = Path(uri.removeprefix("mirror+file:")).read_text().splitlines()
        uri = next(line.split()[0] for line in lines if line.strip() and not line.startswith("#"))
    return suite, uri


def debian_rootfs():
    """Never write to it. cloud-init stays off until /etc/cloud/cloud-init.disabled is removed."""
    rootfs = CACHE / "debian-2"
    with exclusively("debian"):
        if not rootfs.exists():
            need_packages("debootstrap")
            partial = CACHE / "debian-partial"
            shutil.rmtree(partial, ignore_errors=True)
            suite, mirror = _mirror()
            # In a mount namespace of its own, so that its mounts end with it, however it ends.
            bootstrap = ["debootstrap", "--variant=minbase", f"--include={PACKAGES}", suite, partial, mirror]
            done = subprocess.run(["unshare", "--mount", *bootstrap], capture_output=True, text=True)
            assert done.returncode == 0, done.stdout[-2000:] + done.stderr
            _tidy(partial)
            partial.rename(rootfs)
    return rootfs


def _tidy(rootfs):
    (rootfs / "etc/cloud/cloud-init.disabled").touch()
    (rootfs / "etc/cloud/cloud.cfg.d/99-tests.cfg").write_text(
        "datasource_list: [NoCloud]\nnetwork: {config: disabled}\n"
    )
    for name in ("etc/resolv.conf", "etc/apt/sources.list", "etc/machine-id"):
        (rootfs / name).write_text("")
    for name in ("var/cache/apt/archives", "var/lib/apt/lists", "usr/share/doc", "usr/share/locale"):
        shutil.rmtree(rootfs / name, ignore_errors=True)
    # Nothing in a container asks for an address, or for updates.
    for unit in ("networking.service", "apt-daily.timer", "apt-daily-upgrade.timer"):
        (rootfs / "etc/systemd/system" / unit).symlink_to("/dev/null")
