"""Files and scripts that change, overlap or are cut short, in real containers."""

import subprocess
from pathlib import Path

import pytest

from tests.support.lxc_config import NO_NETWORK
from tests.support.sshd import wait_until

pytestmark = pytest.mark.real
CLONE = {"clone_from": "base", "lxc_conf": {"lxc.signal.halt": "SIGKILL"}, **NO_NETWORK}
CREATE = ("create", "c", "-p", "web", "--yes")


def test_overlapping_entries_and_modes(lxc, cloud):
    files = {
        name: cloud.write(name, f"{name}\n") for name in ("site/index", "site/key", "site/run", "own", "tool")
    }
    for name, file in files.items():
        file.chmod(0o640 if name == "own" else 0o644)
    cloud.profiles(web={**CLONE, "file_map": {"site/.": "/www/", "own": "/www/index", "tool": "/etc"}})

    def seen():
        return lxc.attach(
            "c", "sh", "-c", "cd /www; cat index key; stat -c %a index key run /etc/tool"
        ).split()

    cloud.run(*CREATE)
    assert seen() == ["own", "site/key", "640", "644", "644", "644"]
    lxc.attach("c", "chmod", "600", "/www/key")
    files["site/key"].write_text("new\n")
    ((field,),) = (change["fields"] for change in cloud.json(*CREATE)["changes"])
    assert field["before"] == [
        "(an earlier copy in /www)",
        "(an earlier copy in /www/index)",
        field["after"][2],
    ]
    assert seen() == ["own", "new", "640", "600", "644", "644"]
    for mode in (0o755, 0o644):
        files["site/run"].chmod(mode)
        files["tool"].chmod(mode)
        assert cloud.actions(*CREATE) == {"c": "update"}
        assert seen() == ["own", "new", "640", "600", f"{mode:o}", f"{mode:o}"]
    cloud.run(*CREATE, "--check")


def test_a_script_waits_for_the_copy_that_a_killed_run_left(lxc, cloud):
    script = "echo begin >>/log; until [ -e /go ]; do sleep 0.1; done; echo end >>/log"
    cloud.profiles(web={**CLONE, "inline_script": [script]})
    log, lock = lxc.path / "c/rootfs/log", lxc.path / "c/hotplate.lock"

    def is_waiting():
        locks = Path("/proc/locks").read_text().splitlines()
        return any("->" in line and f":{lock.stat().st_ino} " in line for line in locks)

    with subprocess.Popen(cloud.command(*CREATE), stdout=subprocess.DEVNULL) as first:
        wait_until(log.exists, "the script")
        first.kill()
    with subprocess.Popen(cloud.command(*CREATE), stdout=subprocess.DEVNULL) as second:
        try:
            wait_until(lambda: log.read_text().count("begin") > 1 or is_waiting(), "the second run")
        finally:
            log.with_name("go").touch()
        assert second.wait() == 0
    assert log.read_text().split() == ["begin", "end", "begin", "end"]


def test_the_plan_for_an_edited_command_in_a_stopped_container(lxc, cloud):
    for word, before in (("one", None), ("two", ["true", "(an earlier version)"])):
        commands = ["true", f"echo {word} >/log"]
        cloud.profiles(web={**CLONE, "start": False, "inline_script": commands})
        plan = cloud.json(*CREATE, "--test")
        assert plan["notices"] == ["c: it is started for its inline_script, and then stopped again"]
        (field,) = (field for field in plan["changes"][0]["fields"] if field["name"] == "inline_script")
        assert (field["before"], field["after"]) == (before, commands)
        cloud.run(*CREATE)
        assert lxc.state("c") == "STOPPED" and (lxc.path / "c/rootfs/log").read_text() == f"{word}\n"


def test_pushes_that_meet_something(lxc, cloud, monkeypatch):
    mounted = cloud.write("mounted", "the host's")
    entry = f"{mounted} etc/mounted none bind,create=file 0 0"
    cloud.profiles(web={**CLONE, "lxc_conf": {"lxc.mount.entry": entry}})
    cloud.run(*CREATE)
    file = cloud.write("site/a", "a")
    cloud.write("site/b", "b")
    error = cloud.errors("push", "c", file, "/etc/mounted", code=1)
    assert "is a mount point" in error and "partial" not in error and mounted.read_text() == "the host's"
    monkeypatch.chdir(file.parent)
    cloud.run("push", "c", ".", "/sg/")
    assert lxc.attach("c", "ls", "/sg") == "a\nb"
    cloud.run("pull", "c", "/sg/.", "back/")
    assert Path("back/b").read_text() == "b"
    lxc.attach("c", "mkdir", "-p", "/clash/b")
    error = cloud.errors("push", "c", ".", "/clash", code=1)
    assert "/clash/b is in the way" in error and "the copy is partial" in error
