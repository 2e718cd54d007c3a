"""The lease, where Swift lets overlapping PUTs all succeed, listings lag and holders vanish."""

import asyncio
import json
import os
import random

import pytest

from hotplate import OperationError, Refused
from hotplate.cloud import Endpoint
from hotplate.store import lease, log, swift_lease
from hotplate.store.swift_objects import SwiftFolder
from tests.store.places import Container, batch, tokens
from tests.support.api import eventually
from tests.support.world import resource


class Cluster:
    """Objects as a real cluster treats them: of overlapping PUTs, the one that began last wins."""

    def __init__(self, chance, lagging, objects=None, prefix=""):
        self.chance, self.lagging, self.prefix = chance, lagging, prefix
        self.objects = {"clock": 0} if objects is None else objects

    def __truediv__(self, part):
        return Cluster(self.chance, self.lagging, self.objects, f"{part}/")

    async def _dawdle(self):
        for _ in range(self.chance.choice([0, 0, 1, 2, 5, 20])):
            await asyncio.sleep(0)

    async def put(self, name, data, headers=None):
        await self._dawdle()
        began = self.objects["clock"] = self.objects["clock"] + 1
        await self._dawdle()
        if began > self.objects.get(self.prefix + name, (0,))[0]:
            self.objects[self.prefix + name] = began, data

    async def delete(self, name):
        await self.put(name, None)

    async def get(self, name):
        await self._dawdle()
        data = self.objects.get(self.prefix + name, (0, None))[1]
        await self._dawdle()
        return data

    async def names(self):
        await self._dawdle()
        live = [name for name, entry in self.objects.items() if name.startswith(self.prefix) and entry[1]]
        return [] if self.lagging else [name.removeprefix(self.prefix) for name in live]


@pytest.mark.parametrize("lagging", [False, True], ids=["fresh listings", "empty listings"])
async def test_no_interleaving_has_two_winners(lagging, monkeypatch):
    monkeypatch.setattr(swift_lease, "PAUSE", 0)
    winners = []
    for seed in range(300):
        cluster = Cluster(random.Random(seed), lagging)
        leases = [swift_lease.SwiftLease(cluster, str(number)) for number in range(2 + seed % 3)]
        winners.append((await asyncio.gather(*(each.take() for each in leases))).count(None))
    assert set(winners) == ({0, 1} if lagging else {1})


async def test_a_crowd_that_keeps_trying_does_not_keep_everyone_out(monkeypatch):
    monkeypatch.setattr(swift_lease, "PAUSE", 0)
    cluster, outcomes = Cluster(random.Random(0), lagging=False), []

    async def keep_trying():
        while None not in outcomes and len(outcomes) < 1000:
            outcomes.append(await swift_lease.SwiftLease(cluster, "ann").take())

    await asyncio.gather(*(keep_trying() for _ in range(20)))
    assert None in outcomes[:200] and outcomes.count(None) == 1


async def test_a_crowd_that_starts_at_once_has_one_winner(container):
    async def contend(number):
        async with container.open() as store:
            await store.load(container.key)
            ready.append(number)
            while len(ready) % crowd:
                await asyncio.sleep(0.001)
            try:
                outcomes.append(writer := await store.lock(container.key, str(number), 0))
            except Refused:
                return outcomes.append(None)
            while len(outcomes) % crowd:
                await asyncio.sleep(0.01)
            return await writer.release()

    crowd, rounds, ready, outcomes = 6, 5 if container.world.real else 1, [], []
    for done in range(rounds):
        await asyncio.gather(*map(contend, range(crowd)))
        assert len(list(filter(None, outcomes))) == done + 1
    assert container.names() == []


@pytest.mark.real
async def test_swift_ends_the_lease_of_a_machine_that_vanished(lab_world, monkeypatch):
    container = Container(lab_world)
    monkeypatch.setattr(lease, "_machine", lambda: "")
    async with container.open() as store, container.open() as other:
        with monkeypatch.context() as short:
            short.setattr(lease, "SECONDS", 12)
            writer = await store.lock(container.key, "ann", 0)
            await writer.commit(batch("a"))
            with pytest.raises(Refused, match="locked by ann"):  # it is renewed
                await other.lock(container.key, "bob", 13)
            await writer._hold.stop_beating()
            writer._hold._lease.seconds = 3600  # its own clock stands still, so only Swift can tell it
        successor = await other.lock(container.key, "bob", 120)
        with pytest.raises(OperationError, match="now held by bob"):
            await writer.commit(batch("stale"))
        await successor.commit(batch("b"))
        await successor.release()
        assert await tokens(other, container.key) == ["a", "b"]
    container.close()


async def test_a_holder_notices_between_commits_that_its_lease_is_gone(sandbox_world, monkeypatch):
    container, lost = Container(sandbox_world), asyncio.Queue()
    monkeypatch.setattr(lease, "RENEWALS", 6000)
    async with container.open() as store:
        writer = await store.lock(container.key, "ann", 0)
        writer.on_lost(lost.put_nowait)
        container.break_lock()
        assert "expired or was removed" in str(await lost.get())
        await writer.release()


