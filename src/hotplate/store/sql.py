"""The statements that SQLite and PostgreSQL share. Parameters are written `?`."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import astuple
from typing import Any

from hotplate.model.records import StackKey
from .backend import EVENTS_KEPT, Backend, Documents

_KEY = "project text NOT NULL, region text NOT NULL, name text NOT NULL"
_OF_STACK = "project = ? AND region = ? AND name = ?"


def schema(serial: str) -> list[str]:
    """`serial` is the type of a key that counts up."""
    return [
        f"CREATE TABLE hotplate_stacks ({_KEY}, document text NOT NULL, PRIMARY KEY (project, region, name))",
        f"CREATE TABLE hotplate_records ({_KEY}, token text NOT NULL, document text NOT NULL,"
        " PRIMARY KEY (project, region, name, token))",
        f"CREATE TABLE hotplate_events (id {serial} PRIMARY KEY, {_KEY}, document text NOT NULL)",
        "CREATE INDEX hotplate_events_of_stack ON hotplate_events (project, region, name, id)",
    ]


class Database(Backend):
    @abstractmethod
    async def _read(self, query: str, *parameters: str) -> list[Any]:
        """No rows if nothing has been written yet."""

    async def stacks(self, project: str, region: str) -> list[str]:
        query = "SELECT document FROM hotplate_stacks WHERE project = ? AND region = ?"
        return [document for (document,) in await self._read(query, project, region)]

    async def load(self, key: StackKey) -> Documents:
        # One statement, so that it sees one moment. The stack's own row has no token.
        query = (
            f"SELECT NULL, document FROM hotplate_stacks WHERE {_OF_STACK} "
            f"UNION ALL SELECT token, document FROM hotplate_records WHERE {_OF_STACK}"
        )
        by_token = dict(await self._read(query, *astuple(key) * 2))
        return Documents(by_token.get(None), {token: text for token, text in by_token.items() if token})

    async def events(self, key: StackKey) -> list[str]:
        query = f"SELECT document FROM hotplate_events WHERE {_OF_STACK} ORDER BY id"
        return [document for (document,) in await self._read(query, *astuple(key))]


def writes(
    stack: StackKey, documents: Documents, replace: bool
) -> Iterator[tuple[str, list[tuple[str, ...]]]]:
    """Each statement of a commit, with the rows of parameters to run it for."""
    key: tuple[str, ...] = stack.project, stack.region, stack.name
    overwrite = "DO UPDATE SET document = excluded.document"
    for table in ("stacks", "records", "events") if replace else ():
        yield f"DELETE FROM hotplate_{table} WHERE {_OF_STACK}", [key]
    if dropped := [(*key, token) for token, text in documents.records.items() if text is None]:
        yield f"DELETE FROM hotplate_records WHERE {_OF_STACK} AND token = ?", dropped
    if put := [(*key, token, text) for token, text in documents.records.items() if text is not None]:
        conflict = f"ON CONFLICT (project, region, name, token) {overwrite}"
        yield f"INSERT INTO hotplate_records VALUES (?, ?, ?, ?, ?) {conflict}", put
    if events := [(*key, text) for text in documents.events]:
        yield "INSERT INTO hotplate_events (project, region, name, document) VALUES (?, ?, ?, ?)", events
    if documents.stack:
        conflict = f"ON CONFLICT (project, region, name) {overwrite}"
        yield f"INSERT INTO hotplate_stacks VALUES (?, ?, ?, ?) {conflict}", [(*key, documents.stack)]
        oldest = (
            f"SELECT id FROM hotplate_events WHERE {_OF_STACK} ORDER BY id DESC LIMIT 1 OFFSET {EVENTS_KEPT}"
        )
        yield f"DELETE FROM hotplate_events WHERE {_OF_STACK} AND id <= ({oldest})", [key * 2]
