import asyncio
import socket

import pytest

from hotplate import OperationError, Refused
from hotplate.store import postgresql
from tests.store.places import Database, batch, tokens
from tests.store.postgres import PASSWORD, sql


@pytest.mark.parametrize(
    "state",
    [
        "postgresql://ann:canary/x@127.0.0.1:{port}/db",
        "postgresql://ann:canary?x@127.0.0.1:{port}/db",
        "postgresql://ann:1/canary@127.0.0.1:{port}/db",
        "postgresql://ann:x@canary@127.0.0.1:{port}/db",
        "postgresql://ann:canary%zz@127.0.0.1:{port}/db",
        "postgresql://ann:canary word@127.0.0.1:{port}/db",
        "postgresql://ann:canary127.0.0.1:{port}/db",
        "postgresql://ann:canary@127.0.0.1:{port}/db?nonsense=1",
        "postgresql://127.0.0.1:{port}/db?password=canary",
        "postgresql://127.0.0.1:{port}/db?password=canary%",
        "postgres:/ann:canary@127.0.0.1:{port}/db",
        "postgresql+psycopg://ann:canary@127.0.0.1:{port}/db",
        "host=127.0.0.1 port={port} password=canary",
        "swift://ann:canary@container",
    ],
)
def test_a_password_never_shows_however_the_url_is_mistyped(sandbox_world, state, monkeypatch):
    monkeypatch.chdir(sandbox_world.folder)
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))  # ours, and not listening
        ran = sandbox_world.cli(
            "list", "--state", state.format(port=nobody.getsockname()[1]), "--debug", "--json"
        )
    assert ran.code in (1, 2)
    assert "canary" not in ran.out + ran.err
    assert "unexpected" not in ran.err


def test_a_wrong_password_or_database_is_explained(database, postgres):
    for url, cause in (
        (postgres.url("postgres", "canary"), "password auth"),
        (postgres.url("no"), "not exist"),
    ):
        ran = database.world.cli("list", "--state", url)
        assert ran.code == 1
        assert f"127.0.0.1:{postgres.port}" in ran.err and cause in ran.err
        assert "canary" not in ran.err and PASSWORD[:4] not in ran.err


def test_reading_creates_nothing(database):
    assert database.world.cli("list", "--state", database.url).code == 0
    assert sql(database.url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []


async def test_the_server_frees_the_lock_of_a_frozen_holder(database, monkeypatch):
    async with database.open() as store, database.open() as other:
        with monkeypatch.context() as short:
            short.setattr(postgresql, "SILENCE_SECONDS", 4)
            writer = await store.lock(database.key, "ann", 0)
        with pytest.raises(OperationError, match="locked by ann"):  # its heartbeat keeps it
            await other.lock(database.key, "bob", 5)
        await writer._hold.stop_beating()
        successor = await other.lock(database.key, "bob", 120)
        with pytest.raises(OperationError, match="was lost"):
            await writer.commit(batch("stale"))
        await successor.release()
        assert await tokens(other, database.key) is None


async def test_a_server_that_does_not_answer_is_given_up(database, monkeypatch):
    async with database.open() as store, database.open() as other:
        writer = await store.lock(database.key, "ann", 0)
        async with other.backend.talking() as connection, connection.transaction():
            await connection.execute("LOCK TABLE hotplate_records")
            monkeypatch.setattr(postgresql, "ANSWER_SECONDS", 0.2)
            with pytest.raises(OperationError, match="was lost"):
                await asyncio.wait_for(writer.commit(batch("a")), 60)
            monkeypatch.setattr(postgresql, "ANSWER_SECONDS", 120)
        await writer.release()
        assert await tokens(other, database.key) is None


async def test_a_pooler_that_shares_sessions_never_lets_two_write(database, postgres):
    with postgres.pooled(database.url) as url:
        pooled = Database(database.world, url)
        async with pooled.open() as store, pooled.open() as other:
            writer = await store.lock(pooled.key, "ann", 0)
            with pytest.raises(Refused, match=r"locked by ann.*session mode"):
                await other.lock(pooled.key, "bob", 0)
            await writer.commit(batch("first"))
            sql(url, "SELECT pg_advisory_unlock_all()")  # as when the pooler resets the session
            successor = await other.lock(pooled.key, "bob", 0)
            with pytest.raises(OperationError, match="was lost"):
                await writer.commit(batch("stale"))
            await writer.release()
            await successor.commit(batch("second"))
            await successor.release()
            assert await tokens(other, pooled.key) == ["first", "second"]