async def test_a_holder_that_slept_past_its_lease_writes_nothing(sandbox_world):
    container = Container(sandbox_world)
    async with container.open() as store:
        writer = await store.lock(container.key, "ann", 0)
        writer._hold._lease._renewed._wall -= lease.SECONDS
        with pytest.raises(OperationError, match="could not be renewed in time"):
            await writer.commit(batch("a"))
        await writer.release()
    assert container.names("/log/") == []


async def test_a_long_log_is_folded_and_a_lagging_listing_hides_no_commit(sandbox_world, monkeypatch):
    container, names = Container(sandbox_world), SwiftFolder.names
    monkeypatch.setattr(log, "LONGEST_LOG", 4)
    sandbox_world.sandbox.fail("PUT", "/log/0*3$", drop_reply=True)
    async with container.open() as store, container.open() as reader:
        writer = await store.lock(container.key, "ann", 0)
        for token in "abcdefg":
            await writer.commit(batch(token))
        assert [int(name[-2:]) for name in container.names("/log/")] == [5, 6, 7]

        async def lagging(folder):
            return (await names(folder))[:1]

        monkeypatch.setattr(SwiftFolder, "names", lagging)
        assert await tokens(reader, container.key) == list("abcdefg")
        await writer.release()
    assert len(container.names()) == 1


async def test_a_writer_that_wakes_in_the_middle_of_a_commit_overwrites_nothing(container, monkeypatch):
    request, asleep, wake = Endpoint.request, asyncio.Event(), asyncio.Event()

    async def frozen_once(self, method, path, *segments, **options):
        if method == "PUT" and segments[-2:] == ("log", "0000000002") and not asleep.is_set():
            asleep.set()
            await wake.wait()
        if not container.world.real:  # as Ceph does
            (options.get("headers") or {}).pop("If-None-Match", None)
        return await request(self, method, path, *segments, **options)

    monkeypatch.setattr(Endpoint, "request", frozen_once)
    async with container.open() as store, container.open() as other, container.open() as reader:
        writer = await store.lock(container.key, "ann", 0)
        await writer.commit(batch("a"))
        stale = asyncio.create_task(writer.commit(batch("stale")))
        await asleep.wait()
        container.break_lock()
        successor = await other.lock(container.key, "bob", 30)
        await successor.commit(batch("b"))
        wake.set()
        with pytest.raises(OperationError, match="was lost"):
            await stale
        assert await tokens(reader, container.key) == ["a", "b"]
        await writer.release()
        await successor.release()
    assert len(container.names()) == 1


@pytest.mark.real
@pytest.mark.parametrize("container", ["swift", "ceph"], indirect=True)
async def test_an_expired_lease_is_neither_seen_nor_revived(container):
    async with container.open() as store:
        writer = await store.lock(container.key, "ann", 0)
        await writer._hold.stop_beating()
        held = writer._hold._lease
        await held.renew()
        await held._folder.expire_in("lease", 2)
        [name] = container.names("/lease")
        eventually(lambda: container.world.api.request("GET", "swift", f"state/{name}").status_code == 404)
        with pytest.raises(lease.LeaseLost, match="expired"):
            await held.renew()
        await writer.release()


def test_a_public_container_is_refused(container):
    world = container.world
    world.api.put("swift", "state", headers={"X-Container-Read": ".r:*,.rlistings"})
    ran = world.cli("apply", "s", "-t", world.template({}), "--yes", "--state", container.url)
    assert (ran.code, "container 'state' is public" in ran.err) == (1, True)
    assert "container 'state' is public" in world.cli("doctor", "--state", container.url).err
    assert container.names() == []


def test_a_first_read_that_loses_the_race_for_its_account_is_repeated(sandbox_world):
    world = sandbox_world
    world.sandbox.fail("GET", "/state$", status=409, body='{"Code": "BucketAlreadyExists"}')
    assert world.cli("list", "--state", "swift://state").code == 0
    reads = [each for each in world.sandbox.requests() if each[1] == "GET" and each[2].endswith("/state")]
    assert len(reads) == 2


@pytest.mark.real
def test_two_runners_with_empty_homes_take_turns(lab_world):
    world, container = lab_world, Container(lab_world)
    colleague, _ = world.add_user("colleague")

    def run(cloud, *arguments):
        home = world.folder / os.urandom(4).hex()
        home.mkdir()
        environment = {"HOME": str(home), "OS_CLIENT_CONFIG_FILE": str(world.folder / "clouds.yaml")}
        environment |= {"OS_CLOUD": cloud, "HOTPLATE_STATE": container.url, "HOTPLATE_STATE_KEY": "ours"}
        process = world.spawn(*arguments, "--json", env=environment)
        out, err = process.communicate()
        assert process.returncode == 0, err
        assert not list(home.rglob("state.db"))
        return json.loads(out)

    def apply(cloud, name):
        template = world.template({"net": resource("Neutron::Net", name=name)})
        return [change["action"] for change in run(cloud, "apply", "s", "-t", template, "--yes")["changes"]]

    assert apply(world.cloud, "first") == ["create"]
    assert apply(colleague, "second") == ["update"]
    assert apply(world.cloud, "second") == []
    assert world.leftovers() == [("networks", "second")]
    users = [entry["user"].rpartition("-")[2] for entry in run(colleague, "history", "s")["runs"]]
    assert users == ["member", "colleague", "member"]
    run(colleague, "destroy", "s", "--yes")
    assert world.leftovers() == container.names() == []
    container.close()
