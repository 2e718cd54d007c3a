"""Real masters and minions: hosts that are reached through Salt, and containers that become minions."""

import subprocess
from contextlib import ExitStack

import pytest

from tests.support import salt_install
from tests.support.lxc import Lxc
from tests.support.lxc_config import NO_NETWORK, Cloud
from tests.support.lxc_day_two import check_snapshots, check_transfers
from tests.support.lxc_salt import Fleet

pytestmark = pytest.mark.real
PASSWORD = "only-for-the-container"
PILLAR = f"""
lxc.container_profile:
  from_pillar: {{clone_from: base, memory: 48, password: {PASSWORD}}}
"""


def use(fleet, monkeypatch):
    for name, value in fleet.environment.items():
        monkeypatch.setenv(name, value)


def test_a_map_over_three_hosts_of_which_one_is_down(hub, tmp_path, monkeypatch):
    with ExitStack() as stack:
        hosts = {name: stack.enter_context(Lxc(namespace=True)) for name in ("h1", "h2", "h3")}
        fleet = Fleet(hub.folder / "salt", "3008", "10.77.0.1", hub.inside)
        pillar = fleet.folder / "m/pillar"
        pillar.mkdir()
        (pillar / "top.sls").write_text("base: {'*': [lxc]}")
        (pillar / "lxc.sls").write_text(PILLAR)
        stack.enter_context(fleet)
        use(fleet, monkeypatch)
        for number, (name, host) in enumerate(hosts.items(), 2):
            host.plug_into(hub, "br0", f"10.77.0.{number}/24")
            fleet.add_minion(
                name, host.inside, **{"lxc.network_profile": {"none": NO_NETWORK["network_profile"]}}
            )
        hosts["h1"].busybox(), hosts["h2"].busybox()
        fleet.wait_for(*hosts)
        fleet.stop("h3")

        cloud = Cloud(tmp_path, hub)
        providers = {name: {"target": name, "path": str(host.path)} for name, host in hosts.items()}
        providers["h3"]["timeouts"] = {"reach": 3}
        cloud.providers(**providers)
        cloud.profiles(
            web={"provider": "h1", "lxc_profile": "from_pillar", "network_profile": "none", "seed": False}
        )
        members = [{"a": {}}, {"b": {"provider": "h2", "requires": ["a"]}}]
        members += [{"c": {"provider": "h3"}}, {"d": {"requires": ["c"]}}]

        applied = cloud.json("apply", "--map", cloud.write("map", {"web": members}), "--yes", code=1)
        assert [change["address"] for change in applied["changes"]] == ["a", "b"]
        assert [(error["address"], error["message"]) for error in applied["errors"]] == [
            ("c", "the minion 'h3' did not answer within 3 s"),
            ("d", "it was left alone, since it waits for c"),
        ]
        assert [host.names() for host in hosts.values()] == [["a", "base"], ["b", "base"], []]
        assert hosts["h1"].state("a") == hosts["h2"].state("b") == "RUNNING"
        assert hosts["h2"].attach("b", "cat", "/etc/shadow").startswith("root:$6$")

        hosts["h2"].tool("destroy", "base")
        listed = cloud.json("list", "--select", "host,state,memory", code=1)
        assert listed["b"] == {"host": "h2", "state": "running", "memory": 48}
        assert "'h3' did not answer" in listed["errors"][0]["message"]

        del providers["h3"]
        cloud.providers(**providers)
        ran = cloud.spawn("exec", "b", "--", "sh", "-c", "cat; exit 3", stdin=f"{PASSWORD}\\n\n")
        assert (ran.code, ran.out) == (3, f"{PASSWORD}\\n\n")
        cloud.run("push", "b", cloud.write("secret", PASSWORD), "/origin")
        check_snapshots(hosts["h2"], cloud, "b")
        check_transfers(hosts["h2"], cloud, "b", tmp_path, 2**20 + 5)
        assert fleet.files_holding("cmd.run_all") and not fleet.files_holding(PASSWORD, decoded=True)
        cloud.run("destroy", "a", "b", "--yes")
        assert [host.names() for host in hosts.values()] == [["base"], [], []]


def salt_within(salt):
    """Config lines that show a Salt to a container, and a script that installs it there as a package would."""
    environment = salt.bin.parents[2]
    ask = [environment / "bin/python", "-c", "import sys; print(sys.base_prefix)"]
    folders = {str(environment), subprocess.check_output(ask, text=True).strip()} - {"/usr"}
    mounts = "".join(f"lxc.mount.entry = {f} {f[1:]} none ro,bind,create=dir 0 0\n" for f in sorted(folders))
    quiet = "\\n".join(f"{key}: false" for key in salt_install.QUIET)
    script = f"""set -e
mkdir -p "$R/usr/local/bin" "$R/etc/systemd/system" "$R/etc/salt/minion.d"
printf '{quiet}\\n' >"$R/etc/salt/minion.d/quiet.conf"
ln -s {environment}/bin/salt-minion "$R/usr/local/bin/salt-minion"
printf '[Service]\\nExecStart=/usr/local/bin/salt-minion --disable-keepalive\\n' >"$R/etc/systemd/system/salt-minion.service"
printf 'TimeoutStopSec=1\\n[Install]\\nWantedBy=multi-user.target\\n' >>"$R/etc/systemd/system/salt-minion.service"
"""
    return mounts, script


