"""Real containers after their first day: restarts, snapshots, copies of files, maps that change."""

import os
import shutil
import signal
import subprocess

import pytest

from tests.support.lxc_config import NO_NETWORK, Cloud
from tests.support.lxc_day_two import check_snapshots, check_transfers
from tests.support.sshd import sshd, wait_until  # noqa: F401

pytestmark = pytest.mark.real
CLONE = {"clone_from": "base", "lxc_conf": {"lxc.signal.halt": "SIGKILL"}, **NO_NETWORK}  # busybox takes 2 s
STOPPED = {"clone_from": "base", "start": False, **NO_NETWORK}
AGREED = ("--yes", "--allow-data-loss")


@pytest.fixture
def web(lxc, cloud):
    (lxc.path / "base/rootfs/origin").write_text("base")
    cloud.profiles(web=CLONE)
    cloud.run("create", "web", "-p", "web")


def test_over_ssh(lxc, cloud, web, sshd, tmp_path):  # noqa: F811
    cloud.providers(host={"target": sshd.target, "path": str(lxc.path)})
    check_snapshots(lxc, cloud, "web")
    check_transfers(lxc, cloud, "web", tmp_path, 2**24 + 5)


def test_restart(lxc, cloud, web):
    pid = lxc.pid("web")
    assert cloud.actions("restart", "web", "--test") == {"web": "update"} and lxc.pid("web") == pid
    for before in (("info",), ("freeze",), ("stop", "-k")):
        lxc.tool(before[0], "web", *before[1:])
        cloud.run("restart", "web")
        assert lxc.state("web") == "RUNNING" and pid != (pid := lxc.pid("web"))


@pytest.mark.parametrize(
    "store", [{"snapshot": True}, {"backing": "loop", "size": "32M"}], ids=["overlay", "loop"]
)
def test_snapshots_on_other_stores(store, lxc, cloud):
    (lxc.path / "base/rootfs/origin").write_text("base")
    cloud.profiles(web={**CLONE, **store})
    cloud.run("create", "c", "-p", "web")
    if "size" in store:
        assert "no terminal" in cloud.errors("snapshot", "c", code=1)  # it would be shut down
        said = cloud.run("snapshot", "c", "--test").out
        assert "This takes down c." in said and "resize" not in said
    check_snapshots(lxc, cloud, "c")
    assert cloud.actions("create", "c", "-p", "web") == {}
    cloud.run("destroy", "c", "--yes")
    assert os.listdir(lxc.path) == ["base"] and (lxc.path / "base/rootfs/origin").read_text() == "base"


def test_snapshots_are_named_restored_and_deleted_with_consent(lxc, cloud, web):
    pid = lxc.pid("web")
    assert "no snapshot" in cloud.errors("restore", "web", *AGREED, code=1)
    assert cloud.actions("snapshot", "web", "--test") == {"web/snap0": "create"}
    assert cloud.actions("snapshot", "web") == {"web/snap0": "create"} and lxc.pid("web") == pid
    assert "already" in cloud.errors("snapshot", "web", "--name", "snap0", code=1)
    assert "not a snapshot's name" in cloud.errors("snapshot", "web", "--name", "../x", code=2)
    cloud.profiles(web={**CLONE, "memory": 64, "inline_script": ["echo ran >>/log"]})
    cloud.run("create", "web", "-p", "web", "--yes")
    lxc.tool("stop", "web", "-k")
    lxc.tool("snapshot", "web")
    assert cloud.json("show", "web")["snapshots"] == ["snap0", "snap1"]

    assert "erases its data" in cloud.errors("restore", "web", "snap0", "--yes", code=1)
    assert (lxc.path / "web/rootfs/log").exists()
    assert cloud.actions("restore", "web", "snap0", *AGREED) == {"web": "rebuild"}
    assert lxc.state("web") == "STOPPED" and not (lxc.path / "web/rootfs/log").exists()
    (change,) = cloud.json("create", "web", "-p", "web", "--test")["changes"]
    assert {field["name"] for field in change["fields"]} == {"state", "memory", "inline_script"}
    cloud.run("restore", "web", *AGREED)  # the newest, which LXC took
    assert (lxc.path / "web/rootfs/log").read_text() == "ran\n" and "snaps" not in lxc.config("web")

    assert "no terminal" in cloud.errors("snapshot", "web", "--delete", "snap0", code=1)
    cloud.run("snapshot", "web", "--delete", "snap0", "--yes")
    assert os.listdir(lxc.path / "web/snaps") == ["snap1"]
    (lxc.path / "web/snaps/snap1/ts").unlink()
    assert "not whole" in cloud.errors("restore", "web", *AGREED, code=1)


