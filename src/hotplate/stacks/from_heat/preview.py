"""Plans and drift for a stack that Heat still owns. Nothing is written, to the cloud or to the state."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from hotplate import engine
from hotplate.files import read_text
from hotplate.model.plan import Plan
from .. import runs
from ..handle import Handle, in_session
from ..request import from_inputs
from ..session import Session
from ..validation import Document, File
from .heat import find_stack
from .records import translate


def given_values(parameters: Mapping[str, Any], parameter_files: Mapping[str, File]) -> dict[str, Any]:
    return {**parameters, **{key: read_text(Path(file)) for key, file in parameter_files.items()}}


async def _as_ours(session: Session, name: str, given: Mapping[str, Any]) -> Session:
    heat = await find_stack(session.cloud, name)
    session.tracker.context.stack = heat.name
    return await translate(session, heat, given)


def plan(stack: Handle, name: str, template: Document | None, *, check_quota: bool, **inputs: Any) -> Plan:
    """`inputs` are those of `from_inputs`."""
    request = replace(from_inputs(template, **inputs), check_quota=check_quota)
    given = given_values(inputs["parameters"], inputs["parameter_files"])

    async def work(session: Session) -> Plan:
        return await runs.preview(await _as_ours(session, name, given), request, None)

    return in_session(stack, work)


def drift(stack: Handle, name: str, given: Mapping[str, Any]) -> Plan:
    async def work(session: Session) -> Plan:
        tracker = (await _as_ours(session, name, given)).tracker
        return Plan(tracker.context.stack, tuple(engine.drift(tracker)), notices=tuple(tracker.notices))

    return in_session(stack, work)
