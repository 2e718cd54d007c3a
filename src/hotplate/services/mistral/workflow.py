from collections.abc import Iterable, Mapping
from typing import Any

from hotplate.cloud.collection import Remote
from hotplate.cloud.markers import InTags
from hotplate.cloud.named_once import NamedOnce
from hotplate.model.coerce import Complaint
from hotplate.model.contents import Contents
from hotplate.model.declaration import attribute, reads
from hotplate.model.fields import GENERATED, Field, matching, refused, replaces, unordered, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from . import EXECUTIONS, MISTRAL, WORKFLOW, WORKFLOWS, decoded, definition
from .tasks import Task, TaskDefaults, by_name, faults, to_language

TOLD = ("id", "workflow_name", "created_at", "updated_at", "state", "input", "output")
_NAME = matching(r"(?!version\Z|(?:-*[0-9a-fA-F]){32}\Z).+", "Mistral takes no workflow named '{}'")


class Workflow(NamedOnce, name="OS::Mistral::Workflow"):
    """Tasks that Mistral runs when something starts them. `get_resource` gives its name."""

    api = WORKFLOWS
    kind = WORKFLOW
    example = "type: direct\ntasks:\n  - {name: greet, action: std.echo output='hello'}"

    name: str = replaces(GENERATED, unique=True, max=255, valid=_NAME)
    type: str = updates(required=True, choices=["direct", "reverse"])
    description: str | None = updates()
    tags: list[str] = updates(normal=unordered)
    input: dict[str, Any] = updates(doc="Mistral gets the names. The values are only for `data`.")
    output: dict[str, Any] = updates(doc="What an execution gives. It may hold expressions.")
    tasks: list[Task] = updates(required=True, min=1, normal=by_name)
    task_defaults: TaskDefaults | None = updates(normal=lambda values: to_language(values) or None)
    params: dict[str, Any] = updates(wire=None, doc="Only Heat's signals use it, so it draws a notice.")
    use_request_body_as_input: bool = refused(
        "it is about Heat's signals, and a workflow takes none here", False
    )

    @attribute("data", from_inputs=True)
    def data(self) -> Json:
        """Its `name` and `input`, as a cron trigger takes them."""
        return {"name": self.name, "input": self.input}

    @attribute("executions")
    async def executions(self, live: Remote) -> list[Json]:
        """Those that Mistral still has, whoever started them."""
        found = await EXECUTIONS.list(live.cloud, {"workflow_id": live.found["uuid"], "include_output": True})
        return [decoded({key: body.get(key) for key in TOLD}, "input", "output") for body in found]

    @attribute("alarm_url")
    async def alarm_url(self, live: Remote) -> None:
        """Null, since only Heat could answer at it. An alarm can write to a queue that has a MistralTrigger."""
        live.warn(
            "its alarm_url is null, since only Heat could answer there; to let an alarm start it, "
            "give the alarm an OS::Zaqar::Queue that has an OS::Zaqar::MistralTrigger"
        )

    def check(self) -> Iterable[Complaint]:
        return faults(self.tasks, self.task_defaults, self.type == "direct")

    def read_field(self, field: Field, live: Remote) -> Any:
        if field.name not in definition.KEYS or field.name in ("tags", "input"):
            return super().read_field(field, live)
        return definition.properties_of(definition.spec_of(live.found))[field.name]

    @reads("input")
    def read_input(self, live: Remote) -> Json:
        names = definition.properties_of(definition.spec_of(live.found))["input"]
        return {name: (live.resource.input or {}).get(name) for name in names}

    def why_not_captured(self, live: Remote, contents: Contents) -> str | None:
        return definition.beyond_templates(definition.spec_of(live.found))

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        if self.params and (diffs is None or "params" in diffs):
            live.warn("only Heat's signals would use its params; give them to whatever starts it")
        await super().preflight(live, diffs)

    async def create(self, live: Remote) -> None:
        text = definition.text(self.name, {**self.raw, "tags": InTags().marked(self.tags, live.marker)}, {})
        reply = await MISTRAL.on(live.cloud).post(self.api.path, data=text, headers=definition.TEXT)
        live.take(self.api.unwrap(reply["workflows"][0]))

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        if diffs.keys() & definition.KEYS:
            await super().update_fields(live, diffs)

    async def put(self, live: Remote, body: Json) -> None:
        text = definition.text(live.id, body, definition.spec_of(live.found))
        options = {"data": text, "headers": definition.TEXT, "query": {"scope": live.found["scope"]}}
        reply = await MISTRAL.on(live.cloud).put(self.api.path, live.found["uuid"], **options)
        live.take(self.api.unwrap(reply))