def test_a_base_is_not_restored_under_its_overlays(lxc, cloud):
    cloud.profiles(thin={**STOPPED, "snapshot": True})
    cloud.run("snapshot", "base")
    cloud.run("create", "thin", "-p", "thin")
    assert "also those of thin" in cloud.errors("restore", "base", *AGREED, code=1)


@pytest.mark.parametrize(("verb", "how"), [("snapshot", signal.SIGTERM), ("restore", signal.SIGKILL)])
def test_a_copy_that_is_cut_short_loses_nothing(verb, how, lxc, cloud, web, tmp_path, monkeypatch):
    cloud.run("snapshot", "web")
    lxc.attach("web", "touch", "/later")
    (cp := tmp_path / "bin/cp").parent.mkdir()
    cp.write_text(
        f'#!/bin/sh\n{shutil.which("cp")} "$@"\n[ "$1" = -a ] || exit 0\n'
        f"echo $$ >{tmp_path}/new; mv {tmp_path}/new {tmp_path}/begun; exec sleep 100\n"
    )
    cp.chmod(0o755)
    arguments = (verb, "web", *(AGREED if verb == "restore" else ()))
    environment = {**os.environ, "PATH": f"{cp.parent}:{os.environ['PATH']}"}
    with subprocess.Popen(cloud.command(*arguments), env=environment, stdout=subprocess.DEVNULL) as first:
        wait_until((tmp_path / "begun").exists, "the copy")
        os.killpg(os.getpgid(int((tmp_path / "begun").read_text())), how)
        assert first.wait() == 1
    assert lxc.state("web") == "RUNNING" and lxc.attach("web", "ls", "/later") == "/later"
    assert os.listdir(lxc.path / "web/snaps") == ["snap0"]
    cloud.run(*arguments)
    assert (lxc.path / "web/rootfs/later").exists() == (verb == "snapshot")
    assert not (lxc.path / "web/hotplate.staging").exists()


def test_files_in_and_out(lxc, cloud, web, tmp_path):
    check_transfers(lxc, cloud, "web", tmp_path, 0)
    (new := tmp_path / "conf").write_text("new")
    lxc.attach("web", "sh", "-c", "cd /etc; echo old >conf; touch stays; chown 12:34 conf; chmod 600 conf")
    assert cloud.actions("push", "web", new, "/etc", "--test") == {"web": "update"}
    assert lxc.attach("web", "cat", "/etc/conf") == "old"
    cloud.run("push", "web", new, "/etc")
    assert lxc.attach("web", "sh", "-c", "cat /etc/conf; stat -c ' %u %a' /etc/conf") == "new 12 600"
    mode = lxc.attach("web", "stat", "-c", "%a", "/etc")
    (tmp_path / "back").chmod(0o700)
    cloud.run("push", "web", tmp_path / "back", "/etc")
    assert (
        lxc.attach("web", "sh", "-c", "ls /etc/stays /etc/run*; stat -c %a /etc")
        == f"/etc/run me\n/etc/stays\n{mode}"
    )

    # A link inside means the container's own path, never the host's.
    lxc.attach("web", "sh", "-c", 'mkdir -p "$0"; ln -s "$0" /out', tmp_path)
    cloud.run("push", "web", new, "/out/planted")
    assert not (tmp_path / "planted").exists() and lxc.attach("web", "cat", tmp_path / "planted") == "new"
    assert "no such file" in cloud.errors("pull", "web", "/out/conf", tmp_path / "got", code=1)

    assert "in the way" in cloud.errors("pull", "web", "/etc", tmp_path / "back", code=1)
    assert "in the way" in cloud.errors("push", "web", new, "/dev/null", code=1)
    assert ".hotplate" not in lxc.attach("web", "ls", "-A", "/dev")
    assert "cannot read" in cloud.errors("push", "web", tmp_path / "missing", "/x", code=2)
    assert "absolute path" in cloud.errors("push", "web", new, "x", code=2)
    cloud.run("pull", "web", "/origin", tmp_path / "got", "--test")
    assert not (tmp_path / "got").exists()
    assert "hotplate lxc start base" in cloud.run("push", "base", new, "/x", code=1).err


