"""Clouds that misbehave, disks that fill and people who press Ctrl-C."""

import json
import logging
import os
import resource as limits
import signal
import sys
import time

import pytest

from hotplate import HotplateError, Incomplete
from hotplate.cli.main import main
from hotplate.sandbox.transport import Adapter
from hotplate.stacks import saved_plan
from hotplate.store.sqlite import Sqlite
from tests.safety.killing import in_children
from tests.safety.stacks import Checkpoint, census, differences, resources, shape, template, writes
from tests.support.api import eventually
from tests.support.world import actions, ids, resource

PAGE = "<html><head><title>Oops</title></head><body><h1>Bad Gateway</h1><hr>nginx</body></html>"
FAULTS = {
    "429": {"status": 429, "headers": {"Retry-After": "0.01"}},
    "503 before it acts": {"status": 503},
    "500 after it has acted": {"status": 500, "after": True},
    "a lost reply": {"drop_reply": True},
    "a proxy's error page": {"status": 502, "body": PAGE, "after": True},
    "a proxy's page as a 200": {"status": 200, "body": PAGE},
    "an expired token": {"status": 401},
}
OPERATIONS = ("create", "update", "resize", "replace", "destroy")


def small(world, **changes):
    everything = resources(**changes)
    return world.template({name: everything[name] for name in ("net", "subnet", "worker", "data", "disk")})


def names(world):
    return sorted(entry[1] for entry in census(world).values())


SMALL = ["data", "net", "subnet", "worker", "worker-port-0"]


@pytest.mark.parametrize("fault", FAULTS)
def test_one_run_survives_a_fault_in_each_kind_of_write(sandbox_world, fault):
    world, stack = sandbox_world, sandbox_world.stack()
    for collection in ("networks", "subnets", "ports", "servers", "volumes", "os-volume_attachments"):
        world.sandbox.fail("POST", f"/{collection}$", **FAULTS[fault])
        world.sandbox.fail("DELETE", f"/{collection}/[^/]+$", **FAULTS[fault])
    world.sandbox.fail("GET", "/servers", **FAULTS[fault])
    stack.apply(small(world))
    assert names(world) == SMALL
    assert stack.plan().empty
    stack.destroy()
    assert names(world) == []


@pytest.mark.exhaustive
@pytest.mark.parametrize("operation", OPERATIONS)
def test_one_run_survives_each_fault_at_each_write(sandbox_world, operation):
    world, stack = sandbox_world, sandbox_world.stack()

    def work():
        return stack.destroy() if operation == "destroy" else stack.apply(file, allow_data_loss=True)

    if operation != "create":
        stack.apply(template(world))
    file, start = operation == "destroy" or template(world, operation), Checkpoint(world)
    world.sandbox.clear_requests()
    work()
    sent, expected, failures = writes(world), shape(census(world)), []
    for method in {entry[1] for entry in sent}:
        for skip in range(sum(entry[1] == method for entry in sent)):
            for name, fault in FAULTS.items():
                start.restore()
                world.sandbox.fail(method, "^(?!.*tokens)", skip=skip, **fault)
                try:
                    work()
                    assert differences(shape(census(world)), expected) == {}
                    assert operation == "destroy" or actions(stack.plan(file)) == {}
                except (HotplateError, AssertionError) as error:
                    failures.append(f"{operation}, {name} at {method} {skip}: {error}")
                    print(failures[-1], flush=True)
    print(f"\nfaults in {operation}: {len(sent) * len(FAULTS)}")
    assert sent and not failures


def test_a_create_that_times_out_is_looked_for_and_not_sent_again(sandbox_world):
    world = sandbox_world
    cloud = world.add_cloud("hasty", world.api.auth, api_timeout=0.05)
    world.sandbox.fail("POST", "/(servers|volumes)$", delay=600, times=2)
    world.sandbox.fail("GET", "/servers", delay=600)
    world.sandbox.clear_requests()
    world.stack(cloud=cloud).apply(small(world))
    creates = [(path, status) for _, _, path, status in writes(world) if path in ("/servers", "/volumes")]
    assert sorted(creates) == [("/servers", 0), ("/volumes", 0)]
    assert names(world) == SMALL


