"""Real containers that are half made, broken, or in the way."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.lxc_config import NO_NETWORK
from tests.support.sshd import wait_until

pytestmark = pytest.mark.real
CLONE = {"clone_from": "base", **NO_NETWORK}


def files_of(lxc, name):
    return sorted(str(path) for path in (lxc.path / name).rglob("*")), lxc.config(name)


@pytest.mark.parametrize("remedy", ["create", "destroy"])
def test_a_clone_that_was_cut_short_never_harms_its_base(remedy, lxc, cloud):
    cloud.profiles(web=CLONE)
    base, config = files_of(lxc, "base"), lxc.config("base")
    no_root = "".join(line for line in config.splitlines(True) if "lxc.rootfs" not in line)
    leftovers = {
        "same": {"config": config},
        "renamed": {"config": config.replace('"base"', "renamed")},
        "partial": {"config": config, "partial": ""},
        "marked": {"config": config, "hotplate.partial": ""},
        "rootless": {"config": no_root, "rootfs/some": "data"},
        "bare": {"hotplate.partial": ""},
    }
    for name, files in leftovers.items():
        for file, text in files.items():
            (lxc.path / name / file).parent.mkdir(parents=True, exist_ok=True)
            (lxc.path / name / file).write_text(text)

    states = {name: row["state"] for name, row in cloud.json("list").items()}
    assert states == {"base": "stopped", **dict.fromkeys(leftovers, "incomplete")}
    assert "it is incomplete" in cloud.errors("start", "same", code=1)
    if remedy == "destroy":
        cloud.run("destroy", *leftovers, "--yes")
        assert os.listdir(lxc.path) == ["base"]
    else:
        assert cloud.actions("create", *leftovers, "-p", "web") == dict.fromkeys(leftovers, "replace")
        for name in leftovers:
            assert lxc.attach(name, "hostname") == name and f"/{name}/rootfs" in lxc.config(name)
        # Nothing said that this was a leftover, so its files are kept.
        assert [path.read_text() for path in lxc.path.glob(".rootless.*/rootless/rootfs/some")] == ["data"]
    assert files_of(lxc, "base") == base


def test_a_config_that_names_a_base_in_a_path_that_no_profile_has(lxc, cloud):
    rootfs = lxc.busybox("far", path=lxc.folder / "unknown")
    (lxc.path / "c").mkdir()
    (lxc.path / "c/config").write_text(f"lxc.rootfs.path = dir:{rootfs}\nlxc.uts.name = c\n")
    cloud.run("destroy", "c", "--yes")
    assert lxc.names() == ["base"] and (rootfs / "bin/busybox").exists()


@pytest.fixture
def gate(lxc, tmp_path, monkeypatch):
    """lxc-copy's rsync says that it has begun, and waits until the gate opens."""
    (tmp_path / "bin").mkdir()
    rsync = tmp_path / "bin/rsync"
    rsync.write_text(
        f"#!/bin/sh\necho $$ >{tmp_path}/begun.new; mv {tmp_path}/begun.new {tmp_path}/begun\n"
        f'until [ -e {tmp_path}/open ]; do sleep 0.1; done\nexec {shutil.which("rsync")} "$@"\n'
    )
    rsync.chmod(0o755)
    monkeypatch.setenv("PATH", f"{rsync.parent}:{os.environ['PATH']}")
    yield tmp_path
    (tmp_path / "open").touch()


@pytest.mark.parametrize("copy", ["dies too", "goes on"])
def test_being_killed_during_a_copy(copy, lxc, cloud, gate):
    cloud.profiles(web={**CLONE, "memory": 64})
    base = files_of(lxc, "base")
    with subprocess.Popen(cloud.command("create", "c", "-p", "web"), stdout=subprocess.DEVNULL) as first:
        wait_until((gate / "begun").exists, "the copy")
        first.kill()
    if copy == "dies too":
        os.killpg(os.getpgid(int((gate / "begun").read_text())), signal.SIGKILL)
    assert cloud.json("list")["c"]["state"] == "incomplete"

    with subprocess.Popen(cloud.command("create", "c", "-p", "web"), stderr=subprocess.PIPE) as second:
        assert b"replace started" in second.stderr.readline()
        (gate / "open").touch()
        assert second.wait() == 0, second.stderr.read()
    assert lxc.attach("c", "hostname") == "c" and cloud.actions("create", "c", "-p", "web") == {}
    assert files_of(lxc, "base") == base


