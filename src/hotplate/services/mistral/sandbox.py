"""Mistral's workflows, executions and cron triggers. No action is run, and no trigger fires."""

import json
import re
import time
from typing import Any

import yaml

from hotplate.sandbox import paging
from hotplate.sandbox import schema as s
from hotplate.sandbox.api import Api, announce
from hotplate.sandbox.collection import REQUIRED, Collection, Field
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, is_uuid, parse_time

MAP = s.rule(lambda value: json.loads(value) if isinstance(value, str) else value, dict)
SPEC = s.shape(
    {
        "type": s.one_of("direct", "reverse"),
        "tasks": s.map_of(s.NAME, s.rule(dict)),
        "tags": s.list_of(s.NAME, unique=True),
        "input": s.list_of(s.anything, unique=True),
    },
    ["tasks"],
    others=True,
)


def _error(refusal: Refusal) -> Reply:
    return Reply(refusal.status, {"faultcode": "Client", "faultstring": refusal.message, "debuginfo": None})


MISTRAL = Api("workflow", "mistral", "/workflow/v2", "/workflow/v2", _error, announce("/workflow/v2", "v2.0"))


class Entries(Collection):
    api, owner_keys, times = MISTRAL, ("project_id",), ("created_at", "updated_at")
    pages, update_method, null_is_default = paging.Style(links="top"), "", True
    maps: tuple[str, ...] = ()  # shown as JSON in a string

    def need(self, call: Call, *ids: Any) -> Doc:
        named = (doc for doc in call.db.find(self.kind, "name", ids[-1]) if self.visible(call, doc))
        return next(named, None) or super().need(call, *ids)

    def filtered_by(self, call: Call) -> dict[str, list[str]]:
        asked = super().filtered_by(call) | {"tags": call.query.get("tags", [])}
        return {key: [each.removeprefix("eq:") for each in values] for key, values in asked.items() if values}

    def derived(self, call: Call, doc: Doc) -> Doc:
        return {key: json.dumps(doc[key]) for key in self.maps}


class Workflows(Entries):
    path, title, unique = "workflows", "Workflow", ("name", "_project")
    fields = {"name": Field(s.NAME, REQUIRED), "definition": Field(s.text(2**24)), "tags": Field(s.anything)}
    computed = {"scope": "private", "namespace": "", "_spec": {}}
    made_up = (
        "workflow",
        {"definition": "version: '2.0'\nmade_up: {tasks: {one: {action: std.noop}}}", "tags": []},
    )

    def route(self, path: str) -> None:
        super().route(path)
        self.api.on("PUT", path + "/{}")(self._put)

    def derived(self, call: Call, doc: Doc) -> Doc:
        """One that was made up takes any input, so it tells of none."""
        spec = doc["_spec"]
        interface = {"input": spec.get("input", []), "output": list(spec.get("output", ()))}
        return {} if doc.get("_made_up") else {"interface": json.dumps(interface)}

    def _read(self, call: Call) -> tuple[Doc, Doc]:
        if call.headers.get("accept") == "application/json":
            raise Refusal(406, "Not Acceptable")
        try:
            document = yaml.safe_load(text := call.content.data.decode())
        except (ValueError, yaml.YAMLError) as error:
            raise Refusal(400, f"Definition could not be parsed: {error}") from None
        if not isinstance(document, dict) or document.pop("version", None) != "2.0" or len(document) != 1:
            raise Refusal(400, "Invalid DSL: the sandbox takes one workflow, of version '2.0'")
        [(name, spec)] = document.items()
        spec = s.checked("definition", spec, SPEC)
        if is_uuid(name) or any(
            value in ("", [], {}) for part in (spec, *spec["tasks"].values()) for value in part.values()
        ):
            raise Refusal(400, "Invalid DSL: the name is a UUID, or a value is empty")
        return {"name": name, "definition": text, "tags": spec.get("tags", [])}, spec

    def post(self, call: Call, *parents: str) -> Reply:
        sent, spec = self._read(call)
        return Reply(201, {"workflows": [self.view(call, self.make(call, sent, _spec=spec))]})

    def _put(self, call: Call, key: str) -> Doc:
        doc, (sent, spec) = self.own(call, key), self._read(call)
        doc.update(sent, _spec=spec, scope=call.arg("scope", "private"))
        self.touch(call.db, doc)
        return self.view(call, doc)

    def release(self, call: Call, doc: Doc) -> None:
        if any(trigger["workflow_id"] == doc["id"] for trigger in call.db.find(CRON_TRIGGERS.kind)):
            raise Refusal(400, "Can't delete workflow that has cron triggers associated.")

    def started(self, call: Call, doc: Doc, given: Doc) -> Doc:
        """Completes a request to start one, and gives its definition."""
        workflow = self.need(call, doc["workflow_id"] or doc["workflow_name"])
        doc.update(workflow_id=workflow["id"], workflow_name=workflow["name"])
        declared = workflow["_spec"].get("input", [])
        needed = {each for each in declared if isinstance(each, str)}
        known = needed.union(*(each for each in declared if isinstance(each, dict)))
        if not (needed <= given.keys() <= known or workflow.get("_made_up")):
            odd = f"missing={sorted(needed - given.keys())}, unexpected={sorted(given.keys() - known)}"
            raise Refusal(400, f"Invalid input [name={workflow['name']}, {odd}]")
        spec: Doc = workflow["_spec"]
        return spec


