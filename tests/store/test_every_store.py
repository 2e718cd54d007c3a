"""One suite for SQLite, PostgreSQL, Swift and S3."""

import asyncio
import os
import re
import signal
from dataclasses import replace

import pytest

from hotplate import Event, OperationError, Refused
from hotplate.store import log, sql
from tests.safety.killing import in_children
from tests.store.places import batch, tokens
from tests.support.world import ids, resource

AWKWARD = "scope:a/b'; --\0\udc80 é?%"


async def test_what_is_committed_is_what_others_read(place, monkeypatch):
    for module in (sql, log):
        monkeypatch.setattr(module, "EVENTS_KEPT", 3)
    events = [Event("a", "create", "done", str(number)) for number in range(5)]
    key = place.key
    async with place.open() as store, place.open() as reader:
        assert await reader.load(key) is None
        assert await reader.events(key) == await reader.stacks(key.project, key.region) == []
        writer = await store.lock(key, "ann", 0)
        await writer.commit(batch("a", "b", events=events[:2]))
        assert await tokens(reader, key) == ["a", "b"]
        await writer.commit(batch("b", AWKWARD, drop=["a"], events=events[2:], text=AWKWARD))
        await writer.release()
        stored = await reader.load(key)
        assert {record.token: record.inputs for record in stored.records} == dict.fromkeys(
            ("b", AWKWARD), stored.stack.source
        )
        assert stored.stack.source == {"text": AWKWARD}
        assert await reader.events(key) == events[2:]


async def test_stacks_are_kept_apart_and_erased_alone(place):
    first = place.key
    keys = [
        first,
        replace(first, name="s2"),
        replace(first, region="Region/Two"),
        replace(first, project="p"),
    ]
    async with place.open() as store:
        writers = [await store.lock(key, "ann", 0) for key in keys]
        for number, (key, writer) in enumerate(zip(keys, writers, strict=True)):
            await writer.commit(batch(str(number), name=key.name, events=[Event("", "apply", "done")]))
        assert [stack.name for stack in await store.stacks(first.project, first.region)] == ["s", "s2"]
        await writers[0].erase()
        for writer in writers:
            await writer.release()
        assert [await tokens(store, key) for key in keys] == [None, ["1"], ["2"], ["3"]]
        assert [len(await store.events(key)) for key in keys] == [0, 1, 1, 1]


async def test_a_second_writer_is_told_who_and_since_when_or_waits(place):
    async with place.open() as store, place.open() as other:
        writer = await store.lock(place.key, "ann@laptop", 0)
        with pytest.raises(Refused, match=r"locked by ann@laptop since 20\d\d-\d\d-\d\d \d\d:\d\d:\d\d UTC"):
            await other.lock(place.key, "bob", 0)
        with pytest.raises(Refused, match="still was after"):
            await other.lock(place.key, "bob", 0.01)
        waiting = asyncio.create_task(other.lock(place.key, "bob", 600))
        await writer.commit(batch("a"))
        assert not waiting.done()
        await writer.release()
        second = await waiting
        assert await tokens(other, place.key) == ["a"]
        await second.release()


def test_a_dead_holders_lock_frees_itself(place):
    async def commit(token, then):
        async with place.open() as store:
            writer = await store.lock(place.key, "ann", 30)
            await writer.commit(batch(token))
            then()
            await writer.release()
            return await tokens(store, place.key)

    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    assert in_children([lambda: asyncio.run(commit("a", die))]) == [-signal.SIGKILL]
    assert asyncio.run(commit("b", lambda: None)) == ["a", "b"]


async def test_a_writer_that_has_lost_its_lock_cannot_write(place):
    async with place.open() as store, place.open() as other:
        writer = await store.lock(place.key, "ann", 0)
        await writer.commit(batch("a"))
        place.break_lock()
        successor = await other.lock(place.key, "bob", 30)
        await successor.commit(batch("b"))
        with pytest.raises(OperationError, match="the lock on stack 's' was lost"):
            await writer.commit(batch("stale", drop=["a"]))
        await writer.release()
        await successor.commit(batch("c"))
        await successor.release()
    async with place.open() as reader:
        assert await tokens(reader, place.key) == ["a", "b", "c"]


def test_an_apply_that_loses_its_lock_stops(place):
    world = place.world
    chain = {"a": resource("Neutron::Net"), "b": {**resource("Neutron::Net"), "depends_on": "a"}}

    def sabotage(event):
        if (event.address, event.status) == ("a", "done"):
            place.break_lock()

    with pytest.raises(OperationError, match=r"(?s)lock on stack 's' was lost.*again to carry on"):
        world.stack(state=place.url, on_event=sabotage).apply(world.template(chain))
    assert len(world.leftovers()) == 1
    stack = world.stack(state=place.url)
    stack.apply(world.template(chain))
    assert len(world.leftovers()) == 2
    stack.destroy()