def test_retry_after_is_obeyed(sandbox_world, monkeypatch):
    sent, send = [], Adapter.send

    def noting(adapter, request, **options):
        if request.method == "POST" and request.url.endswith("/networks"):
            sent.append(time.monotonic())
        return send(adapter, request, **options)

    monkeypatch.setattr(Adapter, "send", noting)
    sandbox_world.sandbox.fail("POST", "/networks$", status=429, headers={"Retry-After": "1"})
    sandbox_world.stack().apply(sandbox_world.template({"net": resource("Neutron::Net")}))
    first, second = sent
    assert second - first >= 1


def test_a_cloud_that_stays_down_is_a_plain_error_and_the_next_run_finishes(sandbox_world):
    world = sandbox_world
    world.sandbox.fail("POST", "/servers$", status=502, body=PAGE, times=-1)
    ran = world.cli("apply", "s", "-t", small(world), "--yes")
    assert (ran.code, "502 to POST /servers: Bad Gateway nginx" in ran.err, "<h1>" in ran.err) == (
        1,
        True,
        False,
    )
    world.sandbox.clear_faults()
    world.stack().apply(small(world))
    assert names(world) == SMALL


def test_lists_that_omit_live_objects_cause_no_change(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(template(world))
    before = census(world)
    world.sandbox.hide_from_lists(*before, *ids(stack).values())
    world.sandbox.clear_requests()
    assert actions(stack.apply(allow_data_loss=True)) == {}
    assert writes(world) == []
    stack.destroy()
    world.sandbox.clear_faults()
    assert census(world) == {}


def test_one_new_login_serves_many_waiting_creates(sandbox_world):
    world, expired = sandbox_world, []
    volumes = resource("Heat::ResourceGroup", count=10, resource_def=resource("Cinder::Volume", size=1))

    def expire(event):
        if event.address and not expired:
            expired.append(world.sandbox.expire_tokens())
            world.sandbox.clear_requests()

    world.stack(on_event=expire).apply(world.template({"volumes": volumes}))
    assert [path for service, _, path, _ in world.sandbox.requests() if service == "identity"] == [
        "/auth/tokens"
    ]
    assert len(world.leftovers()) == 10


@pytest.mark.real
def test_a_token_that_keystone_has_revoked_is_replaced_once(lab_world, caplog):
    """Before its first use, since the services go on trusting a token that they have seen."""
    world = lab_world
    assert world.cli("list").code == 0
    [cached] = world.folder.glob(".cache/hotplate/tokens/*")
    token = json.loads(cached.read_text())["grant"]["token"]
    world.api.delete("identity", "auth/tokens", headers={"X-Subject-Token": token})
    caplog.set_level(logging.DEBUG, "hotplate.http")
    side_by_side = {"net": resource("Neutron::Net"), "group": resource("Nova::ServerGroup")}
    result = world.stack().apply(world.template(side_by_side))
    assert (caplog.text.count(": 401 in") > 1, result.requests["identity"]) == (True, 1)
    assert len(world.leftovers()) == 2


def test_an_application_credential_sees_the_same_stacks(world):
    path = f"users/{world.api.user_id}/application_credentials"
    made = world.api.post("identity", path, {"application_credential": {"name": "ci"}})[
        "application_credential"
    ]
    auth = {"application_credential_id": made["id"], "application_credential_secret": made["secret"]}
    robot = world.stack(cloud=world.add_cloud("robot", auth, auth_type="v3applicationcredential"))
    robot.apply(world.template({"net": resource("Neutron::Net")}))
    assert world.stack().plan().empty
    world.stack().destroy()
    assert world.leftovers() == []


def test_pages_are_read_through_the_catalog_and_no_redirect_is_followed(sandbox_world, monkeypatch):
    world, urls, send = sandbox_world, [], Adapter.send
    member = {"net": resource("Neutron::Net"), "data": resource("Cinder::Volume", size=1)}
    member["vm"] = resource(
        "Nova::Server", image="cirros", flavor="m1.tiny", networks=[{"allocate_network": "none"}]
    )
    world.template(member, "member.yaml")
    file = world.template(
        {"group": resource("Heat::ResourceGroup", count=3, resource_def={"type": "member.yaml"})}
    )
    world.stack().apply(file)
    world.sandbox.configure(page_size=2, foreign_links=True)
    roots = tuple(world.api.roots.values())
    assert not world.api.get("compute", "servers")["servers_links"][0]["href"].startswith(roots)

    def noting(adapter, request, **options):
        urls.append(request.url)
        return send(adapter, request, **options)

    monkeypatch.setattr(Adapter, "send", noting)
    assert world.stack(state=world.folder / "other.db").plan(file, recover=True).empty
    assert all(
        any(path in url and "marker=" in url for url in urls) for path in ("servers", "volumes", "networks")
    )
    world.sandbox.fail("GET", "/volumes", status=307, headers={"Location": "http://elsewhere.invalid/"})
    with pytest.raises(HotplateError, match="redirected"):
        world.stack().plan(file)
    assert [url for url in urls if not url.startswith(roots)] == []


def test_a_full_disk_stops_the_run_and_loses_nothing(sandbox_world):
    """The limit on a file's size makes the kernel refuse writes, as a full disk does."""
    world, log = sandbox_world, sandbox_world.folder / "state.db-wal"
    file, send = small(world), Adapter.send

    def fill_up_after_the_server_is_made():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        _, most = limits.getrlimit(limits.RLIMIT_FSIZE)
        transact = Sqlite.transact

        def cramped(store, *arguments, **options):
            with world.sandbox.store.transaction():  # the cloud, whose disk is fine, waits meanwhile
                limits.setrlimit(limits.RLIMIT_FSIZE, (log.stat().st_size + 100, most))
                try:
                    transact(store, *arguments, **options)
                finally:
                    limits.setrlimit(limits.RLIMIT_FSIZE, (most, most))

        def sending(adapter, request, **options):
            if request.method == "POST" and request.url.endswith("/servers"):
                Sqlite.transact = cramped
            return send(adapter, request, **options)

        Adapter.send = sending
        with pytest.raises(
            Incomplete, match=r"(?s)cannot use the state file .*disk.*nothing more could be recorded"
        ):
            world.stack().apply(file)

    assert in_children([fill_up_after_the_server_is_made]) == [0]
    [server] = world.api.list("compute", "servers")
    assert not any("attachments" in path for _, _, path, _ in writes(world))
    world.stack().apply(file)
    assert names(world) == SMALL and server["id"] in census(world)


def test_a_file_that_does_not_fit_on_the_disk_leaves_the_old_one(tmp_path):
    (file := tmp_path / "out" / "plan").parent.mkdir()
    file.write_text(old := '{"hotplate_plan": 1}')

    def write():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        limits.setrlimit(limits.RLIMIT_FSIZE, (10, 10))
        with pytest.raises(HotplateError, match=r"cannot write to .*plan: File too large"):
            saved_plan.FILE.write(file, {}, {}, lambda: False, 1)

    assert in_children([write]) == [0]
    assert [path.read_text() for path in file.parent.iterdir()] == [old]


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c(sandbox_world, presses):
    world = sandbox_world
    file, errors = small(world), world.folder / "errors"

    def interrupted_while_nova_is_asked():
        send = Adapter.send

        def sending(adapter, request, **options):
            if request.method == "POST" and request.url.endswith("/servers"):
                os.kill(os.getpid(), signal.SIGINT)
                eventually(lambda: "Stopping" in errors.read_text())
                if presses == 2:
                    send(adapter, request, **options)
                    os.kill(os.getpid(), signal.SIGINT)
                    time.sleep(600)
            return send(adapter, request, **options)

        Adapter.send = sending
        os.dup2(os.open(errors, os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
        sys.argv[1:], sys.stderr = ["apply", "s", "-t", str(file), "--yes"], os.fdopen(2, "w")
        main()

    assert in_children([interrupted_while_nova_is_asked]) == [1]
    [server] = world.api.list("compute", "servers")
    assert not any("attachments" in path for _, _, path, _ in writes(world))
    if presses == 1:
        assert "run `hotplate apply` again to carry on" in errors.read_text()
        world.sandbox.hide_from_lists()  # so it is known from its record, and not from its marker
        assert ids(world.stack())["worker"] == server["id"]
        world.sandbox.clear_faults()
    else:
        assert "Stopped at once" in errors.read_text()
    world.stack().apply(file)
    assert names(world) == SMALL and server["id"] in census(world)