WORKFLOWS = Workflows()
STARTING = {"workflow_id": Field(s.TEXT, ""), "workflow_name": Field(s.TEXT, "")}


def _evaluated(value: Any, given: Doc) -> Any:
    """Of expressions, only one that is just an input has a value here."""
    if isinstance(value, dict):
        return {key: _evaluated(item, given) for key, item in value.items()}
    match = re.fullmatch(r"<% *\$\.(\w+) *%>", value) if isinstance(value, str) else None
    return given.get(match[1], value) if match else value


class Executions(Entries):
    path, title, maps = "executions", "WorkflowExecution", ("input", "params", "output")
    fields = {
        **STARTING,
        "id": Field(s.uuid),
        "description": Field(s.TEXT, ""),
        "input": Field(MAP, {}),
        "params": Field(MAP, {}),
    }
    computed = {"output": {}, "state_info": None}
    pending = {"create": {"state": "RUNNING"}}

    def post(self, call: Call, *parents: str) -> Reply:
        earlier = call.db.get(self.kind, self.checked(call, call.json(), "create").get("id"))
        return self.reply(call, "create", self.need(call, earlier["id"])) if earlier else super().post(call)

    def prepare(self, call: Call, doc: Doc) -> None:
        doc["_spec"] = WORKFLOWS.started(call, doc, doc["input"])

    def finish(self, db: Store, doc: Doc) -> None:
        first: Doc = next(iter(doc["_spec"].get("tasks", {}).values()), {})
        is_doomed = first.get("action") == "std.fail" and "on-error" not in first
        if is_doomed:
            doc.update(state="ERROR", state_info="Fail action expected exception.")
        else:
            doc.update(state="SUCCESS", output=_evaluated(doc["_spec"].get("output", {}), doc["input"]))


EXECUTIONS = Executions()


class CronTriggers(Entries):
    path, title, unique = "cron_triggers", "Cron trigger", ("name", "_project")
    maps = ("workflow_input", "workflow_params")
    fields = {
        **STARTING,
        "name": Field(s.text(200, 1), REQUIRED),
        "pattern": Field(s.text(100, 1), None),
        "first_execution_time": Field(s.text(pattern=r"\d{4}-\d\d-\d\d \d\d:\d\d"), None),
        "remaining_executions": Field(s.integer(1), None),
        "workflow_input": Field(MAP, {}),
        "workflow_params": Field(MAP, {}),
    }

    def prepare(self, call: Call, doc: Doc) -> None:
        first = doc["first_execution_time"] = (
            doc["first_execution_time"] and f"{doc['first_execution_time']}:00"
        )
        if not (first or doc["pattern"]) or (first and parse_time(first) < time.time() + 60):
            raise Refusal(
                400, "It needs a pattern, or a first_execution_time at least 1 minute in the future."
            )
        if not doc["pattern"]:
            doc.update(pattern="0 0 30 2 0", remaining_executions=1)
        tomorrow = time.strftime("%Y-%m-%d %H:%M:00", time.gmtime(time.time() + 86400))
        doc["next_execution_time"] = first or tomorrow
        WORKFLOWS.started(call, doc, doc["workflow_input"])


CRON_TRIGGERS = CronTriggers()