def test_a_map_is_checked_pruned_and_destroyed(lxc, cloud):
    cloud.profiles(web=STOPPED, thin={**STOPPED, "clone_from": "golden", "snapshot": True})
    site = cloud.write("site.map", {"web": ["a", "b", "golden", "moved"], "thin": ["thin"]})
    assert cloud.actions("apply", "--map", site, "--check", code=3)["a"] == "create" and lxc.names() == [
        "base"
    ]
    cloud.run("apply", "--map", site, "--yes")
    cloud.run("apply", "--map", site, "--check", "--prune")
    cloud.run("create", "by-hand", "-p", "web")
    cloud.run("apply", "--map", cloud.write("other/site.map", {"web": ["moved"]}), "--yes")

    cloud.write("site.map", {"web": ["a", "c"], "thin": ["thin"]})
    assert "b: it has left the map" in cloud.run("apply", "--map", site, "--test").out
    before, pruning = lxc.names(), ("apply", "--map", site, "--prune", "--yes")
    (error,) = cloud.json(*pruning, code=1)["errors"]
    assert "erases its data" in error["message"] and "move" not in error["hint"] and lxc.names() == before
    assert cloud.actions(*pruning, "--allow-data-loss-in", "b") == {
        "b": "delete",
        "c": "create",
        "moved": "update",
    }
    assert lxc.names() == ["a", "base", "by-hand", "c", "golden", "moved", "thin"]

    cloud.write("site.map", {"web": ["a", "c", "golden", "never-made"], "thin": ["thin"]})
    assert "exactly one" in cloud.run("destroy", "a", "--map", site, code=2).err
    assert "no terminal" in cloud.errors("destroy", "--map", site, code=1)
    cloud.run("destroy", "--map", site, "--yes")
    assert lxc.names() == ["base", "by-hand", "moved"]
    cloud.run("destroy", "--map", site, "--check")


def test_a_pruned_container_gives_up_its_address(hub, tmp_path):
    hub.busybox()
    cloud = Cloud(tmp_path / "salt", hub)
    cloud.providers(host={"target": "local", "path": str(hub.path)})
    web = {"clone_from": "base", "bridge": "br0", "ip": "10.77.0.11", "lxc_conf": CLONE["lxc_conf"]}
    refused = {"clone_from": "base", "bridge": "missing"}
    cloud.profiles(web=web, failing={**web, "inline_script": ["exit 1"]}, refused=refused)

    def apply(code=0, **members):
        site = cloud.write(f"{len(members)}/map", members)
        return cloud.actions("apply", "--map", site, "--map-name", "site", "--prune", *AGREED, code=code)

    apply(web=["old"])
    assert apply(1, web=["new"], refused=["x"]) == {} and hub.state("old") == "RUNNING"
    assert apply(1, failing=["new"]) == {"old/stop": "update"} and hub.state("old") == "STOPPED"
    assert apply(web=["new"]) == {"new": "update", "old": "delete"}
    assert hub.names() == ["base", "new"] and "10.77.0.11" in hub.attach("new", "ip", "addr")


