"""salt-cloud itself, with our driver."""

import json
import subprocess

import pytest

from tests.support.lxc_config import NO_NETWORK, Cloud
from tests.support.lxc_salt import Fleet
from tests.support.salt_install import QUIET, SAMPLED, write_config
from tests.support.sshd import free_port, wait_until

pytestmark = pytest.mark.real
PASSWORD = "only-for-the-container"
LISTENER = """
import json, sys, salt.config, salt.utils.event
opts = salt.config.client_config(sys.argv[1])
bus = salt.utils.event.get_master_event(opts, opts["sock_dir"])
bus.connect_pub()
print(flush=True)
for event in bus.iter_events(full=True):
    print(json.dumps(event, default=str), flush=True)
"""
STATES = """
by_profile: {cloud.profile: [{profile: web}]}
by_options:
  cloud.present:
    - cloud_provider: host
    - clone_from: base
    - seed: false
    - memory: 40
    - network_profile: {eth0: {disable: true}}
impossible: {cloud.present: [{cloud_provider: host}, {clone_from: nothing}, {seed: false}]}
"""


@pytest.fixture(params=SAMPLED)
def fleet(request, lxc, monkeypatch):
    monkeypatch.delenv("SALT_MASTER_CONFIG")
    with Fleet(lxc.folder / "salt", request.param) as fleet:
        fleet.add_minion("host")
        lxc.busybox()
        fleet.wait_for("host")
        yield fleet


@pytest.fixture
def events(fleet):
    """Gives all that was on the master's bus so far."""
    log = fleet.folder / "events"
    argv = [fleet.salt.program("python"), "-c", LISTENER, fleet.config / "master"]
    with log.open("w") as file, subprocess.Popen(argv, stdout=file) as listener:
        try:
            wait_until(log.read_text, "the listener")
            yield lambda: [json.loads(line) for line in log.read_text().splitlines()[1:]]
        finally:
            listener.kill()


def test_salt_cloud_works_with_existing_files(fleet, events, lxc):
    root = fleet.folder / "m"
    cloud = Cloud(fleet.config)
    settings = {
        "root_dir": str(root),
        "log_file": str(root / "cloud.log"),
        "cachedir": str(root / "cloud"),
        **QUIET,
    }
    settings |= {"update_cachedir": True, "query.selection": ["state", "host"], "keysize": 2048}
    cloud.write("cloud", {**settings, "minion": {"master": "127.0.0.1"}})
    cloud.providers(host={"target": "host", "path": str(lxc.path)})
    web = {
        "clone_from": "base",
        "seed": False,
        "install": False,
        "password": PASSWORD,
        "memory": 64,
        **NO_NETWORK,
    }
    cloud.profiles(web=web, broken={**web, "password": "", "lxc_conf": [{"lxc.init.cmd": "/missing"}]})

    def salt_cloud(*arguments):
        done = fleet.run("salt-cloud", "--out=json", "-y", *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout[done.stdout.index("{\n") :])

    def stages(name):
        prefix = f"salt/cloud/{name}/"
        return [event["tag"].removeprefix(prefix) for event in events() if event["tag"].startswith(prefix)]

    assert salt_cloud("-p", "web", "a")["a"]["state"] == "running"
    assert lxc.state("a") == "RUNNING" and lxc.attach("a", "cat", "/etc/shadow").startswith("root:$6$")
    assert stages("a") == ["creating", "requesting", "created"]
    (cached,) = root.rglob("active/lxc/host/a.p")

    failed = fleet.run("salt-cloud", "-p", "broken", "b")
    assert failed.returncode and "/missing" in failed.stdout + failed.stderr
    assert stages("b") == ["creating", "requesting"]
    mend = {"web": [{"b": {"lxc_conf_unset": ["lxc.init.cmd"], "password": ""}}]}
    assert salt_cloud("-m", cloud.write("map", mend))["b"]["finished"] and lxc.state("b") == "RUNNING"
    assert [key.name for key in fleet.keys.iterdir()] == ["host"]

    assert salt_cloud("-F")["host"]["lxc"]["a"]["pid"] == lxc.pid("a")
    assert salt_cloud("-S")["host"]["lxc"]["a"] == {"state": "running", "host": "host"}
    assert salt_cloud("-a", "show_instance", "a")["host"]["lxc"]["a"]["memory"] == 64
    pid = lxc.pid("a")
    assert salt_cloud("-a", "reboot", "a")["host"]["lxc"]["a"]["pid"] == lxc.pid("a") != pid
    assert "busybox" in salt_cloud("--list-images", "host")["host"]["lxc"]

    assert salt_cloud("-d", "a")["host"]["lxc"]["a"]["result"] is True
    assert stages("a")[3:] == ["destroying", "destroyed"] and not cached.exists()
    salt_cloud("-a", "destroy", "b")
    assert lxc.names() == ["base"]
    assert PASSWORD not in json.dumps(events()) and not fleet.files_holding(PASSWORD, decoded=True)

    cloud.providers(host={"target": "local", "path": str(lxc.path)})
    write_config(root, file_client="local")
    (root / "states").mkdir()
    (root / "states/containers.sls").write_text(STATES)
    done = fleet.run("salt-call", "--out=json", "state.apply", "containers")
    results = {state["__id__"]: state["result"] for state in json.loads(done.stdout)["local"].values()}
    assert results == {"by_profile": True, "by_options": True, "impossible": False}, done.stdout
    assert lxc.state("by_profile") == lxc.state("by_options") == "RUNNING"

    down = {"target": f"ssh://127.0.0.1:{free_port()}", "timeouts": {"reach": 1}}
    cloud.providers(host={"target": "local", "path": str(lxc.path)}, down=down)
    listed = salt_cloud("-Q")
    assert listed["host"]["lxc"]["base"]["state"] == "stopped"
    assert [node["state"] for node in listed["down"]["lxc"].values()] == ["unreachable"]
