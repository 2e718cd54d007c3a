"""Puts the doctor's questions, all at once. A failure is a finding, and stops no other question."""

import asyncio
import os
import platform
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from hotplate.cloud import Cloud, briefly
from hotplate.cloud.connections import Clouds, settings_behind
from hotplate.model.errors import HotplateError, InputError, OperationError, Problem
from hotplate.model.scrub import Scrubber
from hotplate.model.tasks import gather
from hotplate.model.values import Secret
from hotplate.runtime import Runtime, run
from hotplate.store import open_store
from hotplate.store.sqlite import Sqlite
from .. import runs
from ..request import Request, from_inputs
from ..session import DESTROYED, Settings, open_stack
from ..validation import Document, File
from . import signals
from .report import Checkup, LoginCheck, StateCheck, TemplateCheck
from .survey import Survey

SERVICE_SECONDS = 5.0
LONGEST_SECONDS = 10.0  # for the state, and for each request of the template's plan


def doctor(
    template: Document | None = None,
    *,
    environments: Sequence[Document] = (),
    parameters: Mapping[str, Any] | None = None,
    parameter_files: Mapping[str, File] | None = None,
    cloud: str | None = None,
    state: File | None = None,
) -> Checkup:
    """Who you are, what the cloud serves, whether the state works, and whether a template could run as a new stack.

    It only reads. What is wrong is in the result, and is not raised.
    """
    if template is None and (environments or parameters or parameter_files):
        raise InputError("environments and parameters only go with a template", hint="give one with -t FILE")

    def request() -> Request:
        return from_inputs(template, environments, parameters, parameter_files)

    settings = Settings(cloud, state)
    return run(lambda runtime: _examine(runtime, settings, None if template is None else request))


async def _examine(runtime: Runtime, settings: Settings, request: Callable[[], Request] | None) -> Checkup:
    software = {"hotplate": _own_version(), "python": platform.python_version(), "system": platform.system()}
    name = settings.cloud or os.environ.get("OS_CLOUD") or None
    login = LoginCheck(name, "--os-cloud" if settings.cloud else name and "OS_CLOUD", *settings_behind(name))
    clouds, scrubber = Clouds(fresh=True), Scrubber()
    try:
        with briefly(SERVICE_SECONDS):
            try:
                cloud = await clouds.connect(settings.cloud)
            except HotplateError as error:
                found = Checkup(software, replace(login, problem=error.problems[0]))
            else:
                scrubber.learn(Secret(cloud.grant.token))
                survey = Survey(cloud)
                services, quotas, lacks, state, template, *ways = await gather(
                    survey.services(),
                    survey.quotas(),
                    survey.lacks(),
                    _state(settings, cloud, survey.notices),
                    _template(runtime, settings, request),
                    signals.by_console(cloud, survey),
                    signals.by_temporary_url(cloud, survey),
                )
                notices = (*clouds.notices, *sorted(survey.notices))
                checks = tuple(services), tuple(quotas), state, tuple(lacks), tuple(ways), template, notices
                found = Checkup(software, _logged_in(login, cloud), *checks)
    finally:
        clouds.close()
    scrubbed: Checkup = _scrubbed(found, scrubber)
    return scrubbed


def _own_version() -> str:
    try:
        return metadata.version("hotplate")
    except metadata.PackageNotFoundError:
        return "(not installed)"


def _logged_in(login: LoginCheck, cloud: Cloud) -> LoginCheck:
    grant = cloud.grant
    return replace(
        login,
        user=grant.user_name,
        project=grant.project_name,
        project_id=grant.project_id,
        roles=tuple(sorted(grant.roles)),
        region=grant.region,
        interface=grant.interface,
        certificates=grant.authorities if grant.is_tls else "",
    )


async def _state(settings: Settings, cloud: Cloud, notices: list[str]) -> StateCheck:
    """Locking is a write, so it is not tried."""
    where = "the state"
    try:
        store = open_store(settings.state, cloud)
        where = store.backend.where
        try:
            stacks = await asyncio.wait_for(store.stacks(cloud.project_id, cloud.region), LONGEST_SECONDS)
            await asyncio.wait_for(
                store.backend.check_privacy(cloud.project_id, cloud.region), LONGEST_SECONDS
            )
        except asyncio.TimeoutError:
            raise OperationError(f"{where} did not answer within {LONGEST_SECONDS:g} s") from None
        finally:
            await store.close()
    except HotplateError as error:
        return StateCheck(where, problem=error.problems[0])
    if store.exposes_secrets:
        notices.append(f"others can read {where}, so a stack with secrets needs HOTPLATE_STATE_KEY")
    problem = _unwritable(store.backend.path) if isinstance(store.backend, Sqlite) else None
    return StateCheck(where, sum(stack.status != DESTROYED for stack in stacks), problem)


def _unwritable(file: Path) -> Problem | None:
    folder = next(place for place in file.absolute().parents if os.path.exists(place))
    if not folder.is_dir():
        return Problem(f"the state file {file} cannot be made, since {folder} is not a folder")
    closed = [place for place in (file, folder) if os.path.exists(place) and not os.access(place, os.W_OK)]
    return Problem(f"you may not write to {closed[0]}, as the state needs") if closed else None


async def _template(
    runtime: Runtime, settings: Settings, request: Callable[[], Request] | None
) -> TemplateCheck | None:
    """By planning it under a name that no stack has."""
    if request is None:
        return None
    try:
        with briefly(LONGEST_SECONDS):
            asked = request()
            async with open_stack(f"doctor-{secrets.token_hex(4)}", settings, runtime) as session:
                plan = await runs.preview(session, asked, None)
                session.refuse_to_expose(asked.loaded)
    except HotplateError as error:
        return TemplateCheck(tuple(error.problems))
    return TemplateCheck(notices=plan.notices)


def _scrubbed(value: Any, scrubber: Scrubber) -> Any:
    """A gateway's error page may repeat the token, and a URL may hold a password."""
    if is_dataclass(value) and not isinstance(value, type):
        return replace(
            value, **{each.name: _scrubbed(getattr(value, each.name), scrubber) for each in fields(value)}
        )
    if type(value) is tuple:
        return tuple(_scrubbed(item, scrubber) for item in value)
    return scrubber.text(value) if isinstance(value, str) else value
