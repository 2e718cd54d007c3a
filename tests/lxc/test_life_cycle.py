"""Real containers on this machine and over SSH, judged by LXC's own tools."""

import os
import subprocess

import pytest

from tests.support.lxc_config import NO_NETWORK
from tests.support.sshd import free_port, need_packages, sshd  # noqa: F401

pytestmark = pytest.mark.real
CLONE = {"clone_from": "base", **NO_NETWORK}


def limit(lxc, name, old, new):
    return lxc.cgroup(name, new if os.path.exists("/sys/fs/cgroup/cgroup.controllers") else old)


def memory(lxc, name):
    return limit(lxc, name, "memory.limit_in_bytes", "memory.max")


@pytest.mark.parametrize("way", ["local", "ssh", "ssh with sudo"])
def test_every_command(way, lxc, cloud, request):
    if way != "local":
        need_packages("sudo")
        server = request.getfixturevalue("sshd")
        cloud.providers(host={"target": server.target, "path": str(lxc.path), "sudo": "sudo" in way})
    cloud.profiles(web={**CLONE, "memory": 64})
    names = [f"web{number}" for number in range(12 if way == "ssh" else 2)]

    assert cloud.actions("create", *names, "-p", "web", "--test") == dict.fromkeys(names, "create")
    assert lxc.names() == ["base"]
    assert cloud.actions("create", *names, "-p", "web") == dict.fromkeys(names, "create")
    if way != "local":
        assert server.logins == 2  # one for each command
    assert {lxc.state(name) for name in names} == {"RUNNING"}
    assert (lxc.attach("web0", "hostname"), memory(lxc, "web0")) == ("web0", str(64 * 2**20))
    assert lxc.attach("web0", "cat", "/etc/shadow") == ""  # no default password
    assert cloud.actions("create", *names, "-p", "web") == {}

    listed = cloud.json("list")
    assert listed["web0"] == {
        "id": "web0",
        "name": "web0",
        "image": "base",
        "size": None,
        "state": "running",
        "public_ips": [],
        "private_ips": [],
    }
    assert (listed["base"]["image"], listed["base"]["state"]) == ("busybox", "stopped")
    assert cloud.json("list", "--select", "pid,memory")["web1"] == {"pid": lxc.pid("web1"), "memory": 64}
    assert cloud.json("list", "--full")["web1"]["rootfs"] == str(lxc.path / "web1/rootfs")
    assert cloud.json("show", "web1")["disk_bytes"] > 2**19
    assert "busybox" in cloud.json("images")["host"]
    assert "no container 'web'" in cloud.errors("show", "web", code=1)

    ran = cloud.spawn("exec", "web0", "--", "sh", "-c", 'cat; echo "$0" >&2; exit 7', "a b'$(x)", stdin="in")
    assert (ran.code, ran.out, ran.err) == (7, "in", "a b'$(x)\n")

    for verb, state in [("freeze", "FROZEN"), ("unfreeze", "RUNNING"), ("freeze", "FROZEN")]:
        before = lxc.state("web0")
        assert cloud.actions(verb, "web0", "--test") == {"web0": "update"} and lxc.state("web0") == before
        cloud.run(verb, "web0")
        assert lxc.state("web0") == state
    assert "is frozen" in cloud.errors("exec", "web0", "--", "true", code=1)
    if way == "local":
        cloud.run("stop", "web0")
        assert lxc.state("web0") == "STOPPED" and cloud.actions("stop", "web0") == {}
        assert "it is stopped" in cloud.errors("freeze", "web0", code=1)
        cloud.run("start", "web0")
        lxc.tool("freeze", "web0")

    assert "no terminal" in cloud.errors("destroy", *names, code=1)
    assert cloud.actions("destroy", *names, "--test") == dict.fromkeys(names, "delete")
    pids = [lxc.pid(name) for name in names]
    assert cloud.actions("destroy", *names, "--yes") == dict.fromkeys(names, "delete")
    assert os.listdir(lxc.path) == ["base"] and not any(os.path.exists(f"/proc/{pid}/root") for pid in pids)
    assert "there is no container 'web0'" in cloud.run("destroy", "web0", "--yes").out