@pytest.mark.parametrize(("spoil", "message"), [("damage", "is damaged"), ("make_newer", "newer format 3")])
def test_damaged_or_newer_state_is_refused_and_left_untouched(place, spoil, message):
    world = place.world
    template = world.template({"value": resource("Heat::Value", value=1)})
    assert world.cli("apply", "s", "-t", template, "--yes", "--state", place.url).code == 0
    getattr(place, spoil)()
    before = place.contents()
    for command in (
        ["apply", "s", "-t", template, "--yes", "--recover"],
        ["destroy", "s", "--yes"],
        ["show", "s"],
    ):
        ran = world.cli(*command, "--state", place.url)
        assert (ran.code, message in ran.err, "left untouched" in ran.err) == (1, True, True), ran.err
    assert place.contents() == before


def test_a_key_hides_every_secret_and_can_be_changed(place, monkeypatch):
    world, stack = place.world, place.world.stack(state=place.url)
    template = world.template(
        {"made": resource("Heat::RandomString"), "given": resource("Heat::Value", value={"get_param": "p"})},
        parameters={"p": {"type": "string", "hidden": True}},
        outputs={"made": {"value": {"get_attr": ["made", "value"]}}},
    )
    with monkeypatch.context() as earlier:  # as in a state that was written before Swift needed a key
        earlier.setattr("hotplate.store.log.ObjectStore.is_private", True)
        stack.apply(template, parameters={"p": "canary"})
    secrets = [b"canary", stack.output("made").encode()]

    def readable():
        return [secret for secret in secrets if secret in place.contents()]

    assert readable() == secrets
    monkeypatch.setenv("HOTPLATE_STATE_KEY", "first\n")
    stack.apply()
    assert readable() == []
    for key, message in (("second", "is the wrong key"), (None, "is not set")):
        monkeypatch.setenv("HOTPLATE_STATE_KEY", key) if key else monkeypatch.delenv("HOTPLATE_STATE_KEY")
        with pytest.raises(Refused, match=f"stack 's' is encrypted, and HOTPLATE_STATE_KEY {message}"):
            stack.destroy()
    assert [entry["name"] for entry in world.cli("list", "--state", place.url, "--json").json["stacks"]] == [
        "s"
    ]
    monkeypatch.setenv("HOTPLATE_STATE_KEY", "second")
    monkeypatch.setenv("HOTPLATE_STATE_OLD_KEY", "first")
    stack.apply()
    monkeypatch.delenv("HOTPLATE_STATE_OLD_KEY")
    assert stack.output("made").encode() == secrets[1]
    assert stack.events()[0].status == "started"
    assert readable() == []
    stack.destroy()


def test_export_and_import_move_a_stack_there_and_back(place, monkeypatch):
    monkeypatch.setenv("HOTPLATE_STATE_KEY", "key")
    world, file = place.world, place.world.folder / "s.json"
    template = world.template({"net": resource("Neutron::Net"), "secret": resource("Heat::RandomString")})
    here, there = world.stack(), world.stack(state=place.url)
    here.apply(template)
    before = ids(here), here.events()
    for source, target, stack in ((world.state, place.url, there), (place.url, world.state, here)):
        assert world.cli("state", "export", "s", file, "--state", source, "--remove").code == 0
        assert file.stat().st_mode & 0o777 == 0o600
        assert world.cli("list", "--state", source, "--json").json == {"stacks": []}
        assert world.cli("state", "import", "s", file, "--state", target, "--json").json["records"] == 2
        assert (ids(stack), stack.events()) == before
        assert stack.plan().empty
    assert "already has a stack 's'" in world.cli("state", "import", "s", file).err
    assert world.cli("state", "import", "s", file, "--overwrite").code == 0
    assert re.search("state of stack 's' of project", world.cli("state", "import", "other", file).err)


def test_twenty_racing_processes_make_one_stack(place):
    world = place.world
    template = world.template({"net": resource("Neutron::Net"), "group": resource("Neutron::SecurityGroup")})
    stack = world.stack(state=place.url, lock_timeout=600)
    assert len(stack.plan(template).changes) == 2  # and it has logged in
    racers = 20 if world.real or not place.url.startswith("swift") else 6
    made = in_children([lambda: len(stack.apply(template).changes)] * racers)
    assert sorted(made) == [0] * (racers - 1) + [2]
    assert len(world.leftovers()) == 2
    runs = world.cli("history", "s", "--state", place.url, "--json").json["runs"]
    assert [(run["number"], run["status"]) for run in runs] == [(n + 1, "done") for n in range(racers)]
    stack.destroy()
    assert world.leftovers() == []
