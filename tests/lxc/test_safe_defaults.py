"""Real containers: nothing is lost or restarted unasked, and "no changes" is true."""

import os
import subprocess

import pytest

from tests.support.lxc_config import NO_NETWORK, Cloud

pytestmark = pytest.mark.real
CLONE = {"clone_from": "base", **NO_NETWORK}


@pytest.fixture
def wired(hub, tmp_path):
    hub.busybox()
    cloud = Cloud(tmp_path / "salt", hub)
    cloud.providers(host={"target": "local", "path": str(hub.path), "timeouts": {"stop": 5}})
    return cloud


@pytest.mark.parametrize("where", ["rootfs/mnt", "rootfs/with space", "beside"])
def test_no_removal_crosses_a_mount_point(lxc, cloud, tmp_path, where):
    cloud.profiles(web={**CLONE, "start": False})
    cloud.run("create", "c", "-p", "web")
    (hosts := tmp_path / "hosts").mkdir()
    (hosts / "precious").touch()
    (point := lxc.path / "c" / where).mkdir(exist_ok=True)
    subprocess.run(["mount", "--bind", hosts, point], check=True)
    try:
        assert f"mounted at {point}" in cloud.errors("destroy", "c", "--yes", code=1)
        assert (hosts / "precious").exists() and (lxc.path / "c/rootfs/bin").exists()
    finally:
        subprocess.run(["umount", point], check=True)
    assert cloud.actions("destroy", "c", "--yes") == {"c": "delete"}


def test_a_restart_needs_consent_and_a_dropped_line_goes(lxc, cloud, tmp_path):
    (tmp_path / "marker").touch()
    lines = [{"lxc.mount.entry": f"{tmp_path} mnt none bind,ro 0 0"}, {"lxc.uts.name": "other"}]
    cloud.profiles(plain=CLONE, more={**CLONE, "lxc_conf": lines})
    cloud.run("create", "c", "-p", "plain")
    pid = lxc.pid("c")
    assert "no terminal" in cloud.errors("create", "c", "-p", "more", code=1) and lxc.pid("c") == pid
    assert cloud.actions("create", "c", "-p", "more", "--yes") == {"c": "resize"}
    assert "marker" in lxc.attach("c", "ls", "/mnt") and lxc.attach("c", "hostname") == "other"
    assert cloud.actions("create", "c", "-p", "plain", "--yes") == {"c": "resize"}
    assert (lxc.attach("c", "ls", "/mnt"), lxc.attach("c", "hostname")) == ("", "c")
    assert cloud.actions("create", "c", "-p", "plain") == {}


def test_what_was_changed_inside_is_put_right(hub, wired):
    profile = {"clone_from": "base", "bridge": "br0", "ip": "10.77.0.11", "gateway": "10.77.0.1"}
    wired.profiles(web={**profile, "dnsservers": ["10.77.0.1"], "password": "sesame"})

    def look():
        script = "cat /etc/resolv.conf; ip -4 -o addr | cut -d' ' -f7; ip route | cut -d' ' -f1-5; grep -c '^root:.*[$]' /etc/shadow"
        return hub.attach("c", "sh", "-c", f"{script}; grep ^root: /etc/passwd", check=False)

    wired.run("create", "c", "-p", "web")
    before, pid = look(), hub.pid("c")
    for tamper in (
        "echo nameserver 10.77.0.9 >/etc/resolv.conf",
        "sed -i 's/^root:[^:]*/root:/' /etc/shadow",
        "sed -i 's/^root:x:/root::/' /etc/passwd",
        "ip addr flush dev eth0",
        "ip route del default",
    ):
        hub.attach("c", "sh", "-c", tamper)
        assert look() != before
        assert wired.actions("create", "c", "-p", "web") == {"c": "update"}
        assert (look(), hub.pid("c")) == (before, pid)
    assert wired.actions("create", "c", "-p", "web") == {}


def test_what_cannot_work_is_refused_before_anything_is_made(hub, wired):
    addressed = {"clone_from": "base", "bridge": "br0", "ip": "10.77.0.11", "start": False}
    wired.profiles(
        addressed=addressed,
        astray={"clone_from": "base", "bridge": "br00"},
        base={"template": "busybox"},
        layered={**CLONE, "backing": "overlayfs", "snapshot": True, "start": False},
    )
    assert "would both have" in wired.errors("create", "a", "b", "-p", "addressed", code=2)
    assert "no bridge or interface 'br00'" in wired.errors("create", "a", "-p", "astray", code=1)
    assert hub.names() == ["base"]
    wired.run("create", "a", "-p", "addressed")
    assert "'a' already has the address" in wired.run("create", "b", "-p", "addressed", code=2).err
    wired.run("create", "thin", "-p", "layered")
    for command in (("start", "base"), ("create", "base", "-p", "base")):
        assert "also those of thin" in wired.errors(*command, code=1)
    assert (hub.names(), hub.state("base")) == (["a", "base", "thin"], "STOPPED")


def test_the_templates_lines_come_back_once_ours_no_longer_take_their_place(lxc, cloud):
    def dropped():
        return [line for line in lxc.config("c").splitlines() if line.startswith("lxc.cap.drop")]

    stopped = {**CLONE, "start": False}
    more = {**stopped, "lxc_conf": [{"lxc.cap.drop": "net_raw"}]}
    cloud.profiles(plain=stopped, more=more, instead={**more, "lxc_conf_unset": ["lxc.cap.drop"]})
    cloud.run("create", "c", "-p", "plain")
    before = dropped()
    assert "sys_module" in before[0] and "sys_module" not in cloud.run("create", "c", "-p", "more").out
    cloud.run("create", "c", "-p", "instead")
    assert dropped() == ["lxc.cap.drop = net_raw"] and cloud.actions("create", "c", "-p", "instead") == {}
    cloud.run("create", "c", "-p", "plain")
    assert dropped() == before


def test_a_cgroup_setting_that_was_changed_by_hand_is_put_right(lxc, cloud):
    version = "2" * os.path.exists("/sys/fs/cgroup/cgroup.controllers")
    cloud.profiles(web={**CLONE, "lxc_conf": [{f"lxc.cgroup{version}.pids.max": 50}]})
    cloud.run("create", "c", "-p", "web")
    for by_hand in ("70", "max"):
        lxc.tool("cgroup", "c", "pids.max", by_hand)
        assert cloud.actions("create", "c", "-p", "web") == {"c": "update"}
        assert lxc.cgroup("c", "pids.max") == "50"
    assert cloud.actions("create", "c", "-p", "web") == {}
