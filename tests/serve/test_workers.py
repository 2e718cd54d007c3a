"""Servers that are stopped or killed in the middle of their work."""

import signal

import pytest
import requests

from tests.store.postgres import sql
from tests.support.served import template, trial, until
from tests.support.world import resource


def chain(name, slow="create"):
    """Groups have no unique name, so one that was made twice would show."""
    first = {"one": resource("Neutron::SecurityGroup", name=f"{name}-one")}
    wait = {"wait": trial(action_wait_secs={slow: 2}) | {"depends_on": "one"}}
    return template(
        first
        | wait
        | {"two": resource("Neutron::SecurityGroup", name=f"{name}-two") | {"depends_on": "wait"}}
    )


def groups(world):
    listed = world.api.list("network", "security-groups", project_id=world.project_id)
    return sorted(each["name"] for each in listed if each["name"] != "default")


def all_of(names):
    return sorted(f"{name}-{end}" for name in names for end in ("one", "two"))


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_one_process_carries_on_when_it_starts_again(sandbox_world, serve, how):
    server = serve(sandbox_world, "--workers", "2")
    heat = server.client()
    stacks = [heat.begin(name, chain(name)) for name in "abc"]
    until(lambda: groups(sandbox_world))
    server.stop(how)
    assert groups(sandbox_world) != all_of("abc")
    server.start()
    for stack in stacks:
        heat.wait(stack, "CREATE_COMPLETE")
        assert set(heat.resources(stack).values()) == {"CREATE_COMPLETE"}
    assert groups(sandbox_world) == all_of("abc")
    figures = requests.get(f"{server.url}/metrics").text
    assert (
        'hotplate_operations_total{action="CREATE",state="COMPLETE"}' in figures
        and "hotplate_stacks_busy 0" in figures
    )
    assert sandbox_world.project_id not in figures


@pytest.mark.real
def test_with_postgresql_another_server_finishes_the_work_of_a_dead_one(
    lab_world, serve, postgres, monkeypatch
):
    monkeypatch.setenv("HOTPLATE_STATE", database := postgres.new_database())
    with lab_world.spawn("serve", "--listen", "127.0.0.1:0") as keyless:
        assert "HOTPLATE_STATE_KEY" in keyless.communicate(timeout=120)[1]
    monkeypatch.setenv("HOTPLATE_STATE_KEY", "the key of all the servers")
    first = serve(lab_world)
    stacks = [first.client().begin(name, chain(name)) for name in "abc"]
    until(lambda: groups(lab_world))
    first.stop(signal.SIGKILL)
    assert groups(lab_world) != all_of("abc")
    second = serve(lab_world)
    heat = second.client()
    for stack in stacks:
        heat.wait(stack, "CREATE_COMPLETE")
    assert groups(lab_world) == all_of("abc") and lab_world.stack("a").plan().empty

    # An operation whose job has gone gets another.
    second.stop()
    first.start()
    first.client().call("PUT", stacks[0], {"template": chain("d", "update")})
    first.stop(signal.SIGKILL)
    sql(database, "DELETE FROM procrastinate_jobs")
    second.start()
    heat.wait(stacks[0], "UPDATE_COMPLETE")

    others = "pid <> pg_backend_pid() AND datname = current_database()"
    sql(database, f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
    until(lambda: requests.get(f"{second.url}/healthz").ok)
    for stack in stacks:
        heat.call("DELETE", stack)
    until(lambda: not heat.names())
    assert groups(lab_world) == []