def test_exec_leaves_a_file_that_it_writes_to_as_it_was(lxc, cloud, tmp_path):
    lxc.tool("start", "base")
    output = tmp_path / "output"
    output.touch(0o644)
    os.chown(output, 12, 34)
    with output.open("w") as file:
        command = cloud.command("exec", "base", "--", "env")
        subprocess.run(
            command, stdout=file, stdin=subprocess.DEVNULL, env={**os.environ, "OURS": "1"}, check=True
        )
    assert (output.stat().st_uid, output.stat().st_mode & 0o777) == (12, 0o644)
    assert "container=lxc" in output.read_text() and "OURS" not in output.read_text()


def test_limits_take_effect_and_change_live(lxc, cloud):
    cloud.profiles(
        small={**CLONE, "memory": 32, "cpu": 1, "cpushare": 512},
        large={**CLONE, "memory": 256, "cpuset": "0-1", "cpushare": 2048, "autostart": False},
        free={**CLONE, "memory": 0, "cpu": 0},
        greedy={**CLONE, "cpu": 5000},
    )
    hog = ("dd", "if=/dev/zero", "of=/dev/null", "bs=100M", "count=1")
    cloud.run("create", "c", "-p", "small")
    pid = lxc.pid("c")
    assert lxc.attach("c", "nproc") == "1" and limit(lxc, "c", "cpu.shares", "cpu.weight") in ("512", "50")
    assert memory(lxc, "c") == str(32 * 2**20)
    if len(open("/proc/swaps").readlines()) == 1:  # noqa: SIM115
        assert lxc.tool("attach", "c", "--", *hog, check=False).returncode != 0
    assert lxc.tool("info", "c", "-c", "lxc.start.auto").stdout.split()[-1] == "1"

    assert cloud.actions("create", "c", "-p", "large") == {"c": "update"}
    assert lxc.attach("c", "nproc") == "2" and limit(lxc, "c", "cpu.shares", "cpu.weight") in ("2048", "200")
    lxc.attach("c", *hog)
    assert lxc.tool("info", "c", "-c", "lxc.start.auto").stdout.split()[-1] == "0" and lxc.pid("c") == pid

    lxc.tool("cgroup", "c", "cpuset.cpus", "0")
    (change,) = cloud.json("create", "c", "-p", "large")["changes"]
    assert [(field["name"], field["before"]) for field in change["fields"]] == [("cpuset", "0")]
    assert lxc.cgroup("c", "cpuset.cpus") == "0-1" and cloud.actions("create", "c", "-p", "large") == {}

    lxc.tool("stop", "c", "-k")
    assert cloud.actions("create", "c", "-p", "large") == {"c": "update"}
    assert memory(lxc, "c") == str(256 * 2**20)
    cloud.run("create", "c", "-p", "free")
    assert memory(lxc, "c") == "max" or int(memory(lxc, "c")) > 2**60
    assert "5000 cores" in cloud.errors("create", "d", "-p", "greedy", code=1) and "d" not in lxc.names()


