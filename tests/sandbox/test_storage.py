import os
import signal
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from hotplate import HotplateError
from hotplate.sandbox import Sandbox
from hotplate.sandbox.store import FORMAT
from tests.support.api import Api
from tests.support.world import run_cli


def make_port(api, **fields):
    [network] = api.list("network", "networks", name="private")
    return api.post("network", "ports", {"port": {"network_id": network["id"], **fields}})["port"]


def in_child(work):
    if not (child := os.fork()):
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return child


def test_twenty_processes_create_one_sandbox_and_never_share_an_address(tmp_path):
    import hotplate.sandbox.transport  # noqa: F401 (once, rather than in each child)

    def connect():
        sandbox = Sandbox(tmp_path / "shared.db")
        return Api(sandbox.settings()["auth"], sandbox.adapter())

    children = [in_child(lambda: make_port(connect(), name="raced")) for _ in range(20)]
    assert [os.waitpid(child, 0)[1] for child in children] == [0] * 20
    ports = connect().list("network", "ports", name="raced")
    assert len({port["fixed_ips"][0]["ip_address"] for port in ports}) == 20


def test_threads_share_an_adapter(api):
    with ThreadPoolExecutor(8) as pool:
        ports = list(pool.map(lambda _: make_port(api), range(24)))
    assert len({port["fixed_ips"][0]["ip_address"] for port in ports}) == 24


def test_what_was_answered_survives_a_kill(api):
    def work():
        make_port(api, name="last words")
        os.kill(os.getpid(), signal.SIGKILL)

    assert os.WTERMSIG(os.waitpid(in_child(work), 0)[1]) == signal.SIGKILL
    assert len(api.list("network", "ports", name="last words")) == 1


def test_the_file_is_private(sandbox):
    assert stat.S_IMODE(sandbox.path.stat().st_mode) == 0o600


def as_newer(path):
    Sandbox(path).close()
    with sqlite3.connect(path) as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT + 1}")
    connection.close()


def as_foreign(path):
    with sqlite3.connect(path) as connection:
        connection.execute("CREATE TABLE precious (x)")
    connection.close()


def as_truncated(path):
    Sandbox(path).close()
    path.write_bytes(path.read_bytes()[:6000])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (as_newer, "from a newer Hotplate"),
        (as_foreign, "a database of something else"),
        (as_truncated, "malformed"),
        (lambda path: path.write_text("my notes\n" * 100), "not a database"),
    ],
)
def test_an_unusable_file_is_refused_and_left_alone(tmp_path, spoil, cause):
    spoil(path := tmp_path / "sandbox.db")
    before = path.read_bytes()
    ran = run_cli("sandbox", "reset")
    assert ran.code == 1
    assert cause in ran.err and str(path) in ran.err and "HOTPLATE_SANDBOX" in ran.err
    assert path.read_bytes() == before


def test_a_folder_is_not_a_sandbox(tmp_path):
    with pytest.raises(HotplateError, match="cannot use the sandbox"):
        Sandbox(tmp_path)


def test_a_reset_makes_another_cloud(sandbox, api):
    make_port(api, name="old")
    settings, old_token = sandbox.settings(), {"X-Auth-Token": api.token}
    assert run_cli("sandbox", "reset", "--json").json == {"sandbox": str(sandbox.path)}
    assert sandbox.settings() != settings
    assert api.http.get(api.roots["network"] + "/ports", headers=old_token).status_code == 401
    fresh = Api(sandbox.settings()["auth"], sandbox.adapter())
    assert fresh.project_id != api.project_id
    assert fresh.list("network", "ports", name="old") == []


def test_importing_it_loads_nothing_heavy():
    code = "import sys, hotplate.sandbox; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"requests", "sqlite3", "hotplate.sandbox.dispatch"} & set(loaded)


def test_the_cost_of_a_server_does_not_grow_with_the_sandbox(sandbox, api, boot):
    """Counted in instructions of SQLite's machine, which a scan of any table would multiply."""

    def cost():
        steps = []
        sandbox.store._connection.set_progress_handler(lambda: steps.append(1), 10)
        server = boot(tags=["one"])
        make_port(api)
        api.post("volume", "volumes", {"volume": {"size": 1}})
        sandbox.settle()
        assert api.one("compute", server)["status"] == "ACTIVE"
        api.delete("compute", server)
        sandbox.settle()
        sandbox.store._connection.set_progress_handler(None, 0)
        return len(steps)

    cost()
    small = cost()
    for _ in range(60):
        boot()
        api.post("volume", "volumes", {"volume": {"size": 1}})
    [network] = api.list("network", "networks", name="private")
    api.post("network", "ports", {"ports": [{"network_id": network["id"]}] * 300})
    sandbox.settle()
    assert cost() < small * 1.15
