"""Where the ledger is: in the state's PostgreSQL, or in a SQLite file beside the state's. Parameters are written `?`."""

import fcntl
import os
import secrets
import sqlite3
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from hotplate import InputError, OperationError, Refused
from hotplate.files.folders import write_private
from hotplate.store.seals import KEY, Sealer

CONNECTIONS = 6


class Unavailable(OperationError):
    """What the server itself needs does not answer. That may pass."""


class Transaction:
    def __init__(self, connection: Any, mark: str) -> None:
        self.connection, self._mark = connection, mark

    def run(self, statement: str, *parameters: Any) -> list[Any]:
        cursor = self.connection.execute(statement.replace("?", self._mark), parameters)
        return list(cursor.fetchall()) if cursor.description else []


class Database(ABC):
    serial: str  # the type of a key that counts up, and never gives a number twice
    for_update = ""
    sealer: Sealer
    where: str

    @abstractmethod
    def transaction(self) -> AbstractContextManager[Transaction]: ...

    def hold(self, transaction: Transaction, topic: str) -> None:
        """Keeps out whoever holds the same, until the transaction ends."""
        return

    @abstractmethod
    def close(self) -> None: ...


class Sqlite(Database):
    serial = "integer PRIMARY KEY AUTOINCREMENT"

    def __init__(self, state: Path) -> None:
        path, key = Path(f"{state.resolve()}.api"), Path(f"{state.resolve()}.api.key")
        self.where, self._turn = f"the ledger {path}", threading.Lock()
        with self._explaining():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = os.open(f"{path}.lock", os.O_RDWR | os.O_CREAT, 0o600)
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                hint = "several servers can share only a state in PostgreSQL"
                raise Refused(f"another server has {state}", hint=hint) from None
            if not (key.exists() or path.exists() or KEY in os.environ):
                write_private(key, secrets.token_hex(32))
            self.sealer = Sealer(key.read_text(encoding="utf-8").strip() if key.exists() else "")
            if not self.sealer.has_key:
                raise Refused(f"{self.where} is encrypted", hint=f"set {KEY} as before, or put back {key}")
            path.touch(0o600)
            self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
            # With a write-ahead log, a copy of the file would lack what is recent.
            for setting in ("journal_mode = TRUNCATE", "synchronous = FULL", "secure_delete = ON"):
                self._connection.execute(f"PRAGMA {setting}")

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        with self._turn, self._explaining(), self._connection:
            self._connection.execute("BEGIN")
            yield Transaction(self._connection, "?")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise Unavailable(f"cannot use {self.where}: {error}") from None

    def close(self) -> None:
        with self._turn:
            self._connection.close()
        os.close(self._lock)


class PostgreSQL(Database):
    serial, for_update = "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY", " FOR UPDATE"

    def __init__(self, settings: dict[str, Any]) -> None:
        import psycopg
        import psycopg_pool

        self.sealer, self.where = Sealer(), "the ledger in PostgreSQL"
        if not self.sealer.has_key:
            hint = f"set {KEY} on every server to one key, such as `openssl rand -hex 32` gives"
            raise InputError(
                "with PostgreSQL the server needs a key, to encrypt the credentials it stores", hint=hint
            )
        # So that a lost machine does not keep a stack's row locked.
        patience = f"{settings.get('options', '')} -c idle_in_transaction_session_timeout=30000"
        self.conninfo = psycopg.conninfo.make_conninfo(
            **{"connect_timeout": 15, "application_name": "hotplate serve", **settings, "options": patience}
        )
        pool = psycopg_pool.ConnectionPool
        self._pool = pool(
            self.conninfo,
            min_size=1,
            max_size=CONNECTIONS,
            timeout=15,
            check=pool.check_connection,
            open=True,
        )

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        import psycopg

        try:
            with self._pool.connection() as connection:
                yield Transaction(connection, "%s")
        except psycopg.Error as error:
            raise Unavailable(f"cannot use {self.where}: {type(error).__name__}") from None

    def hold(self, transaction: Transaction, topic: str) -> None:
        transaction.run("SELECT pg_advisory_xact_lock(hashtext(?), 1)", topic)

    def close(self) -> None:
        self._pool.close()


def open_database(place: Path | dict[str, Any]) -> Database:
    return Sqlite(place) if isinstance(place, Path) else PostgreSQL(place)
