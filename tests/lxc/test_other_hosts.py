"""btrfs and the download template on this machine; LVM and pure cgroup v2 in an emulated one."""

import os
import ssl
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.lxc_config import NO_NETWORK, Cloud
from tests.support.lxc_day_two import check_snapshots
from tests.support.lxc_guest import Guest
from tests.support.sshd import Sshd, need_packages

pytestmark = pytest.mark.real
QUICK = {"lxc_conf": {"lxc.signal.halt": "SIGKILL"}, **NO_NETWORK}


@pytest.fixture
def on_btrfs(lxc):
    need_packages("btrfs-progs")
    disk = lxc.folder / "disk"
    lxc.run(
        "sh", "-c", 'truncate -s 256M "$0" && mkfs.btrfs -q "$0" && mount -o loop "$0" "$1"', disk, lxc.path
    )
    yield
    for name in lxc.names():
        lxc.tool("stop", name, "-k", check=False)
    lxc.run("umount", "--lazy", lxc.path)


def test_btrfs(lxc, on_btrfs, cloud):
    def subvolumes():
        return sorted(
            line.split()[-1] for line in lxc.run("btrfs", "subvolume", "list", lxc.path).stdout.splitlines()
        )

    cloud.profiles(
        golden={
            "template": "busybox",
            "backing": "btrfs",
            "start": False,
            "inline_script": "touch /origin",
            **QUICK,
        },
        thin={"clone_from": "golden", "snapshot": True, **QUICK},
        copied={"clone_from": "base", "backing": "btrfs", **QUICK},
    )
    site = cloud.write("map", {name: [name] for name in ("golden", "thin", "copied")})
    cloud.run("apply", "--map", site, "--yes")
    assert subvolumes() == ["copied/rootfs", "golden/rootfs", "thin/rootfs"]
    assert cloud.json("apply", "--map", site, "--check")["notices"] == []
    lxc.run("btrfs", "subvolume", "create", lxc.path / "thin/rootfs/nested")
    lxc.attach("thin", "touch", "/nested/kept")
    check_snapshots(lxc, cloud, "thin")
    assert lxc.attach("thin", "ls", "/nested") == "kept" and "thin/rootfs" in subvolumes()
    cloud.run("destroy", "--map", site, "--yes")
    assert subvolumes() == [] and os.listdir(lxc.path) == ["base"]


@pytest.fixture
def image_server(lxc, cloud, tmp_path, monkeypatch):
    """Has the releases `one` and `two` of the distribution `tiny`. The template insists on HTTPS."""
    need_packages("wget", "xz-utils")
    site, rootfs, pem = tmp_path / "site", lxc.path / "base/rootfs", tmp_path / "server.pem"
    (site / "meta/1.0").mkdir(parents=True)
    (tmp_path / "config").write_text("lxc.include = LXC_TEMPLATE_CONFIG/common.conf\n")
    for release in ("one", "two"):
        (site / release).mkdir()
        (rootfs / "release").write_text(release)
        lxc.run("tar", "-I", "xz -0", "-cf", site / release / "rootfs.tar.xz", "-C", rootfs, ".")
        lxc.run("tar", "cJf", site / release / "meta.tar.xz", "-C", tmp_path, "config")
        with (site / "meta/1.0/index-system.7").open("a") as index:
            index.write(f"tiny;{release};amd64;default;1;/{release}\n")
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=images -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *request.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True
    )
    (tmp_path / "wgetrc").write_text(f"ca_certificate = {pem}\nuse_proxy = off\n")
    monkeypatch.setenv("WGETRC", str(tmp_path / "wgetrc"))
    monkeypatch.setenv("LXC_CACHE_PATH", str(tmp_path / "cache"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)

    class Site(SimpleHTTPRequestHandler):
        def do_GET(self):
            """Serves only a run that keeps all others out of the cache, which it is about to refill."""
            attempt = subprocess.run(["flock", "--shared", "--nonblock", tmp_path / "cache", "true"])
            if attempt.returncode:
                super().do_GET()
            else:
                self.send_error(409, "the cache is not locked")

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Site, directory=site)) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_download_template(lxc, cloud, image_server):
    options = {"dist": "tiny", "arch": "amd64", "server": image_server}
    releases = ("one", "two", "three")
    cloud.profiles(
        **{r: {"template": "download", "options": {**options, "release": r}, **QUICK} for r in releases}
    )
    assert "matching image" in cloud.errors("create", "x", "-p", "three", code=1) and lxc.names() == ["base"]
    names = [f"c{number}" for number in range(8)]  # they share the template's cache
    cloud.run("create", *names, "-p", "one")
    assert {lxc.attach(name, "cat", "/release") for name in names} == {"one"}
    assert cloud.json("create", "c0", "-p", "one", "--check")["notices"] == []
    (notice,) = cloud.json("create", "c0", "-p", "two")["notices"]
    assert "--release one" in notice and "--replace c0" in notice
    cloud.run("create", "c0", "-p", "two", "--replace", "c0", "--yes", "--allow-data-loss")
    assert lxc.attach("c0", "cat", "/release") == "two"