def test_a_changed_source_shows_and_is_replaced_with_consent(lxc, cloud, tmp_path):
    rootfs, tarball = lxc.path / "base/rootfs", tmp_path / "root.tar"
    pack = ["tar", "cf", tarball, "-C", rootfs, "."]
    subprocess.run(pack, check=True)
    unpacked = {"image": str(tarball), "start": False, **NO_NETWORK}
    cloud.profiles(web=CLONE, unpacked=unpacked, thin={**STOPPED, "clone_from": "u", "snapshot": True})
    apply = ("apply", "--map", cloud.write("map", {"web": ["a", "b"], "unpacked": ["u"], "thin": ["t"]}))
    cloud.run(*apply, "--yes")
    assert cloud.json(*apply, "--check")["notices"] == []

    (rootfs / "etc/release").write_text("2")
    subprocess.run(pack, check=True)
    a, b, u = sorted(cloud.json(*apply, "--check")["notices"])
    assert "its base base has changed" in a and "--replace b" in b and "root.tar has changed" in u

    pid = lxc.pid("a")
    assert "no terminal" in cloud.errors("create", "a", "-p", "web", "--replace", "a", code=1)
    assert "erases its data" in cloud.errors(*apply, "--replace", "a", "--yes", code=1)
    assert "not among" in cloud.errors(*apply, "--replace", "base", *AGREED, code=2)
    assert "also those of t" in cloud.errors(*apply, "--replace", "u", "--replace", "t", *AGREED, code=1)
    lxc.tool("start", "base")
    assert "'base' is running" in cloud.errors(*apply, "--replace", "a", *AGREED, code=1)
    lxc.tool("stop", "base", "-k")
    assert lxc.pid("a") == pid
    assert cloud.actions(*apply, "--replace", "a", *AGREED) == {"a": "replace"}
    assert lxc.attach("a", "cat", "/etc/release") == "2" and not (lxc.path / "b/rootfs/etc/release").exists()
    assert sorted(notice[0] for notice in cloud.json(*apply, "--check")["notices"]) == ["b", "u"]


def test_provisioning_with_no_salt(lxc, cloud):
    cloud.write("files/app/conf", "one\n")
    cloud.write("cloud.deploy.d/setup.sh", '#!/bin/sh -e\necho "script $1 $(cat /srv/app/conf)" >>/log\n')
    commands = [
        "echo first >>/log; sleep 100 &",
        "test -e /go || { echo not yet; exit 4; }",
        "echo last >>/log",
    ]
    profile = {**CLONE, "file_map": {"files/app": "/srv/app"}, "script": "setup", "script_args": "'a $b'"}
    cloud.profiles(
        web={**profile, "inline_script": commands},
        more={**profile, "inline_script": [*commands, "echo more >>/log"]},
        no_file={**CLONE, "file_map": {"missing": "/x"}},
        no_script={**CLONE, "script": "missing"},
    )
    assert "file_map: cannot read" in cloud.errors("create", "c", "-p", "no_file", code=2)
    assert "script 'missing'" in cloud.errors("create", "c", "-p", "no_script", code=2)
    assert lxc.names() == ["base"]

    assert "not yet\nit ended with exit code 4" in cloud.errors("create", "c", "-p", "web", code=1)
    lxc.attach("c", "touch", "/go")
    cloud.run("create", "c", "-p", "web")
    assert lxc.attach("c", "cat", "/log") == (log := "script a $b one\nfirst\nlast")
    cloud.run("create", "c", "-p", "web", "--check")
    assert "echo" not in (lxc.path / "c/hotplate.json").read_text()

    cloud.write("files/app/conf", "two\n")
    assert cloud.actions("create", "c", "-p", "web") == {"c": "update"}
    assert lxc.attach("c", "cat", "/srv/app/conf", "/log") == f"two\n{log}"
    assert "no terminal" in cloud.errors("create", "c", "-p", "more", code=1)
    (change,) = cloud.json("create", "c", "-p", "more", "--yes")["changes"]
    (field,) = change["fields"]
    assert (field["before"], field["after"]) == (commands, [*commands, "echo more >>/log"])
    assert lxc.attach("c", "cat", "/log") == f"{log}\nmore"


def test_a_wrong_name_stops_the_whole_command(lxc, cloud, web):
    pid = lxc.pid("web")
    for verb in ("restart", "stop", "freeze", "snapshot"):
        assert "there is no container 'nope'" in cloud.errors(verb, "web", "nope", code=1)
    assert (lxc.pid("web"), lxc.state("web")) == (pid, "RUNNING") and not (lxc.path / "web/snaps").exists()


def test_a_plan_for_snapshots_sees_the_hosts_mounts(lxc, cloud):
    cloud.run("snapshot", "base")
    for folder, commands in (
        ("base", [("snapshot", "base"), ("restore", "base")]),
        ("base/snaps/snap0", [("snapshot", "base", "--delete", "snap0")]),
    ):
        lxc.run("mount", "-t", "tmpfs", "none", point := lxc.path / folder / "rootfs/tmp")
        try:
            for command in commands:
                assert f"mounted at {point}" in cloud.errors(*command, "--test", code=1)
        finally:
            lxc.run("umount", point)
