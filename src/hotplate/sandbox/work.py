"""Changes that take time. One ends at the second look at its object, or when it has been left alone."""

import math
import re
import time
from collections.abc import Callable, Iterable
from typing import Any

from .store import Doc, Store
from .web import Handler

POLLS = 2
UNWATCHED_SECONDS = 3.0

_STEPS: dict[str, Callable[..., None]] = {}


def step(name: str) -> Callable[[Handler], Handler]:
    """Names what ends a change. The names are stored, so they are part of the file's format."""

    def register(function: Handler) -> Handler:
        _STEPS[name] = function
        return function

    return register


def begin(db: Store, doc: Doc, name: str, /, **arguments: Any) -> None:
    doc["_work"] = {"step": name, "arguments": arguments, "looks": 0, "due": time.time() + UNWATCHED_SECONDS}
    db.put(doc)


def look(db: Store, doc: Doc) -> Doc | None:
    """The object as a client finds it now, or None if that was the end of it."""
    seq, kind = doc["_seq"], doc["_kind"]
    if "_work" not in doc and "_follows" not in doc:
        return doc
    # `_follows` names another object whose work changes this one.
    busy = doc if "_work" in doc else db.get(*doc["_follows"])
    if busy and "_work" in busy and not db.setting("stalled"):
        busy["_work"].update(looks=busy["_work"]["looks"] + 1, due=time.time() + UNWATCHED_SECONDS)
        if busy["_work"]["looks"] >= db.setting("polls", POLLS):
            finish(db, busy)
        else:
            db.put(busy)
    found = db.load(seq)
    return found if found and found["_kind"] == kind else None


def look_at_busy(db: Store, docs: Iterable[Doc]) -> None:
    """For objects that a client sees as parts of another."""
    for doc in docs:
        if "_work" in doc:
            look(db, doc)


def finish(db: Store, doc: Doc) -> None:
    if work := doc.pop("_work", None):
        db.put(doc)
        _STEPS[work["step"]](db, doc, **work["arguments"])


def catch_up(db: Store, *, everything: bool = False) -> None:
    until = math.inf if everything else time.time()
    due = db.sql("SELECT seq FROM objects WHERE due <= ? ORDER BY due", until).fetchall()
    for (seq,) in () if due and db.setting("stalled") else due:
        if doc := db.load(seq):
            finish(db, doc)


@step("remove")  # in files from version 0.1
def _remove(db: Store, doc: Doc) -> None:
    db.remove(doc)


@step("set")
def _set(db: Store, doc: Doc, **fields: Any) -> None:
    db.put({**doc, **fields})


def planned_failure(db: Store, what: str, name: str | None) -> str | None:
    """The message with which a test wants this piece of work to fail, if it does."""
    for failure in db.find("failure", "name", what):
        if re.search(failure["pattern"], name or ""):
            failure["times"] -= 1
            db.put(failure) if failure["times"] else db.remove(failure)
            return str(failure["message"])
    return None
