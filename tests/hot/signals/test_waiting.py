import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import hotplate
from tests.hot.signals.helpers import (
    HANDLE,
    condition,
    holder,
    listen_for_real,
    run_with_console,
    signal,
    write_console,
)
from tests.services.nova.helpers import server, servers, user_data_of, writes
from tests.support.api import eventually
from tests.support.world import actions, attr, ids, ref, resource

DATA = {"data": {"value": attr("wait", "data")}}
WAYS = {
    "console": (HANDLE, "WaitCondition"),
    "swift": (resource("Heat::SwiftSignalHandle"), "SwiftSignal"),
}


def containers(world):
    return [entry["name"] for entry in world.api.get("swift", "", format="json") or ()]


@pytest.mark.exhaustive_on_the_lab
@pytest.mark.parametrize("way", WAYS)
def test_one_handle_serves_a_group(world, way):
    listen_for_real(world)
    stack, (handle, kind) = world.stack(), WAYS[way]

    def template(count):
        group = resource("Heat::ResourceGroup", count=2, resource_def=holder())
        after = {**resource("Nova::ServerGroup"), "depends_on": "wait"}
        resources = {"handle": handle, "web": group, "wait": condition(kind, count=count), "after": after}
        return world.template(resources, outputs=DATA)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(stack.apply, template(2))
        eventually(lambda: running.done() or [body["status"] for body in servers(world)] == ["ACTIVE"] * 2)
        first, second = (body["id"] for body in servers(world))
        signal(world, first, '{"id": "a", "data": "old"}')
        signal(world, first, '{"id": "a", "data": "é", "reason": "again"}')
        assert not running.done() and world.api.list("compute", "os-server-groups") == []
        signal(world, second, '{"status": "SUCCESS", "id": "b"}')
        running.result()
    assert json.loads(stack.output("data")) == {"a": "é", "b": None}
    assert stack.plan(template(2)).empty
    assert bool(containers(world)) == (way == "swift")

    signal(world, second, '{"data": [3]}')
    assert actions(stack.apply(template(3))) == {"wait": "update"}
    assert json.loads(stack.output("data")) == {"a": "é", "b": None, "3": [3]}
    stack.destroy()
    assert world.leftovers() == [] and containers(world) == []


@pytest.mark.parametrize("way", WAYS)
def test_time_outs_failures_and_stale_signals(world, way):
    listen_for_real(world)
    stack, (handle, kind) = world.stack(), WAYS[way]

    def apply(note, timeout=1):
        resources = {"handle": handle, "s": holder(note), "wait": condition(kind, timeout=timeout)}
        return stack.apply(world.template(resources, outputs=DATA), allow_data_loss=True)

    stack.apply(world.template({"handle": handle, "s": holder("one")}))
    old = ids(stack)["s"]
    signal(world, old, '{"status": "FAILURE", "reason": "no disk"}')
    for _ in range(2):  # applying again does not make a failure go away
        with pytest.raises(hotplate.Incomplete, match="signalled FAILURE: no disk"):
            apply("one", timeout=120)

    # The failure was the old server's, which is still there when the wait begins.
    with pytest.raises(hotplate.Incomplete, match="0 of 1 signals came within 1 s"):
        apply("two")
    new = ids(stack)["s"]
    assert new != old
    signal(world, new, '{"data": "mended"}')
    apply("two")
    assert json.loads(stack.output("data")) == {"1": "mended"}


@pytest.mark.exhaustive_on_the_lab
def test_a_time_out_shows_the_consoles_end(world):
    listen_for_real(world)
    stack, resources = world.stack(), {"handle": HANDLE, "s": holder()}
    stack.apply(world.template(resources))
    own = ids(stack)["s"]
    signal(world, own, "{status: SUCCESS}")
    write_console(world, own, "".join(f"line {n}\n" for n in range(50)) + "apt: no route to host\n")
    with pytest.raises(hotplate.Incomplete) as caught:
        stack.apply(world.template({**resources, "wait": condition(timeout=1)}))
    message = str(caught.value)
    assert "apt: no route to host" in message and "line 10" not in message
    assert "a signal from s was ignored, because it is not JSON" in message


def test_an_endpoint_goes_through_swift(world):
    listen_for_real(world)
    stack = world.stack()
    outputs = {name: {"value": attr("handle", name)} for name in ("endpoint", "token", "signal")}
    stack.apply(world.template({"handle": HANDLE}))
    assert containers(world) == []
    result = stack.apply(world.template({"handle": HANDLE}, outputs=outputs))
    assert "temp_url_sig" not in str(result.to_json()) and any("PUT" in notice for notice in result.notices)
    found = stack.outputs()
    assert json.loads(found["signal"]) == {"alarm_url": found["endpoint"]}

    http, headers = world.api.http, {"X-Auth-Token": found["token"]}
    assert http.get(found["endpoint"]).status_code == 401
    assert http.put(found["endpoint"], data='{"data": 7}', headers=headers).status_code == 201
    stack.apply(world.template({"handle": HANDLE, "wait": condition()}, outputs={**outputs, **DATA}))
    assert stack.output("data") == '{"1": 7}'
    stack.destroy()
    assert containers(world) == []


