"""The ledger's tables. Every document in them is encrypted."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from hotplate import OperationError, Refused
from .database import Database, Transaction
from .entries import Entry, Json, Note

FORMAT = 1
EVENTS_KEPT = 2000  # of a stack, besides the last of each resource
DELETED_SECONDS = 7 * 86400
SPENT = "spent"  # the kind of object that names a credential which no stack holds any longer
TABLES = {
    "format": "version integer NOT NULL",
    # `name` is null once it is deleted.
    "stacks": "cloud text NOT NULL, project text NOT NULL, name text, busy integer NOT NULL,"
    " deleted double precision, id text PRIMARY KEY, UNIQUE (cloud, project, name)",
    "events": "id {serial}, stack text NOT NULL, address text",  # a digest of it, if the event lasts
    "objects": "cloud text NOT NULL, project text NOT NULL, kind text NOT NULL, stack text NOT NULL,"
    " id text PRIMARY KEY",
}
INDEXES = {
    "events_of_stack": "events (stack, id)",
    "objects_of_stack": "objects (stack, kind)",
    "objects_of_project": "objects (project, kind)",
    "stacks_deleted": "stacks (deleted)",
}
LATEST = "SELECT max(id) FROM hotplate_api_events WHERE stack = ? AND address IS NOT NULL GROUP BY address"


class Taken(Refused):
    """A live stack has the name."""


@dataclass
class Change:
    """What is set here is stored together, when the block ends."""

    entry: Entry
    notes: list[Note] = field(default_factory=list)
    inputs: dict[str, Json] = field(default_factory=dict)  # by the id of their operation
    wakes: bool = False  # a worker is to look at it


class Ledger:
    def __init__(self, database: Database, cloud: str) -> None:
        """`cloud` keeps apart the servers of several clouds or regions that share a state."""
        self.database, self._cloud = database, cloud
        self.wake: Callable[[str, str, Transaction], None] = lambda stack, project, transaction: None
        with database.transaction() as tx:
            database.hold(tx, "schema")
            for name, columns in TABLES.items():
                columns = columns.replace("{serial}", database.serial)
                tx.run(f"CREATE TABLE IF NOT EXISTS hotplate_api_{name} (document text NOT NULL, {columns})")
            self._check_format(tx)

    def _check_format(self, tx: Transaction) -> None:
        if not (found := tx.run("SELECT version, document FROM hotplate_api_format")):
            tx.run("INSERT INTO hotplate_api_format VALUES (?, ?)", self.seal({}), FORMAT)
            for name, columns in INDEXES.items():
                tx.run(f"CREATE INDEX hotplate_api_{name} ON hotplate_api_{columns}")
            return
        version, sample = found[0]
        if version > FORMAT:
            raise OperationError(f"{self.database.where} is of a newer Hotplate", hint="upgrade Hotplate")
        self.open(sample)
        if not self.database.sealer.is_current(sample):  # the key has been changed
            tx.run("UPDATE hotplate_api_format SET document = ?", self.seal({}))
            for table in ("stacks", "events", "objects"):
                for key, text in tx.run(f"SELECT id, document FROM hotplate_api_{table}"):
                    statement = f"UPDATE hotplate_api_{table} SET document = ? WHERE id = ?"
                    tx.run(statement, self.seal(self.open(text)), key)

    def seal(self, document: Json) -> str:
        return self.database.sealer.seal(json.dumps(document))

    def open(self, text: str) -> Json:
        document: Json = json.loads(self.database.sealer.open(text, self.database.where))
        return document

    def _read(self, query: str, *parameters: Any) -> list[Any]:
        with self.database.transaction() as tx:
            return tx.run(query, *parameters)

    # Stacks

    def _entries(self, condition: str, *parameters: Any) -> list[Entry]:
        query = f"SELECT document FROM hotplate_api_stacks WHERE cloud = ? AND {condition}"
        return [Entry.from_json(self.open(text)) for (text,) in self._read(query, self._cloud, *parameters)]

    def get(self, stack: str) -> Entry | None:
        return next(iter(self._entries("id = ?", stack)), None)

    def named(self, project: str, name: str) -> Entry | None:
        return next(iter(self._entries("project = ? AND name = ?", project, name)), None)

    def of_project(self, project: str, *, deleted: bool = False) -> list[Entry]:
        return self._entries(f"project = ? AND name IS {'' if deleted else 'NOT'} NULL", project)

    def busy(self) -> list[tuple[str, str]]:
        """Each stack that needs a worker, with its project."""
        return self._read(
            "SELECT id, project FROM hotplate_api_stacks WHERE cloud = ? AND busy = 1", self._cloud
        )

    @contextmanager
    def adding(self, entry: Entry, most: int | None = None) -> Iterator[Change]:
        """Raises Taken, or Refused if its project has the `most` already."""
        own = "FROM hotplate_api_stacks WHERE cloud = ? AND project = ? AND name"
        with self.database.transaction() as tx:
            self.database.hold(tx, entry.project)
            if tx.run(f"SELECT 1 {own} = ?", self._cloud, entry.project, entry.name):
                raise Taken(f"The Stack ({entry.name}) already exists.")
            if (
                most
                and tx.run(f"SELECT count(*) {own} IS NOT NULL", self._cloud, entry.project)[0][0] >= most
            ):
                raise Refused(f"the project has {most} stacks, which is the most that this server allows")
            self._purge(tx, "id = ?", entry.id)  # one that the command makes again has its old id
            statement = "INSERT INTO hotplate_api_stacks VALUES ('', ?, ?, NULL, 0, NULL, ?)"
            tx.run(statement, self._cloud, entry.project, entry.id)
            yield (change := Change(entry))
            self._store(tx, change, set())

    @contextmanager
    def changing(self, stack: str) -> Iterator[Change]:
        """Nothing else may use the ledger inside the block, and nothing slow belongs there."""
        with self.database.transaction() as tx:
            query = f"SELECT document FROM hotplate_api_stacks WHERE id = ?{self.database.for_update}"
            entry = Entry.from_json(self.open(tx.run(query, stack)[0][0]))
            earlier, owners = {each.id for each in entry.operations}, entry.owners_of_credentials
            yield (change := Change(entry))
            self._store(tx, change, earlier)
            for key in owners.keys() - entry.owners_of_credentials.keys():
                self._put(
                    tx, entry.project, SPENT, key, {"id": key, "user": owners[key], "since": time.time()}, ""
                )

    def _store(self, tx: Transaction, change: Change, earlier: set[str]) -> None:
        entry = change.entry
        row = self.seal(asdict(entry)), None if entry.deleted else entry.name, int(entry.is_worked_on)
        statement = (
            "UPDATE hotplate_api_stacks SET document = ?, name = ?, busy = ?, deleted = ? WHERE id = ?"
        )
        tx.run(statement, *row, entry.deleted, entry.id)
        for note in change.notes:
            address = hashlib.sha256(ascii(note.address).encode()).hexdigest()[:24] if note.lasts else None
            statement = "INSERT INTO hotplate_api_events (document, stack, address) VALUES (?, ?, ?)"
            tx.run(statement, self.seal(vars(note)), entry.id, address)
        for operation, inputs in change.inputs.items():
            self._put(tx, entry.project, "inputs", operation, inputs, entry.id)
        for ended in earlier - {each.id for each in entry.operations}:
            tx.run("DELETE FROM hotplate_api_objects WHERE id = ?", ended)
        if change.notes and not entry.operations:
            oldest = f"SELECT id FROM hotplate_api_events WHERE stack = ? ORDER BY id DESC LIMIT 1 OFFSET {EVENTS_KEPT}"
            statement = f"DELETE FROM hotplate_api_events WHERE stack = ? AND id <= ({oldest}) AND id NOT IN ({LATEST})"
            tx.run(statement, *[entry.id] * 3)
        if entry.deleted:
            self._purge(tx, "deleted < ?", time.time() - DELETED_SECONDS)
        if change.wakes:
            self.wake(entry.id, entry.project, tx)

    def _purge(self, tx: Transaction, condition: str, value: Any) -> None:
        for (stack,) in tx.run(f"SELECT id FROM hotplate_api_stacks WHERE {condition}", value):
            for table, column in (("events", "stack"), ("objects", "stack"), ("stacks", "id")):
                tx.run(f"DELETE FROM hotplate_api_{table} WHERE {column} = ?", stack)

    # Events

    def _notes(self, condition: str, *parameters: Any) -> list[Note]:
        rows = self._read(
            f"SELECT id, document FROM hotplate_api_events WHERE {condition} ORDER BY id", *parameters
        )
        return [Note(**{**self.open(text), "number": number}) for number, text in rows]

    def notes(self, stack: str, after: int = 0) -> list[Note]:
        return self._notes("stack = ? AND id > ?", stack, after)

    def statuses(self, stack: str) -> dict[str, Note]:
        return {note.address: note for note in self._notes(f"id IN ({LATEST})", stack)}

    # Other objects, each of a project, and perhaps of a stack

    def put(self, project: str, kind: str, documents: dict[str, Json], stack: str = "") -> None:
        with self.database.transaction() as tx:
            for key, document in sorted(documents.items()):
                self._put(tx, project, kind, key, document, stack)

    def _put(self, tx: Transaction, project: str, kind: str, key: str, document: Json, stack: str) -> None:
        again = "ON CONFLICT (id) DO UPDATE SET document = excluded.document"
        own = "WHERE hotplate_api_objects.project = excluded.project"
        row = self.seal(document), self._cloud, project, kind, stack, key
        tx.run(f"INSERT INTO hotplate_api_objects VALUES (?, ?, ?, ?, ?, ?) {again} {own}", *row)

    def objects(self, project: str, kind: str, **where: str) -> list[Json]:
        """`where` may give an `id` or a `stack`."""
        query = "SELECT document FROM hotplate_api_objects WHERE cloud = ? AND project = ? AND kind = ?"
        query += "".join(f" AND {column} = ?" for column in where)
        return [self.open(text) for (text,) in self._read(query, self._cloud, project, kind, *where.values())]

    def usage(self, project: str, kind: str) -> tuple[int, int]:
        """How many it has, and their bytes."""
        query = (
            "SELECT count(*), sum(length(document)) FROM hotplate_api_objects WHERE project = ? AND kind = ?"
        )
        count, size = self._read(query, project, kind)[0]
        return count, size or 0

    def drop(self, project: str, key: str) -> None:
        self._read("DELETE FROM hotplate_api_objects WHERE project = ? AND id = ?", project, key)
