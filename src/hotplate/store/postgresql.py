"""State in PostgreSQL. A stack's lock is an advisory lock of the one connection that also writes.

The connection is never made again, so whoever has lost the lock has no way left to write.
"""

import asyncio
import os
import re
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import astuple
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from hotplate.model.errors import InputError, OperationError, Refused
from hotplate.model.markers import digest, new_token
from hotplate.model.records import StackKey
from hotplate.model.scrub import MASK, SHORTEST
from . import sql
from .backend import Documents, Hold, check_format, damaged

if TYPE_CHECKING:
    from psycopg import AsyncConnection

ANSWER_SECONDS = 120.0
# The server ends a session that has been silent this long, which frees the lock of a lost machine.
SILENCE_SECONDS = 60.0
BEATS = 6  # in that time
ENCODE_HINT = "in a user name or a password, write @ as %40, / as %2F, ? as %3F and % as %25"
SCHEMA = (
    *sql.schema("bigint GENERATED ALWAYS AS IDENTITY"),
    "CREATE TABLE hotplate_locks (id bigint PRIMARY KEY, pid integer NOT NULL, holder text NOT NULL)",
    "CREATE TABLE hotplate_format (version integer NOT NULL)",
    "INSERT INTO hotplate_format VALUES (1)",
)
HOLDER_PID = (
    "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 1"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    " AND (classid::bigint << 32 | objid::bigint) = %s"
)
HOLDS = f"SELECT pg_backend_pid() IN ({HOLDER_PID})"
SETTINGS = "SELECT set_config(name, %s, false) FROM pg_settings WHERE name = ANY(%s)"
BEFORE_TOKEN = " #"  # a holder's name ends in a token that only that run knows
POOLER_HINT = "a pooler must be in session mode: connect to PostgreSQL itself, or set pool_mode = session"


def settings_of(address: str) -> dict[str, Any]:
    """libpq's own complaints quote the URL, and it takes parts of an unescaped password for a host."""
    try:
        from psycopg import Error, conninfo
    except ImportError:
        raise InputError(
            "state in PostgreSQL needs the psycopg package", hint="pip install 'hotplate[postgresql]'"
        ) from None
    authority, rest = re.split(r"(?=[/?])|\Z", address, maxsplit=1)
    credentials, _, hosts = authority.rpartition("@")
    user, _, password = credentials.partition(":")
    ports_are_numbers = all(
        re.fullmatch(r"(\[.*\]|[^:]*)(:\d*)?", host, re.DOTALL) for host in hosts.split(",")
    )
    if "@" not in rest and ports_are_numbers:
        with suppress(Error, ValueError):
            settings = conninfo.conninfo_to_dict(f"postgresql://{hosts}{rest}")
            given = {"user": unquote(user), "password": unquote(password)}
            return {**{name: value for name, value in given.items() if value}, **settings}
    raise InputError(
        "the state's URL is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE?SETTING=VALUE",
        hint=ENCODE_HINT,
    )