@pytest.fixture(scope="module")
def booted():
    sshd = Sshd()
    try:
        with Guest(sshd) as guest:
            guest.tool("create", "base", "-t", "busybox")
            guest.run("sh", "-c", 'echo "#!/bin/sh" >"$0"', guest.path / "base/rootfs/etc/init.d/rcS")
            yield guest, sshd
    finally:
        sshd.__exit__()


@pytest.fixture
def emulated(booted, tmp_path, monkeypatch):
    guest, sshd = booted
    monkeypatch.setenv("HOTPLATE_SSH_CONFIG", str(sshd.client_config))
    cloud = Cloud(tmp_path / "salt")
    cloud.providers(host={"target": sshd.target, "timeouts": {"stop": 5}})
    return guest, cloud


@pytest.mark.exhaustive
def test_pure_cgroup_v2(emulated):
    guest, cloud = emulated

    def limits():
        return [guest.cgroup("c", key) for key in ("memory.max", "cpu.weight", "cpuset.cpus")]

    clone = {"clone_from": "base", **QUICK}
    cloud.profiles(
        small={**clone, "memory": 32, "cpuset": "1", "cpushare": 512},
        large={**clone, "memory": 0, "cpu": 2, "cpushare": 2048},
        old={**clone, "lxc_conf": {"lxc.cgroup.pids.max": 9}},
    )
    assert "would ignore" in cloud.errors("create", "c", "-p", "old", code=1)
    cloud.run("create", "c", "-p", "small")
    pid, hog = guest.pid("c"), ("--", "dd", "if=/dev/zero", "of=/dev/null", "bs=50M", "count=1")
    assert (
        limits() == [str(32 * 2**20), "50", "1"] and guest.tool("attach", "c", *hog, check=False).returncode
    )
    cloud.run("create", "c", "-p", "small", "--check")
    assert cloud.actions("create", "c", "-p", "large") == {"c": "update"}
    assert limits() == ["max", "200", "0-1"] and guest.pid("c") == pid
    guest.tool("attach", "c", *hog)
    cloud.run("create", "c", "-p", "large", "--check")
    cloud.run("snapshot", "c")
    assert guest.state("c") == "RUNNING"
    cloud.run("freeze", "c")
    assert guest.state("c") == "FROZEN"
    cloud.run("destroy", "c", "--yes")
    assert guest.names() == ["base"]


@pytest.mark.exhaustive
def test_lvm(emulated):
    guest, cloud = emulated

    def volumes():
        return sorted(guest.run("lvs", "--noheadings", "-o", "lv_name").stdout.split())

    group = "truncate -s 512M /tmp/disk && vgcreate vg $(losetup -f --show /tmp/disk) && lvcreate -T -L 128M vg/pool"
    guest.run("sh", "-c", f"{group} && tar cf /tmp/root.tar -C {guest.path}/base/rootfs .")
    lvm = {"image": "/tmp/root.tar", "vgname": "vg", "size": "32M", **QUICK}
    cloud.profiles(
        thick={**lvm, "start": False},
        thin={**lvm, "thinpool": "pool", "lvname": "named"},
        snap={"clone_from": "thick", "snapshot": True, **QUICK},
        copy={"clone_from": "thick", **QUICK},
        larger={**lvm, "size": "48M", "thinpool": "pool", "lvname": "named"},
    )
    site = cloud.write("map", {name: [name] for name in ("thick", "thin", "snap", "copy")})
    cloud.run("apply", "--map", site, "--yes")
    assert volumes() == ["copy", "named", "pool", "snap", "thick"]
    assert [guest.attach(name, "hostname") for name in ("thin", "snap", "copy")] == ["thin", "snap", "copy"]
    assert cloud.json("apply", "--map", site, "--check")["notices"] == []
    assert "no snapshots for the backing store lvm" in cloud.errors("snapshot", "thin", code=1)
    assert "also those of snap" in cloud.errors("destroy", "thick", "--yes", code=1)
    guest.run("lvcreate", "-s", "-L", "8M", "-n", "backup", "vg/copy")
    assert "has LVM snapshots" in cloud.errors("destroy", "copy", "--yes", code=1)
    guest.run("lvremove", "-f", "vg/backup")

    (error,) = cloud.json("create", "thin", "-p", "larger", code=1)["errors"]
    guest.tool("stop", "thin", "-k")
    guest.run("sh", "-c", error["hint"].partition("host: ")[2])
    cloud.run("create", "thin", "-p", "larger")
    assert 32 < int(guest.attach("thin", "df", "-m", "/").split()[-5]) <= 48
    cloud.run("destroy", "--map", site, "--yes")
    assert volumes() == ["pool"] and guest.names() == ["base"]
