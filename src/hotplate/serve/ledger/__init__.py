"""What Heat's API has and the state does not: statuses, Heat's events, deleted stacks, and work that is owed."""

from .database import Database, PostgreSQL, open_database
from .entries import COMPLETE, FAILED, IN_PROGRESS, Entry, Nested, Note, Operation
from .ledger import Change, Ledger, Taken

__all__ = [
    "COMPLETE",
    "FAILED",
    "IN_PROGRESS",
    "Change",
    "Database",
    "Entry",
    "Ledger",
    "Nested",
    "Note",
    "Operation",
    "PostgreSQL",
    "Taken",
    "open_database",
]