class PostgreSQL(sql.Database):
    lock_pause = 0.2

    def __init__(self, address: str) -> None:
        self._settings = settings_of(address)
        host, port, database = (self._settings.get(name, "") for name in ("host", "port", "dbname"))
        self.where = f"the state at postgresql://{host}{':' * bool(port)}{port}/{database}"
        self._connection: AsyncConnection[Any] | None = None
        self._has_schema = False
        self._turn = asyncio.Lock()

    async def try_lock(self, key: StackKey, holder: str) -> Hold | str:
        async with self.talking() as connection:
            if not await self._is_set_up(connection):
                async with connection.transaction():
                    await connection.execute("SELECT pg_advisory_xact_lock(%s)", [int(digest("schema"), 16)])
                    for statement in () if await self._is_set_up(connection) else SCHEMA:
                        await connection.execute(statement)
            # Each schema of a database is a store of its own.
            table = await _value(connection, "SELECT 'hotplate_stacks'::regclass::oid::text")
            number, owner = int(digest(table, *astuple(key)), 16), f"{holder}{BEFORE_TOKEN}{new_token()}"
            async with connection.transaction():  # so that even a pooler keeps to one session
                rival = await self._take(connection, number, owner)
        return _AdvisoryLock(key, self, number, owner) if rival is None else rival

    async def _take(self, connection: "AsyncConnection[Any]", number: int, owner: str) -> str | None:
        """Gives the holder, if there is one."""
        query = f"SELECT holder FROM hotplate_locks WHERE id = %s AND pid IN ({HOLDER_PID})"
        # A session can take its own lock again, and a pooler lends one session to many clients.
        if await _value(connection, HOLDS, number):
            holder = str(await _value(connection, query, number, number) or "another run")
            raise Refused(
                f"the stack is locked by {holder.partition(BEFORE_TOKEN)[0]}, which had this very session of PostgreSQL",
                hint=POOLER_HINT,
            )
        if not await _value(connection, "SELECT pg_try_advisory_lock(%s)", number):
            return str(await _value(connection, query, number, number) or "").partition(BEFORE_TOKEN)[0]
        limits = ["idle_session_timeout", "idle_in_transaction_session_timeout"]
        await connection.execute(SETTINGS, [f"{SILENCE_SECONDS * 1000:.0f}", limits])
        # For servers before version 14, which lack the first of those.
        await connection.execute(SETTINGS, ["6", ["tcp_keepalives_idle", "tcp_keepalives_interval"]])
        await connection.execute(
            "INSERT INTO hotplate_locks VALUES (%s, pg_backend_pid(), %s)"
            " ON CONFLICT (id) DO UPDATE SET pid = excluded.pid, holder = excluded.holder",
            [number, owner],
        )
        return None

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    @property
    def is_cut_off(self) -> bool:
        return self._connection is not None and self._connection.closed

    @asynccontextmanager
    async def talking(self) -> "AsyncIterator[AsyncConnection[Any]]":
        """The connection, for one caller at a time and for a limited time."""
        import psycopg

        async with self._turn:
            try:
                if self._connection is None:
                    settings = {"connect_timeout": 15, "application_name": "hotplate", **self._settings}
                    self._connection = await psycopg.AsyncConnection.connect(
                        psycopg.conninfo.make_conninfo(**settings), autocommit=True, prepare_threshold=None
                    )
                limit = asyncio.get_running_loop().call_later(ANSWER_SECONDS, _cut, self._connection.fileno())
                try:
                    yield self._connection
                finally:
                    limit.cancel()
            except (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedColumn) as error:
                raise damaged(self.where, error.diag.message_primary) from None
            except (psycopg.Error, UnicodeError) as error:
                cause = str(error).strip().partition("\n")[0]
                if len(password := self._settings.get("password", "")) >= SHORTEST:
                    cause = cause.replace(password, MASK)
                raise OperationError(f"cannot use {self.where}: {cause}") from None

    async def _read(self, query: str, *parameters: str) -> list[Any]:
        async with self.talking() as connection:
            if not await self._is_set_up(connection):
                return []
            return await (await connection.execute(query.replace("?", "%s"), parameters)).fetchall()

    async def _is_set_up(self, connection: "AsyncConnection[Any]") -> bool:
        # Not to_regclass, which can answer from a cache that is older than the wait for the schema's lock.
        exists = "SELECT 1 FROM pg_tables WHERE tablename = 'hotplate_format' AND schemaname = ANY(current_schemas(false))"
        if not self._has_schema and await _value(connection, exists):
            version = await _value(connection, "SELECT max(version) FROM hotplate_format")
            if not isinstance(version, int):
                raise damaged(self.where, "hotplate_format holds no version")
            check_format(self.where, version)
            self._has_schema = True
        return self._has_schema


class _AdvisoryLock(Hold):
    def __init__(self, key: StackKey, server: PostgreSQL, number: int, owner: str) -> None:
        super().__init__(key)
        self._server = server
        self._number, self._owner = number, owner
        self.keep_alive(lambda: self.write(Documents()), SILENCE_SECONDS / BEATS)

    async def write(self, documents: Documents, *, replace: bool = False) -> None:
        try:
            async with self._server.talking() as connection, connection.transaction():
                if not await self._is_ours(connection):
                    raise self.lost(f"this session does not hold it; {POOLER_HINT}")
                if documents.format > 1:
                    await connection.execute("UPDATE hotplate_format SET version = %s", [documents.format])
                cursor = connection.cursor()
                for statement, rows in sql.writes(self.key, documents, replace):
                    await cursor.executemany(statement.replace("?", "%s"), rows)
        except OperationError:
            if self._server.is_cut_off:
                raise self.lost("the connection to PostgreSQL ended") from None
            raise

    async def release(self) -> None:
        with suppress(OperationError):
            async with self._server.talking() as connection, connection.transaction():
                if await self._is_ours(connection):
                    await connection.execute("DELETE FROM hotplate_locks WHERE id = %s", [self._number])
                    await connection.execute("SELECT pg_advisory_unlock(%s)", [self._number])

    async def _is_ours(self, connection: "AsyncConnection[Any]") -> bool:
        query = f"{HOLDS} AND EXISTS (SELECT 1 FROM hotplate_locks WHERE id = %s AND holder = %s)"
        return bool(await _value(connection, query, self._number, self._number, self._owner))


async def _value(connection: "AsyncConnection[Any]", query: str, *parameters: Any) -> Any:
    row = await (await connection.execute(query, parameters or None)).fetchone()
    return row[0] if row else None


def _cut(descriptor: int) -> None:
    """Makes whatever waits on the connection fail. Cancelling would wait for the server too."""
    with suppress(OSError), socket.socket(fileno=os.dup(descriptor)) as connection:
        connection.shutdown(socket.SHUT_RDWR)
