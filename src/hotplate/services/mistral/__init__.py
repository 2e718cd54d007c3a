"""Mistral: workflows, and what starts them."""

import json
from collections.abc import Mapping
from typing import Any

from hotplate.cloud import Cloud, Service
from hotplate.cloud.lookup import is_uuid, kind
from hotplate.cloud.markers import InMetadata, InTags
from hotplate.cloud.rest import Rest
from hotplate.model.errors import InputError, closest
from hotplate.model.live import LiveObject
from hotplate.model.values import Json, Unknown

MISTRAL = Service("Mistral", "workflow", "/v2", probe="workflows")


def decoded(body: Json, *keys: str) -> Json:
    """Mistral sends maps as JSON inside strings."""
    return body | {key: json.loads(body[key]) for key in keys if isinstance(body.get(key), str)}


def _is_own(cloud: Cloud, body: Json) -> bool:
    return body["project_id"] == cloud.project_id and not body.get("namespace")


class ByName(Rest):
    """As in Heat, an object's id is its name. Writes go by its `uuid`.

    Mistral also answers to a name with another project's object: a public one, or for an administrator any.
    """

    def _completed(self, body: Json) -> Json:
        return {**decoded(body, "workflow_input", "workflow_params"), "uuid": body["id"], "id": body["name"]}

    async def get(self, cloud: Cloud, object_id: str) -> Json | None:
        found = await super().get(cloud, object_id)
        if found is None or _is_own(cloud, found):
            return found
        namesakes = await self.list(cloud, {"name": f"eq:{object_id}"})
        return namesakes[0] if namesakes else None

    async def delete(self, cloud: Cloud, object_id: str, **options: Any) -> bool:
        found = await self.get(cloud, object_id)
        return found is not None and await super().delete(cloud, found["uuid"], **options)

    async def list(self, cloud: Cloud, query: Mapping[str, Any] | None = None) -> list[Json]:
        listed = await super().list(cloud, {**(query or {}), **self.own(cloud)})
        return [body for body in listed if _is_own(cloud, body)]


WORKFLOWS = ByName(
    MISTRAL, "workflows", is_wrapped=False, id_key="name", marker=InTags(), project_filter="project_id"
)
CRON_TRIGGERS = ByName(
    MISTRAL,
    "cron_triggers",
    is_wrapped=False,
    id_key="name",
    marker=InMetadata("workflow_params", can_filter=False),
    project_filter="project_id",
)
EXECUTIONS = Rest(MISTRAL, "executions", is_wrapped=False)


async def _workflows(cloud: Cloud, text: str | None) -> list[Json]:
    if text is None:
        return await WORKFLOWS.list(cloud)
    found = await MISTRAL.on(cloud).get_or_none(WORKFLOWS.path, text)
    if found is None:
        return []
    return [{"id": found["name"] if is_uuid(text) and _is_own(cloud, found) else text, "name": text}]


async def exactly(cloud: Cloud, workflow: str) -> str:
    """What to start a workflow by, so that the project's own goes before another's of its name."""
    own = await WORKFLOWS.get(cloud, workflow)
    return own["uuid"] if own else workflow


async def _declared_inputs(live: LiveObject, workflow: Any) -> list[Any] | None:
    """As they will be once the plan is applied: each a name, or a map of a name to its default."""
    if planned := live.peers.by_type.get("OS::Mistral::Workflow", {}).get(workflow):
        existing = live.neighbour(workflow) if isinstance(workflow, str) else None
        if not (existing and existing.body) or "input" in live.peers.diffs.get(workflow, ()):
            return None if isinstance(planned.input, Unknown) else list(planned.input or ())
    if not isinstance(workflow, str):
        return None
    found = await WORKFLOWS.get(live.target, workflow)
    found = found or await MISTRAL.on(live.target).get_or_none(WORKFLOWS.path, workflow)
    declared: list[Any] | None = (decoded(found or {}, "interface").get("interface") or {}).get("input")
    return declared


async def check_input(live: LiveObject, workflow: Any, given: Any) -> None:
    """For a preflight: raise if Mistral would not start the workflow with this input."""
    if isinstance(given, Unknown) or (declared := await _declared_inputs(live, workflow)) is None:
        return
    names = [next(iter(each)) if isinstance(each, dict) else each for each in declared]
    if unexpected := [name for name in given or () if name not in names]:
        raise InputError(
            f"its workflow has no input {', '.join(map(repr, unexpected))}",
            hint=closest(unexpected[0], names) or f"it takes: {', '.join(names) or 'none'}",
        )
    if missing := [name for name in declared if isinstance(name, str) and name not in (given or ())]:
        raise InputError(
            f"its workflow needs the input {', '.join(map(repr, missing))}",
            hint="give it here: the values under a workflow's own `input` do not reach Mistral",
        )


WORKFLOW = kind("workflow", _workflows, WORKFLOWS.features)
CONSTRAINTS = {"mistral.workflow": WORKFLOW}