def test_sources_and_stores(lxc, cloud, tmp_path):
    rootfs, other = lxc.path / "base/rootfs", lxc.folder / "other path"
    (rootfs / "origin").write_text("base")
    subprocess.run(["tar", "czf", tmp_path / "salt's.tgz", "-C", rootfs.parent, "rootfs"], check=True)
    subprocess.run(["tar", "cf", tmp_path / "plain.tar", "-C", rootfs, "."], check=True)
    cloud.profiles(
        template={"image": "busybox", "start": False, **NO_NETWORK},
        wrapped={"image": str(tmp_path / "salt's.tgz"), **NO_NETWORK},
        plain={"image": str(tmp_path / "plain.tar"), "backing": "loop", "size": "32M", **NO_NETWORK},
        snapshot={**CLONE, "snapshot": True},
        loop={**CLONE, "backing": "loop", "size": "48M"},
        larger={**CLONE, "backing": "loop", "size": "64M"},
        elsewhere={**CLONE, "path": str(other)},
    )
    names = ["template", "wrapped", "plain", "snapshot", "loop", "elsewhere"]
    cloud.run("apply", "--map", cloud.write("map", {name: [name] for name in names}), "--yes")

    assert lxc.state("template") == "STOPPED" and (lxc.path / "template/rootfs/bin/busybox").exists()
    for name in names[1:]:
        path = other if name == "elsewhere" else None
        assert lxc.attach(name, "sh", "-c", "hostname; cat /origin", path=path) == f"{name}\nbase"
    lxc.attach("snapshot", "sh", "-c", "echo changed >/origin")
    assert (rootfs / "origin").read_text() == "base" and "overlay:" in lxc.config("snapshot")
    listed = cloud.json("list")
    assert (listed["plain"]["size"], listed["loop"]["size"]) == ("32M", "48M")
    assert listed["elsewhere"]["state"] == "running"
    assert 24 < int(lxc.attach("plain", "df", "-m", "/").split()[-5]) <= 32

    [error] = cloud.json("create", "loop", "-p", "larger", code=1)["errors"]
    assert "it has 48M" in error["message"]
    lxc.tool("stop", "loop", "-k")
    lxc.run("sh", "-c", error["hint"].partition("host: ")[2])
    cloud.run("create", "loop", "-p", "larger")
    assert 48 < int(lxc.attach("loop", "df", "-m", "/").split()[-5]) <= 64

    assert "also those of snapshot" in cloud.errors("destroy", "base", "--yes", code=1)
    assert "stays so" in cloud.run("create", "wrapped", "-p", "loop").out
    lxc.tool("snapshot", "template")
    cloud.run("destroy", "base", *names, "--yes")
    assert os.listdir(lxc.path) == [] == os.listdir(other)


def test_a_base_and_its_clone_in_one_map(lxc, cloud):
    cloud.profiles(golden={**CLONE, "start": False}, web={**CLONE, "clone_from": "golden", "snapshot": True})
    cloud.run("apply", "--map", cloud.write("map", "web: [web1]\ngolden: golden\n"), "--yes")
    assert lxc.state("web1") == "RUNNING" and "/golden/rootfs:" in lxc.config("web1")


def check_password(shadow, user, password):
    (hashed,) = [line.split(":")[1] for line in shadow.splitlines() if line.startswith(f"{user}:")]
    script = "print crypt(<STDIN>, $ARGV[0])"
    return (
        subprocess.run(["perl", "-e", script, hashed], input=password, capture_output=True, text=True).stdout
        == hashed
    )


@pytest.mark.parametrize("system", ["busybox", "debian"])
def test_accounts_and_dns(system, lxc, cloud):
    if system == "debian":
        lxc.debian("debian")
    password = 'it\'s $(a) "secret": \\n'
    profile = {**CLONE, "clone_from": "base" if system == "busybox" else system, "snapshot": True}
    profile |= {"users": ["ann"], "ssh_username": "bob", "password": password}
    cloud.profiles(
        first={**profile, "dnsservers": ["10.0.0.53", "10.0.0.54"], "searchdomains": "example.test"},
        second={"extends": "first", "password": "another", "start": False},
    )
    ran = cloud.run("create", "c", "-p", "first", "--debug")
    assert 'secret"' not in ran.out + ran.err + lxc.config("c") + (lxc.path / "c/hotplate.json").read_text()
    shadow = lxc.attach("c", "cat", "/etc/shadow")
    assert all(check_password(shadow, user, password) for user in ("root", "ann", "bob"))
    assert lxc.attach("c", "id", "-un", "ann") == "ann"
    resolver = "nameserver 10.0.0.53\nnameserver 10.0.0.54\nsearch example.test"
    assert lxc.attach("c", "cat", "/etc/resolv.conf") == resolver
    assert cloud.actions("create", "c", "-p", "first") == {}

    assert cloud.actions("create", "c", "-p", "second") == {"c": "update"}
    assert check_password(lxc.attach("c", "cat", "/etc/shadow"), "ann", "another")


