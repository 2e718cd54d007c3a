"""Plans and drift for a stack that Heat still owns. Nothing is written, to the cloud or to the state."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hotplate import engine
from hotplate.files import read_text
from hotplate.model.plan import Plan
from .. import runs
from ..request import from_inputs
from ..session import Session
from ..stack import Stack, in_session
from ..validation import File
from .heat import find_stack
from .records import translate


def given_values(parameters: Mapping[str, Any], parameter_files: Mapping[str, File]) -> dict[str, Any]:
    return {**parameters, **{key: read_text(Path(file)) for key, file in parameter_files.items()}}


async def _as_ours(session: Session, name: str, given: Mapping[str, Any]) -> Session:
    heat = await find_stack(session.cloud, name)
    session.tracker.context.stack = heat.name
    return await translate(session, heat, given)


def plan(
    stack: Stack,
    name: str,
    template: File | None,
    *,
    environments: Sequence[File],
    parameters: Mapping[str, Any],
    parameter_files: Mapping[str, File],
    check_quota: bool,
    **limits: Sequence[str],
) -> Plan:
    request = from_inputs(template, environments, parameters, parameter_files, **limits)
    given = given_values(parameters, parameter_files)

    async def work(session: Session) -> Plan:
        return await runs.preview(
            await _as_ours(session, name, given), replace(request, check_quota=check_quota), None
        )

    return in_session(stack, work)


def drift(
    stack: Stack, name: str, parameters: Mapping[str, Any], parameter_files: Mapping[str, File]
) -> Plan:
    given = given_values(parameters, parameter_files)

    async def work(session: Session) -> Plan:
        tracker = (await _as_ours(session, name, given)).tracker
        return Plan(tracker.context.stack, tuple(engine.drift(tracker)), notices=tuple(tracker.notices))

    return in_session(stack, work)
