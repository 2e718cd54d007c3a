"""State in one SQLite file. Locks are file locks beside it, so a dead holder's lock frees itself."""

import asyncio
import fcntl
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

from hotplate.model.errors import OperationError
from hotplate.model.markers import digest
from hotplate.model.records import StackKey
from . import sql
from .backend import Documents, Hold, check_format, damaged

QUICK_SECONDS = 0.002  # where a commit takes less, handing it to a thread costs more than waiting for it
APPLICATION_ID = 0x48504C54  # "HPLT"
SMALLEST_DATABASE = 512


class Sqlite(sql.Database):
    def __init__(self, path: Path, *, is_real: bool = True) -> None:
        """A power cut may undo the last commits of a run that is not `is_real`, as it may the sandbox's own."""
        self._synchronous = "FULL" if is_real else "NORMAL"
        self.path = path
        self.where = f"the state file {path}"
        self._connection: sqlite3.Connection | None = None
        self._is_writable = False
        self._turn = threading.Lock()

    async def try_lock(self, key: StackKey, holder: str) -> Hold | str:
        if not self._is_writable:
            await asyncio.to_thread(self._make_writable)
        with self._explaining():
            folder = Path(f"{self.path.resolve()}.locks")
            folder.mkdir(mode=0o700, exist_ok=True)
            lock = folder / digest(*astuple(key))
            descriptor = os.open(lock, os.O_RDWR | os.O_CREAT, 0o600)
            try:
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    return os.pread(descriptor, 1000, 0).decode(errors="replace")
                os.ftruncate(descriptor, 0)
                os.write(descriptor, holder.encode(errors="replace"))
                return _FileLock(key, self, lock, os.dup(descriptor))
            finally:
                os.close(descriptor)

    async def close(self) -> None:
        with self._turn:
            if self._connection:
                self._connection.close()
                self._connection = None

    def transact(self, work: Callable[[sqlite3.Connection], None], *, scour: bool = False) -> None:
        """With `scour`, what it overwrote does not linger in the write-ahead log."""
        with self._turn, self._explaining():
            database = self._connect()
            with database:
                database.execute("BEGIN IMMEDIATE")
                work(database)
            if scour:
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    async def _read(self, query: str, *parameters: str) -> list[Any]:
        with self._turn, self._explaining():
            if not self.path.exists() or self._is_blank(database := self._connect()):
                return []
            return database.execute(query, parameters).fetchall()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else str(error)
            if str(cause).startswith(("no such", "Could not decode", "unsupported file format")):
                raise damaged(self.where, str(cause).partition(" with text")[0]) from None
            raise OperationError(f"cannot use {self.where}: {cause}") from None
        except sqlite3.DatabaseError as error:
            raise damaged(self.where, error) from None

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            if self.path.is_dir():
                raise OperationError(
                    f"cannot use {self.where}: it is a folder",
                    hint=f"name a file, such as {self.path / 'state.db'}",
                )
            if 0 < self.path.stat().st_size < SMALLEST_DATABASE:  # SQLite would overwrite some of these
                raise damaged(self.where, "it is too short to be a database")
            self._connection = sqlite3.connect(
                self.path.absolute(), timeout=60, isolation_level=None, check_same_thread=False
            )
        return self._connection

    def _is_blank(self, database: sqlite3.Connection) -> bool:
        """Raises if it is neither blank nor a state file that this version can use."""
        if not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            return True
        if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise damaged(self.where, "it is a database of another program")
        check_format(self.where, database.execute("PRAGMA user_version").fetchone()[0])
        # SQLite reads the missing end of a page as zeros, and may not notice.
        if self.path.stat().st_size % database.execute("PRAGMA page_size").fetchone()[0]:
            raise damaged(self.where, "its end is cut off")
        return False

    def _make_writable(self) -> None:
        def create(database: sqlite3.Connection) -> None:
            stamps = [f"PRAGMA application_id = {APPLICATION_ID}", "PRAGMA user_version = 1"]
            for statement in sql.schema("integer") + stamps if self._is_blank(database) else ():
                database.execute(statement)

        with self._turn, self._explaining():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                os.close(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600))
            database = self._connect()
            is_blank = self._is_blank(database)
            if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise damaged(self.where, " ".join(verdict.split()))
            for suffix in ("", "-wal", "-shm"):  # a copy from a backup may be open to others
                file = Path(f"{self.path.resolve()}{suffix}")
                with suppress(OSError):
                    if file.is_file():
                        file.chmod(file.stat().st_mode & 0o700)
            # Another process may be switching it, and SQLite does not wait for that.
            with suppress(sqlite3.OperationalError):
                database.execute("PRAGMA journal_mode = WAL")
            database.execute(f"PRAGMA synchronous = {self._synchronous}")
            database.execute("PRAGMA secure_delete = ON")
        if is_blank:
            self.transact(create)
        self._is_writable = True


class _FileLock(Hold):
    def __init__(self, key: StackKey, file: Sqlite, lock: Path, descriptor: int) -> None:
        super().__init__(key)
        self._file = file
        self._descriptor = descriptor
        self._is_quick = False
        self._identities = {lock: os.fstat(descriptor), file.path.resolve(): file.path.stat()}

    async def write(self, documents: Documents, *, replace: bool = False) -> None:
        def write(database: sqlite3.Connection) -> None:
            for path, identity in self._identities.items():
                if not _is_still(path, identity):
                    raise self.lost(f"{path} was removed or replaced")
            for statement, rows in sql.writes(self.key, documents, replace):
                database.executemany(statement, rows)
            if documents.format > 1:
                database.execute(f"PRAGMA user_version = {documents.format}")

        began = time.monotonic()
        if self._is_quick and not replace:
            self._file.transact(write)
        else:
            await asyncio.to_thread(self._file.transact, write, scour=replace)
        self._is_quick = time.monotonic() - began < QUICK_SECONDS

    async def release(self) -> None:
        with suppress(OSError):
            os.ftruncate(self._descriptor, 0)
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)  # a forked child may hold the descriptor too
        os.close(self._descriptor)


def _is_still(path: Path, identity: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.stat(path), identity)
    except FileNotFoundError:
        return False
