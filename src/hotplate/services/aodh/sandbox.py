"""Aodh's alarms. Nothing evaluates them, and no action is ever called."""

import copy
import json
from collections.abc import Mapping
from typing import Any

from hotplate.sandbox import paging
from hotplate.sandbox import schema as s
from hotplate.sandbox.api import Api, announce
from hotplate.sandbox.collection import REQUIRED, UNSET, Collection, Field
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal, Reply

TEXT = s.text(65535)
OPERATOR = s.one_of("lt", "le", "eq", "ne", "ge", "gt")
STATE = s.one_of("ok", "alarm", "insufficient data")
ACTIONS = ("ok_actions", "alarm_actions", "insufficient_data_actions")
SCHEMES = ("http", "https", "zaqar", "trust+http", "trust+https", "trust+zaqar", "trust+heat")


def _error(refusal: Refusal) -> Reply:
    fault = {"faultcode": "Client", "faultstring": refusal.message, "debuginfo": None}
    return Reply(refusal.status, {"error_message": fault})


AODH = Api("alarming", "aodh", "/alarming", "/alarming/v2", _error, announce("/alarming/v2", "v2"))


def _object(fields: Mapping[str, s.Check], **defaults: Any) -> s.Check:
    """What has no default is required."""
    check = s.shape(fields, fields.keys() - defaults.keys())
    return lambda value: {**defaults, **check(value)}


def _threshold(fields: Mapping[str, s.Check], **defaults: Any) -> s.Check:
    common: dict[str, s.Check] = {
        "threshold": lambda number: float(str(number)),
        "comparison_operator": OPERATOR,
    }
    return _object({**common, **fields}, comparison_operator="eq", **defaults)


def _gnocchi(**fields: s.Check) -> s.Check:
    periods = {"evaluation_periods": s.integer(1, 100), "granularity": s.integer(1, 365 * 86400)}
    return _threshold({"aggregation_method": TEXT, **periods, **fields}, evaluation_periods=1, granularity=60)


def _composite(rule: Any) -> Doc:
    if isinstance(rule, dict) and rule.keys() in ({"and"}, {"or"}):
        return {word: s.list_of(_composite)(rules) for word, rules in rule.items()}
    if not isinstance(rule, dict) or rule.get("type") not in THRESHOLDS:
        raise ValueError(f"each rule is joined by 'and' or 'or', and has one of the types {list(THRESHOLDS)}")
    return {"type": rule["type"], **THRESHOLDS[rule["type"]]({k: v for k, v in rule.items() if k != "type"})}


BY_RESOURCES = "gnocchi_aggregation_by_resources_threshold"
THRESHOLDS = {
    "gnocchi_resources_threshold": _gnocchi(metric=TEXT, resource_type=TEXT, resource_id=TEXT),
    "gnocchi_aggregation_by_metrics_threshold": _gnocchi(metrics=s.list_of(TEXT)),
    BY_RESOURCES: _gnocchi(metric=TEXT, resource_type=TEXT, query=TEXT),
    "prometheus": _threshold({"query": TEXT}),
}
TRAIT = _object(
    {"field": TEXT, "op": OPERATOR, "type": s.one_of("string", "integer", "float", "boolean"), "value": TEXT},
    op="eq",
)
RULES = {
    **THRESHOLDS,
    "event": _object({"event_type": TEXT, "query": s.list_of(TRAIT)}, event_type="*", query=[]),
    "composite": _composite,
    "loadbalancer_member_health": _object(
        dict.fromkeys(("pool_id", "stack_id", "autoscaling_group_id"), TEXT)
    ),
}
WINDOW = _object(
    {**dict.fromkeys(("name", "start", "timezone", "description"), TEXT), "duration": s.integer()},
    timezone="",
    description="",
)


class Alarms(Collection):
    api, path, title, owner_keys = AODH, "alarms", "Alarm", ("project_id",)
    times, pages = ("timestamp", "state_timestamp"), paging.Style(by="nothing")
    fields = {
        "name": Field(TEXT, REQUIRED),
        "type": Field(s.one_of(*RULES), REQUIRED),
        "description": Field(TEXT, ""),
        "enabled": Field(s.boolean, True),
        "repeat_actions": Field(s.boolean, False),
        "severity": Field(s.one_of("low", "moderate", "critical"), "low"),
        "state": Field(STATE, "insufficient data"),
        "time_constraints": Field(s.list_of(WINDOW), []),
        **dict.fromkeys(ACTIONS, Field(s.list_of(TEXT), [])),
        **{f"{kind}_rule": Field(check) for kind, check in RULES.items()},
    }

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        """It takes a whole alarm."""
        for name, field in self.fields.items():
            if field.default is REQUIRED and name not in given:
                raise Refusal(400, f"Invalid input for field/attribute {name}. Mandatory field missing.")
            doc.pop(name, None)
            if name in given or field.default is not UNSET:
                doc[name] = copy.copy(given.get(name, field.default))

    def check(self, call: Call, doc: Doc) -> None:
        key = f"{doc['type']}_rule"
        if [name for name in doc if name.endswith("_rule")] != [key]:
            raise Refusal(400, f"{key}, and no other rule, must be set for {doc['type']} type alarm")
        for url in (url for name in ACTIONS for url in doc[name]):
            if (scheme := url.partition(":")[0]) not in (*SCHEMES, "log", "test"):
                raise Refusal(400, f"Unsupported action {url}")
            if scheme not in SCHEMES and not call.admin:
                raise Refusal(401, f"You are not authorized to create action: {url}")
        doc["description"] = doc["description"] or f"{doc['type']} alarm rule"
        for window in doc["time_constraints"]:
            usual = f"Time constraint at {window['start']} lasting for {window['duration']} seconds"
            window["description"] = window["description"] or usual
        if doc["type"] == BY_RESOURCES:
            query = s.checked("rule/query", doc[key]["query"], json.loads)
            if not call.admin:
                doc[key]["query"] = json.dumps(
                    {"and": [{"=": {"created_by_project_id": call.project}}, query]}
                )

    def view(self, call: Call, doc: Doc) -> Doc:
        shown = super().view(call, doc)
        return {"alarm_id": shown.pop("id"), **shown}

    def lists_everyone(self, call: Call) -> bool:
        return False

    def list_page(self, call: Call, *parents: str) -> Any:
        return Reply(200, super().list_page(call)["alarms"])


ALARMS = Alarms()


@AODH.on("PUT", "alarms/{}/state")
def set_state(call: Call, alarm_id: str) -> Reply:
    doc = ALARMS.own(call, alarm_id)
    doc["state"] = s.checked("state", call.json(), STATE)
    ALARMS.touch(call.db, doc)
    return Reply(200, doc["state"])