def test_containers_come_up_as_minions(hub, monkeypatch):
    with Fleet(hub.folder / "salt", "3008", "10.77.0.1", hub.inside, auto_accept=False) as fleet:
        use(fleet, monkeypatch)
        mounts, install = salt_within(fleet.salt)
        hub.debian("plain", mounts)
        salted = hub.debian("salted", mounts)
        subprocess.run(["sh", "-c", install], env={"R": str(salted), "PATH": "/usr/bin:/bin"}, check=True)
        (salted / "etc/salt/pki/minion").mkdir(parents=True)
        for half in ("pem", "pub"):
            (salted / f"etc/salt/pki/minion/minion.{half}").write_text("the base's own")
        fleet.add_minion("host")
        fleet.wait_for("host")

        cloud, root = Cloud(fleet.config, hub), fleet.folder / "m"
        cloud.providers(host={"target": "host", "path": str(hub.path)})
        for_salt_cloud = {"root_dir": str(root), "log_file": str(root / "cloud.log"), **salt_install.QUIET}
        cloud.write("cloud", {"minion": fleet.minion_settings, "keysize": 2048, **for_salt_cloud})
        script = cloud.write("cloud.deploy.d/ours.sh", "echo no network >&2; exit 4")
        common = {"snapshot": True, "bridge": "br0", "script": "ours", "script_args": "-c {0} 'two words'"}
        profiles = {
            "one": {"clone_from": "salted", "ip": "10.77.0.11", "grains": {"role": "web"}, **common},
            "two": {"clone_from": "plain", "ip": "10.77.0.12", **common},
        }
        profiles["three"] = {**profiles["two"], "ip": "10.77.0.13", "script": "salt://bootstrap.sh"}
        cloud.profiles(**profiles)

        cloud.run("create", "one", "-p", "one")
        assert fleet.ask(["one"], "test.ping") == {"one": True}

        assert "no network\nit ended with exit code 4" in cloud.errors("create", "two", "-p", "two", code=1)
        keys = {name: (fleet.keys / name).read_text() for name in ("one", "two")}
        script.write_text(f'{install}test -s "$2/minion.pem"; echo "$3" >/argument\n')
        profiles["one"]["grains"]["role"] = "db"
        cloud.profiles(**profiles)
        both = ("apply", "--map", cloud.write("map", "one: one\ntwo: two\n"), "--yes")
        assert cloud.actions(*both) == {"one": "update", "two": "update"}
        assert fleet.ask(["one", "two"], "grains.get", "role") == {"one": "db", "two": ""}
        assert hub.attach("two", "cat", "/argument") == "two words"
        assert cloud.actions(*both) == {}
        for name, key in keys.items():
            assert (fleet.keys / name).read_text() == key and key != "the base's own"
            private = hub.attach(name, "cat", "/etc/salt/pki/minion/minion.pem").splitlines()[
                -4
            ]  # past the modulus
            assert not fleet.files_holding(private, decoded=True)

        profiles["one"]["inline_script"] = "test -s /etc/salt/minion && touch /after"
        cloud.profiles(**profiles)
        cloud.run("create", "one", "-p", "one", "--replace", "one", "--yes", "--allow-data-loss")
        assert (fleet.keys / "one").read_text() != keys["one"] and hub.attach("one", "ls", "/after")
        del profiles["one"]["inline_script"]
        cloud.profiles(**profiles)

        (root / "states").mkdir()
        (root / "states/bootstrap.sh").write_text(install)
        done = fleet.run("salt-cloud", "-p", "three", "three")
        assert fleet.ask(["three"], "test.ping") == {"three": True}, done.stdout + done.stderr
        assert "PRIVATE KEY" not in done.stdout and not fleet.files_holding("PRIVATE KEY", decoded=True)

        # As if someone else had enrolled it
        (hub.path / "one/hotplate.json").unlink()
        assert cloud.actions("create", "one", "-p", "one") == {}
        cloud.run("destroy", "two", "--yes")
        assert "already has another minion 'host'" in cloud.errors("create", "host", "-p", "two", code=1)
        cloud.run("destroy", "one", "three", "--yes")
        assert [key.name for key in fleet.keys.iterdir()] == ["host"] and hub.names() == ["plain", "salted"]
