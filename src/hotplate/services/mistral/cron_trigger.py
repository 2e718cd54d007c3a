import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any

from hotplate.cloud.collection import Remote
from hotplate.cloud.named_once import NamedOnce
from hotplate.model.coerce import Complaint
from hotplate.model.contents import Contents
from hotplate.model.declaration import reads
from hotplate.model.errors import Refused
from hotplate.model.fields import GENERATED, UNSET, Field, Shape, matching, option, replaces
from hotplate.model.live import Diff
from hotplate.model.values import Json
from . import CRON_TRIGGERS, WORKFLOW, check_input, exactly

NEVER = "0 0 30 2 0"  # the pattern of one that was given none
DUE = "due"  # in the memo of one that will run out: when it was last seen to be due
SPENT = {"status": "spent", "next_execution_time": None, "remaining_executions": 0}
_PATTERN = matching(r"@[a-z]+|(\S+\s+){4,6}\S+", "'{}' is not a cron expression, such as '0 3 * * *'")
_HIGHEST = {"minute": 59, "hour": 23, "day": 31, "month": 12, "day of the week": 7}


def _pattern(text: str) -> None:
    _PATTERN(text)
    for (unit, most), part in zip(_HIGHEST.items(), text.split(), strict=False):
        for number in re.findall(r"(?<![/#\d])\d+", part):
            if int(number) > most:
                raise ValueError(f"'{text}' is not a cron expression: there is no {unit} {number}")


def _moment(text: str) -> datetime:
    try:
        return datetime.strptime(text, "%Y-%m-%d %H:%M").replace(tzinfo=timezone.utc)
    except ValueError:
        raise ValueError(f"'{text}' is not a time such as '2040-01-31 12:00'") from None


def _soon() -> datetime:
    return datetime.now(timezone.utc) + timedelta(minutes=1)


class Start(Shape):
    name: str = option(required=True, refers=WORKFLOW)
    input: dict[str, Any] = option()


def _plain(start: Json) -> Json:
    return {key: value for key, value in start.items() if value}


class CronTrigger(NamedOnce, name="OS::Mistral::CronTrigger"):
    """Starts a workflow on a schedule. One that has run out is not made again."""

    api = CRON_TRIGGERS
    marker_is_permanent = True
    example = "pattern: '0 3 * * *'\nworkflow: {name: backup}"

    name: str = replaces(GENERATED, unique=True, max=200)
    workflow: Start = replaces(required=True, wire=None, normal=_plain)
    pattern: str | None = replaces(
        unless="first_time",
        max=100,
        valid=_pattern,
        reset=None,
        read=lambda body: None if body.get("pattern") == NEVER else body.get("pattern"),
    )
    first_time: str | None = replaces(
        wire="first_execution_time",
        valid=_moment,
        normal=lambda text: text and _moment(text),
        reset=None,
        read=lambda body: (body.get("first_execution_time") or "")[:16] or None,
        doc="In UTC, as YYYY-MM-DD HH:MM.",
    )
    count: int | None = replaces(
        min=1, wire="remaining_executions", readable=False, doc="How many times it starts the workflow."
    )

    exposes = {"next_execution_time": "In UTC.", "remaining_executions": "Null if there is no end."}

    def check(self) -> Iterable[Complaint]:
        if not self.pattern and (self.count or 1) > 1:
            yield Complaint(("count",), "needs 'pattern', if it is more than 1")

    def read_field(self, field: Field, live: Remote) -> Any:
        return UNSET if SPENT.items() <= live.found.items() else super().read_field(field, live)

    @reads("workflow")
    def read_workflow(self, live: Remote) -> Json:
        body = live.found
        is_by_id = self.workflow and self.workflow.name == body["workflow_id"]
        return _plain(
            {"name": body["workflow_id" if is_by_id else "workflow_name"], "input": body["workflow_input"]}
        )

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        """Mistral deletes one that has run out. That cannot be before it was due."""
        await super().read_all(lives)
        for live in lives:
            due = live.memo.get(DUE)
            if live.body is None and due and _moment(due) <= _soon():
                live.body = {"id": live.id, "name": live.id, **SPENT}
            cls._remember(live)

    @staticmethod
    def _remember(live: Remote) -> None:
        if live.body and live.body.get("remaining_executions"):
            live.memo[DUE] = live.body["next_execution_time"][:16]

    def captured(self, live: Remote, contents: Contents) -> Json:
        """Without what is left of its count, a copy would never end."""
        return {"count": live.found.get("remaining_executions") if self.pattern else None}

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if diffs is None and isinstance(self.first_time, str) and _moment(self.first_time) < _soon():
            raise Refused(f"its first_time must be at least a minute ahead, and {self.first_time} UTC is not")
        if diffs is None or "workflow" in diffs:
            await check_input(live, self.workflow.name, self.workflow.input)

    async def create(self, live: Remote) -> None:
        workflow = await exactly(live.cloud, self.workflow.name)
        start = {"workflow_id": workflow, "workflow_input": self.workflow.input or {}}
        live.take(await self.api.post(live.cloud, self.request_body(live) | start))

    async def wait_until_ready(self, live: Remote) -> None:
        self._remember(live)

    async def write_marker(self, live: Remote) -> None:
        """Mistral takes no change to it."""
