"""A plan in a file: its inputs, and a fingerprint of what it was made from.

Applying one plans again from those inputs, and goes on only if the fingerprint is the same.
"""

import hashlib
import json
import os
from dataclasses import astuple, field

from hotplate import engine, hot
from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError, Refused
from hotplate.model.records import Target
from hotplate.model.values import Json
from . import secrecy
from .private_file import FileFormat
from .session import Session

FILE = FileFormat("hotplate_plan", 2, "a saved plan", "hotplate plan --out")

# Keys that version 1 lacks. Each is written only while it has a value.
LATER_KEYS = ("delete_first", "excludes", "refresh_names", "revert", "signal_urls")


@dataclass(frozen=True)
class SavedPlan:
    stack: list[str]  # project, region and name
    source: Json
    replace: list[str]
    targets: list[str]
    recover: bool
    state: str
    changes: str
    plan: Json  # for people and programs to read
    delete_first: list[str] = field(default_factory=list)
    excludes: list[str] = field(default_factory=list)
    refresh_names: bool = False
    revert: int | None = None
    signal_urls: dict[str, str] = field(default_factory=dict)

    def write(self, path: str | os.PathLike[str]) -> None:
        # With the fingerprints, against which a secret could be guessed.
        private = {key: value for key, value in vars(self).items() if value or key not in LATER_KEYS}
        public = {name: private.pop(name) for name in ("stack", "plan")}
        source = hot.Source.from_json(self.source)
        FILE.write(
            path, public, private, lambda: secrecy.is_given(source), 2 if private.keys() & LATER_KEYS else 1
        )

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "SavedPlan":
        with FILE.reading(path) as document:
            saved = cls(**document)
            if len(saved.stack) != 3 or not all(
                isinstance(text, str)
                for text in saved.stack + saved.replace + saved.targets + saved.delete_first + saved.excludes
            ):
                raise ValueError
            _outline(saved.plan)
            return saved

    def check_state(self, session: Session) -> None:
        if self.stack != stack_identity(session):
            project, region, name = self.stack
            raise InputError(
                f"the saved plan is for stack '{name}' of project {project} in region '{region}'"
            )
        if self.state != state_fingerprint(session):
            raise Refused("the stack's state has changed since the plan was saved", hint="plan again")

    def check_cloud(self, work_plan: engine.WorkPlan) -> None:
        if self.changes != changes_fingerprint(work_plan):
            raise Refused("the cloud has changed since the plan was saved", hint="plan again")
        batches = [batch.to_json() for batch in work_plan.plan.batches]
        if self.plan.get("batches", batches) != batches:
            raise Refused("the rollout's batches are no longer those of the saved plan", hint="plan again")
        # That part is what a reviewer reads.
        if _outline(self.plan) != _outline(work_plan.plan.to_json()):
            raise Refused(
                "the saved plan has been edited: it lists other changes than it makes", hint="plan again"
            )


def _outline(plan: Json) -> list[str]:
    return sorted(_hash([entry["address"], entry["action"], entry["fields"]]) for entry in plan["changes"])


def stack_identity(session: Session) -> list[str]:
    return list(astuple(session.key))


def state_fingerprint(session: Session) -> str:
    """Take it before the cloud is read, which fills in the records of creates that were cut short."""
    records = {record.token: record.to_json() for record in session.records}
    return _hash([session.stack.source, session.stack.status, records])


def changes_fingerprint(work_plan: engine.WorkPlan) -> str:
    """It covers what the plan does not show: the ids that names resolved to, and masked values."""
    changes = sorted(
        _hash([change.address, change.action, change.id, change.order, change.erases_data])
        for change in work_plan.plan.changes
    )
    details = {
        item.address: [
            item.wanted.pins,
            item.wanted.resource.raw,
            {name: (diff.before, diff.after) for name, diff in item.diffs.items()},
            *(item.node.target.identity if isinstance(item.node.target, Target) else ()),
        ]
        for item in work_plan.planner.changing
        if item.wanted
    }
    return _hash([changes, details])


def _hash(value: object) -> str:
    def spell(other: object) -> object:
        return sorted(map(repr, other)) if isinstance(other, set | frozenset) else repr(other)

    # Once through JSON makes every key text, so that they can be sorted.
    plain = json.loads(json.dumps(value, default=spell))
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()