def test_given_keys_are_written_without_a_master(lxc, cloud):
    private = subprocess.check_output(["openssl", "genrsa", "-traditional", "2048"], text=True)
    public = subprocess.run(
        ["openssl", "rsa", "-pubout"], input=private, capture_output=True, text=True
    ).stdout
    profile = {**CLONE, "master": "127.0.0.1", "approve_key": False, "install": False, "start": False}
    cloud.profiles(given={**profile, "priv_key": private}, moved={**profile, "master": "127.0.0.2"})
    assert private.splitlines()[-4] not in cloud.run("create", "c", "-p", "given").out
    assert cloud.actions("create", "c", "-p", "moved") == {"c": "update"}
    salt = lxc.path / "c/rootfs/etc/salt"
    assert (salt / "minion").read_text() == "id: c\nmaster: 127.0.0.2\n" and lxc.state("c") == "STOPPED"
    assert [(salt / f"pki/minion/minion.{half}").read_text() for half in ("pem", "pub")] == [private, public]
    assert (salt / "pki/minion/minion.pem").stat().st_mode & 0o777 == 0o400
    assert "its key stays on the master" in cloud.run("destroy", "c", "--yes").out


def test_an_unprivileged_container(lxc, cloud, tmp_path):
    need_packages("uidmap")
    # Root is given a range of ids, in a mount namespace rather than on the machine.
    (tmp_path / "ids").write_text("root:700000:65536\n")
    grant = 'mount --bind "$0" /etc/subuid && mount --bind "$0" /etc/subgid && exec "$@"'
    lxc.inside = ["unshare", "--mount", "sh", "-c", grant, str(tmp_path / "ids")]
    subprocess.run(["tar", "cf", lxc.folder / "root.tar", "-C", lxc.path / "base/rootfs", "."], check=True)
    idmap = {"lxc.idmap": ["u 0 700000 65536", "g 0 700000 65536"]}
    profile = {"image": str(lxc.folder / "root.tar"), "memory": 64, "password": "secret", **NO_NETWORK}
    cloud.profiles(mapped={**profile, "lxc_conf": idmap}, clone={**CLONE, "lxc_conf": idmap})
    cloud.run("create", "c", "-p", "mapped")
    assert os.stat(f"/proc/{lxc.pid('c')}").st_uid == 700000 == (lxc.path / "c/rootfs/etc").stat().st_uid
    assert memory(lxc, "c") == str(64 * 2**20) and cloud.actions("create", "c", "-p", "mapped") == {}
    assert "lxc.idmap cannot change" in cloud.errors("create", "base", "-p", "mapped", code=1)
    assert "lxc.idmap of its base" in cloud.errors("create", "d", "-p", "clone", code=1)
    cloud.run("destroy", "c", "--yes")
    assert lxc.names() == ["base"]


def test_a_host_that_is_down_is_named_and_a_name_on_two_hosts_is_an_error(lxc, cloud, sshd):  # noqa: F811
    there, down = lxc.folder / "there", f"ssh://127.0.0.1:{free_port()}"
    lxc.busybox("twin"), lxc.busybox("twin", path=there), lxc.busybox("far", path=there)
    cloud.providers(
        host={"target": "local", "path": str(lxc.path)},
        second={"target": sshd.target, "path": str(there)},
        third={"target": down, "timeouts": {"reach": 1}},
    )
    cloud.profiles(web=CLONE)
    listed = cloud.json("list", code=1)
    assert listed.keys() == {"base", "twin", "far", "errors"}
    assert [down in error["message"] or error["address"] for error in listed["errors"]] == [True, "twin"]
    assert "on local in" in cloud.errors("destroy", "twin", "--yes", code=1)
    assert f"it may be on {down}" in cloud.errors("destroy", "unknown", "--yes", code=1)
    assert "one of that name on ssh://" in cloud.errors("create", "far", "new", "-p", "web", code=1)
    assert (lxc.names(), lxc.names(there)) == (["base", "new", "twin"], ["far", "twin"])