def test_a_copy_that_overruns_its_time_limit_is_stopped(lxc, cloud, gate):
    cloud.providers(host={"target": "local", "path": str(lxc.path), "timeouts": {"create": 2}})
    cloud.profiles(web=CLONE)
    assert "did not finish within 2 s" in cloud.errors("create", "c", "-p", "web", code=1)
    if (gate / "begun").exists():
        wait_until(lambda: not Path(f"/proc/{(gate / 'begun').read_text().strip()}/root").exists(), "its end")
    cloud.run("destroy", "c", "--yes")
    assert os.listdir(lxc.path) == ["base"]


def test_failures_give_the_reason_and_leave_things_usable(lxc, cloud, tmp_path):
    (tmp_path / "empty.tar").write_bytes(bytes(10240))
    cloud.profiles(
        web=CLONE,
        bad_init={**CLONE, "lxc_conf": [{"lxc.init.cmd": "/no/such/init"}]},
        mended={**CLONE, "lxc_conf_unset": ["lxc.init.cmd"]},
        bad_key={**CLONE, "lxc_conf": [{"lxc.no.such": 1}]},
        bad_tarball={"image": str(tmp_path / "empty.tar"), **NO_NETWORK},
        bad_template={"template": "busybocks", **NO_NETWORK},
        bad_base={**CLONE, "clone_from": "c"},
        minion={**CLONE, "minion": {"master": "127.0.0.1"}},
    )
    assert "lxc.no.such" in cloud.errors("create", "x", "-p", "bad_key", code=2)
    assert "did you mean 'busybox'" in cloud.run("create", "x", "-p", "bad_template", code=2).err
    assert "no container 'c'" in cloud.errors("create", "x", "-p", "bad_base", code=2)
    assert "holds no root filesystem" in cloud.errors("create", "x", "-p", "bad_tarball", code=1)
    assert "cannot be enrolled" in cloud.errors("create", "x", "-p", "minion", code=1)
    assert os.listdir(lxc.path) == ["base"]

    assert 'Failed to exec "/no/such/init"' in cloud.errors("create", "c", "-p", "bad_init", code=1)
    assert cloud.json("show", "c")["finished"] is False
    assert cloud.actions("create", "c", "-p", "mended") == {"c": "update"}
    assert "'c' is running" in cloud.errors("create", "x", "-p", "bad_base", code=1)

    # A restart that fails goes back to what worked.
    assert cloud.actions("create", "c", "-p", "bad_init", "--test") == {"c": "resize"}
    assert "/no/such/init" in cloud.errors("create", "c", "-p", "bad_init", "--yes", code=1)
    assert lxc.state("c") == "RUNNING" and "lxc.init.cmd" not in lxc.config("c")


def test_a_container_whose_config_lxc_rejects(lxc, cloud):
    """Salt's own driver leaves these."""
    cloud.profiles(web=CLONE)
    cloud.run("create", "a", "b", "-p", "web")
    pid = lxc.pid("b")
    for name in "ab":
        with (lxc.path / name / "config").open("a") as config:
            config.write("lxc.network.type = veth\n")
    assert lxc.names() == ["base"] and cloud.json("list")["a"]["state"] == "broken"
    assert "lxc.network.type" in cloud.errors("start", "a", code=1)
    cloud.run("create", "a", "-p", "web")
    cloud.run("destroy", "b", "--yes")
    assert lxc.state("a") == "RUNNING" and sorted(os.listdir(lxc.path)) == ["a", "base"]
    assert not os.path.exists(f"/proc/{pid}/root")


def test_a_folder_that_is_no_container_is_left_alone(lxc, cloud):
    cloud.profiles(web=CLONE)
    (lxc.path / "c").mkdir()
    (lxc.path / "c/backup").write_text("precious")
    assert "is not a container" in cloud.errors("create", "c", "-p", "web", code=1)
    assert "nothing to destroy" in cloud.run("destroy", "c", "--yes").out
    assert os.listdir(lxc.path / "c") == ["backup"]


def test_containers_that_race_for_a_loop_device(lxc, cloud):
    """By themselves, several of eight such commands lose the device that they picked."""
    loop = {"backing": "loop", "size": "32M", **NO_NETWORK}
    cloud.profiles(clone={**CLONE, **loop}, made={"template": "busybox", **loop})
    names = [f"c{number}" for number in range(8)]
    cloud.run("apply", "--map", cloud.write("map", {"clone": names[2:], "made": names[:2]}), "--yes")
    for name in names:
        lxc.tool("stop", name, "-k")
    cloud.run("start", *names)
    assert [lxc.attach(name, "hostname") for name in names] == names