def test_a_mended_server_may_signal_again_and_a_rebuilt_one_must(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    listen_for_real(world)

    def apply(note, **wait):
        own = holder(note)
        own["properties"]["user_data_update_policy"] = "REBUILD"
        resources = {"handle": HANDLE, "s": own, **({"wait": condition(**wait)} if wait else {})}
        stack.apply(world.template(resources, outputs=DATA if wait else {}), allow_data_loss=True)

    apply("one")
    own = ids(stack)["s"]
    signal(world, own, '{"status": "FAILURE"}')
    signal(world, own, "")  # a script that carries on after its trap
    with pytest.raises(hotplate.Incomplete, match="s signalled FAILURE"):
        apply("one", count=1)
    signal(world, own, "")
    apply("one", count=1)

    apply("two")
    signal(world, own, '{"data": "since the rebuild"}')
    apply("two", count=1)
    assert stack.output("data") == '{"1": "since the rebuild"}'


def test_signals_are_kept_once_they_have_left_the_console(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    listen_for_real(world)
    resources = {"handle": HANDLE, "s": holder()}
    stack.apply(world.template(resources))
    signal(world, ids(stack)["s"], '{"data": 1}')
    stack.apply(world.template({**resources, "wait": condition()}))
    world.sandbox.fail("POST", "/action$", status=200, body={"output": ""}, times=-1)
    stack.apply(world.template({**resources, "other": condition(timeout=1)}))
    assert "other" in ids(stack)


def test_a_server_that_fails_does_not_leave_it_waiting(sandbox_world):
    world = sandbox_world
    listen_for_real(world)
    world.sandbox.fail_server()
    with pytest.raises(hotplate.Incomplete, match="No valid host") as caught:
        world.stack().apply(world.template({"wait": condition(), "handle": HANDLE, "s": holder()}))
    assert [problem.address for problem in caught.value.problems] == ["s"]


def test_the_sandbox_signals_by_itself_and_says_so(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    later = {**holder("later"), "depends_on": "wait"}
    template = world.template(
        {"handle": HANDLE, "s": holder(), "wait": condition(count=3), "later": later}, outputs=DATA
    )
    assert any("sends the signals" in notice for notice in stack.plan(template).notices)
    stack.apply(template)
    assert json.loads(stack.output("data")) == {"1": None, "2": None, "3": None}
    assert stack.plan(template).empty


def test_a_cloud_that_hides_consoles_is_refused_early(sandbox_world):
    world = sandbox_world
    world.sandbox.configure(console=False, signals=False)
    resources = {"handle": HANDLE, "s": holder(), "wait": condition()}
    with pytest.raises(hotplate.Incomplete, match="SwiftSignalHandle"):  # no server yet that could tell
        world.stack("first").apply(world.template(resources))
    world.sandbox.clear_requests()
    with pytest.raises(hotplate.Refused, match="SwiftSignalHandle"):
        world.stack("second").apply(world.template(resources))
    assert [path for _, _, path, _ in writes(world) if not path.endswith("/action")] == []


def test_no_signal_waits_for_nothing_and_a_handle_must_be_one(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    listen_for_real(world)
    silent = resource("Heat::WaitConditionHandle", signal_transport="NO_SIGNAL")
    stack.apply(world.template({"handle": silent, "wait": condition(), "s": server()}, outputs=DATA))
    assert stack.output("data") == "{}"
    with pytest.raises(hotplate.InputError, match="is not a handle of this stack"):
        stack.plan(world.template({"s": server(), "wait": condition(handle=ref("s"))}))


def test_a_server_that_takes_back_its_success_is_heard(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    listen_for_real(world)
    resources = {"handle": HANDLE, "a": holder(), "b": holder()}
    stack.apply(world.template(resources))
    own = ids(stack)
    signal(world, own["a"], "")
    lines = [
        run_with_console(world.folder, user_data_of(world, own["a"]).decode(), "-d", body)
        for body in ('{"status": "FAILURE"}', "")
    ]

    def after_the_first_round(event):
        if event.message == "1 of 2 signals":
            write_console(world, own["a"], lines[0])
            write_console(world, own["b"], lines[1])

    with pytest.raises(hotplate.Incomplete, match="a signalled FAILURE"):
        world.stack(on_event=after_the_first_round).apply(
            world.template({**resources, "wait": condition(count=2)})
        )


def test_a_server_without_a_console_is_reported_and_a_broken_host_is_not_ours(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    listen_for_real(world)
    world.stack("stranger").apply(world.template({"s": server()}))
    template = world.template({"handle": HANDLE, "s": holder(), "wait": condition()})
    world.sandbox.clear_requests()
    world.sandbox.fail("POST", "/action$", status=500, times=1)
    assert stack.plan(template).notices == ()
    assert len([path for _, _, path, _ in writes(world) if path.endswith("/action")]) == 1

    absent = {"itemNotFound": {"code": 404, "message": "Guest does not have a console available."}}
    world.sandbox.fail("POST", "/action$", status=404, body=absent, times=-1)
    assert any("Nova has no console for it" in notice for notice in stack.plan(template).notices)
    with pytest.raises(hotplate.Incomplete, match=r"its signal cannot be heard.*SwiftSignalHandle"):
        stack.apply(template)
