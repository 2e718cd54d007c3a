"""The sandbox's contents: JSON documents in SQLite, with indexes and usage counters.

Keys that start with an underscore are the sandbox's own, and are never shown through an API.
"""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from hotplate.model.errors import OperationError

Doc = dict[str, Any]
T = TypeVar("T")

FORMAT = 1
APPLICATION_ID = 0x48507362
BUSY_SECONDS = 120
EVERYONE = "*"  # indexed as a project of every `_public` document
# A string in one of these fields, or each string of a list, can be looked up without a scan. Services add more.
INDEXED = ("name", "description", "tags", "_parent", "_keys", "_project")
SCHEMA = (
    "CREATE TABLE objects (seq INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, id TEXT NOT NULL,"
    " touched REAL NOT NULL, due REAL, doc TEXT NOT NULL, UNIQUE (kind, id))",
    "CREATE INDEX objects_by_age ON objects (kind, touched)",
    "CREATE INDEX objects_at_work ON objects (due) WHERE due IS NOT NULL",
    "CREATE TABLE keys (kind, field, value, seq, PRIMARY KEY (kind, field, value, seq)) WITHOUT ROWID",
    "CREATE TABLE usage (project, resource, used, PRIMARY KEY (project, resource)) WITHOUT ROWID",
    "CREATE TABLE blobs (seq INTEGER PRIMARY KEY, data BLOB NOT NULL)",
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE log (seq INTEGER PRIMARY KEY, service, method, path, status)",
)
# What a further region takes from the first.
SHARED_KINDS = ("project", "user")
SHARED_SETTINGS = ("provider", "dialects")
TABLES = ("objects", "keys", "usage", "blobs", "settings", "log")


def shown(doc: Doc) -> Doc:
    return {key: value for key, value in doc.items() if key[:1] != "_"}


def _index_entries(doc: Doc, indexed: Iterable[str]) -> set[tuple[str, str, str, int]]:
    pairs = [("_project", EVERYONE)] if doc.get("_public") else []
    for field in doc.keys() & indexed:
        values = doc[field] if isinstance(doc[field], list) else [doc[field]]
        pairs += [(field, value) for value in values if value and isinstance(value, str)]
    return {(doc["_kind"], field, _key(value), doc["_seq"]) for field, value in pairs}


def _key(value: str) -> str:
    """Without case, as in the databases of real clouds."""
    return ascii(value.lower())


class Store:
    """Use it only inside `transaction`, in which each object is one shared dictionary."""

    def __init__(
        self, path: Path, seed: Callable[["Store"], None], indexed: Iterable[str], home: "Store | None" = None
    ) -> None:
        self.path = path
        self.home = home  # for a further region: the store that has Keystone's objects
        self.regions: dict[str, Store] = {}  # the further ones that are open
        self.indexed = (*indexed, *INDEXED)
        self._seed = seed
        self._lock = threading.Lock()
        self._process = os.getpid()
        self._connection: sqlite3.Connection | None = None
        self._inherited: list[sqlite3.Connection | None] = []
        self._loaded: dict[int, Doc] = {}
        self._settings: Doc | None = None
        self._remembered: dict[tuple[str, tuple[str, ...]], Any] = {}
        self._seen_version = -1
        self.prompt_until = 0.0  # see `Sandbox.is_prompt`
        self.afterwards: list[Callable[[], None]] = []

    @contextmanager
    def transaction(self) -> Iterator["Store"]:
        if self._process != os.getpid():
            # Closing a connection that came through a fork would drop the parent's locks.
            self._inherited.append(self._connection)
            self._process, self._lock, self._connection = os.getpid(), threading.Lock(), None
        with self._lock:
            try:
                self._connection = self._connection or self._connect()
                self.sql("BEGIN IMMEDIATE")
                if (version := self.sql("PRAGMA data_version").fetchone()[0]) != self._seen_version:
                    self._seen_version, self._remembered = version, {}  # another connection has written
                try:
                    yield self
                    self.sql("COMMIT")
                    jobs = self.afterwards
                finally:
                    self._connection.rollback()
                    self._loaded, self._settings, self.afterwards = {}, None, []
            except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
                damaged = not isinstance(error, sqlite3.OperationalError) or "no such" in str(error)
                raise self._unusable(str(error), removable=damaged) from None
        for job in jobs:
            job()

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """All or nothing. After a failure, documents that were loaded earlier must be fetched again."""
        self.sql("SAVEPOINT attempt")
        jobs = len(self.afterwards)
        try:
            yield
        except Exception as error:
            if not isinstance(error, sqlite3.Error):
                self.sql("ROLLBACK TO attempt")
                self.sql("RELEASE attempt")
            self._loaded, self._settings, self._remembered = {}, None, {}
            del self.afterwards[jobs:]
            raise
        self.sql("RELEASE attempt")

    def _connect(self) -> sqlite3.Connection:
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)
        except OSError as error:
            raise self._unusable(error.strerror or str(error), removable=False) from None
        connection = sqlite3.connect(self.path, BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        self._connection, self._remembered = connection, {}
        try:
            # A killed process loses nothing this way. Only a power cut could, and this is not a real cloud.
            self.sql("PRAGMA synchronous = OFF")
            if self._is_empty():
                self._create()
        except BaseException:
            connection.close()
            self._connection = None
            raise
        return connection

    def _is_empty(self) -> bool:
        owner, version, tables = self.sql(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and owner != APPLICATION_ID:
            raise self._unusable("it is a database of something else", removable=False)
        if version > FORMAT:
            raise self._unusable(f"it has format {version}, from a newer Hotplate; this one reads {FORMAT}")
        return not tables

    def _create(self) -> None:
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self.sql("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:  # this one statement does not wait for its turn
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        self.sql("BEGIN IMMEDIATE")
        if self._is_empty():
            self.sql(f"PRAGMA application_id = {APPLICATION_ID}")
            self.sql(f"PRAGMA user_version = {FORMAT}")
            for statement in SCHEMA:
                self.sql(statement)
            self._seed(self)
        self.sql("COMMIT")
        self._loaded, self._settings = {}, None

    def _unusable(self, cause: str, *, removable: bool = True) -> OperationError:
        hint = "set HOTPLATE_SANDBOX to another file"
        return OperationError(
            f"cannot use the sandbox in {self.path}: {cause}",
            hint=f"remove the file to start afresh, or {hint}" if removable else hint,
        )

    def reset(self) -> None:
        with self.transaction():
            for table in TABLES:
                self.sql(f"DELETE FROM {table}")
            self._seed(self)

    def close(self) -> None:
        for region in self.regions.values():
            region.close()
        with self._lock:
            if self._connection and self._process == os.getpid():
                self._connection.close()
                self._connection = None

    def sql(self, statement: str, *values: Any) -> sqlite3.Cursor:
        assert self._connection
        return self._connection.execute(statement, values)

    def add(self, kind: str, project: str | None, doc: Doc) -> Doc:
        row = self.sql("INSERT INTO objects VALUES (NULL, ?, ?, 0, NULL, '{}')", kind, doc["id"]).lastrowid
        doc.update(_kind=kind, _project=project, _seq=row)
        self._loaded[doc["_seq"]] = doc
        return self.put(doc)

    def put(self, doc: Doc) -> Doc:
        """Changing `_kind` moves a document to another kind, keeping its place in lists."""
        self._account(doc["_seq"], doc)
        self.sql(
            "UPDATE objects SET kind = ?, touched = ?, due = ?, doc = ? WHERE seq = ?",
            doc["_kind"],
            time.time(),
            doc.get("_work", {}).get("due"),
            json.dumps(doc),
            doc["_seq"],
        )
        self._loaded[doc["_seq"]] = doc
        return doc

    def remove(self, *docs: Doc) -> None:
        for doc in docs:
            self._account(doc["_seq"], {})
            self.sql("DELETE FROM objects WHERE seq = ?", doc["_seq"])
            self.sql("DELETE FROM blobs WHERE seq = ?", doc["_seq"])
            self._loaded.pop(doc["_seq"], None)

    def _account(self, seq: int, new: Doc) -> None:
        assert self._connection
        old = json.loads(self.sql("SELECT doc FROM objects WHERE seq = ?", seq).fetchone()[0])
        self._forget(old.get("_kind") or new["_kind"])
        before, after = _index_entries(old, self.indexed), _index_entries(new, self.indexed)
        many = self._connection.executemany
        many("DELETE FROM keys WHERE kind = ? AND field = ? AND value = ? AND seq = ?", before - after)
        many("INSERT INTO keys VALUES (?, ?, ?, ?)", after - before)
        if old.get("_usage") != new.get("_usage"):
            many(
                "INSERT INTO usage VALUES (?, ?, ?)"
                " ON CONFLICT (project, resource) DO UPDATE SET used = used + excluded.used",
                [
                    (doc["_project"], resource, sign * amount)
                    for doc, sign in ((old, -1), (new, 1))
                    for resource, amount in doc.get("_usage", {}).items()
                ],
            )

    def remembered(self, key: str, sources: tuple[str, ...], work_out: Callable[[], T]) -> T:
        """For what each request asks. It holds until one of `sources`, a kind or a setting, is written."""
        if (key, sources) not in self._remembered:
            self._remembered[key, sources] = work_out()
        result: T = self._remembered[key, sources]
        return result

    def _forget(self, source: str) -> None:
        self._remembered = {key: value for key, value in self._remembered.items() if source not in key[1]}

    def used(self, project: str) -> dict[str, int]:
        """The sums of the `_usage` of a project's documents."""
        return dict(self.sql("SELECT resource, used FROM usage WHERE project = ?", project))

    def load(self, seq: int) -> Doc | None:
        if seq not in self._loaded:
            row = self.sql("SELECT doc FROM objects WHERE seq = ?", seq).fetchone()
            if not row:
                return None
            self._loaded[seq] = json.loads(row[0])
        return self._loaded[seq]

    def get(self, kind: str, object_id: Any) -> Doc | None:
        return next(iter(self.find(kind, "id", str(object_id))), None)

    def one(self, kind: str, object_id: str) -> Doc:
        """An object that has to be there, because another depends on it."""
        doc = self.get(kind, object_id)
        assert doc, f"no {kind} {object_id}"
        return doc

    def select(
        self, kind: str, field: str | None = None, values: Iterable[str] = (), most: int = -1
    ) -> list[int]:
        """Positions, oldest first. Without a field, those of the whole kind."""
        if field is None:
            return sorted(seq for (seq,) in self.sql("SELECT seq FROM objects WHERE kind = ?", kind))
        found: set[int] = set()
        for value in values:
            if field == "id":
                rows = self.sql("SELECT seq FROM objects WHERE kind = ? AND id = ?", kind, _storable(value))
            else:
                rows = self.sql(
                    "SELECT seq FROM keys WHERE kind = ? AND field = ? AND value = ? LIMIT ?",
                    kind,
                    field,
                    _key(value),
                    most,
                )
            found.update(seq for (seq,) in rows)
        return sorted(found)

    def touched_since(self, kind: str, moment: float) -> list[int]:
        rows = self.sql("SELECT seq FROM objects WHERE kind = ? AND touched >= ?", kind, moment)
        return [seq for (seq,) in rows]

    def find(self, kind: str, field: str | None = None, *values: str, most: int = -1) -> list[Doc]:
        if self.home and kind in SHARED_KINDS:
            with self.home.transaction() as home:
                return home.find(kind, field, *values, most=most)
        return [doc for seq in self.select(kind, field, values, most) if (doc := self.load(seq))]

    def first(self, kind: str, field: str, value: str) -> Doc | None:
        return next(iter(self.find(kind, field, value, most=1)), None)

    def blob(self, doc: Doc) -> bytes:
        row = self.sql("SELECT data FROM blobs WHERE seq = ?", doc["_seq"]).fetchone()
        return bytes(row[0]) if row else b""

    def put_blob(self, doc: Doc, data: bytes) -> None:
        self.sql("INSERT OR REPLACE INTO blobs VALUES (?, ?)", doc["_seq"], data)

    def setting(self, name: str, default: Any = None) -> Any:
        if self.home and name in SHARED_SETTINGS:
            with self.home.transaction() as home:
                return home.setting(name, default)
        if self._settings is None:
            self._settings = dict(self.sql("SELECT name, value FROM settings"))
        return json.loads(self._settings[name]) if name in self._settings else default

    def set(self, name: str, value: Any) -> None:
        self.sql("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))
        self._settings = None
        self._forget(name)

    def count_up(self, name: str, *, across_regions: bool = False) -> int:
        if self.home and across_regions:
            with self.home.transaction() as home:
                return home.count_up(name)
        number: int = self.setting(name, 0) + 1
        self.set(name, number)
        return number


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
