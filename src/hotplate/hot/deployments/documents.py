"""What a guest is sent, in the form that Heat's agent knows, and what its reply means. No I/O."""

import json
from collections.abc import Iterator
from typing import Any

from hotplate.model.scrub import masked
from hotplate.model.values import Json

STDOUT, STDERR, CODE = STANDARD = ("deploy_stdout", "deploy_stderr", "deploy_status_code")
GIVEN = (
    "deploy_server_id",
    "deploy_action",
    "deploy_stack_id",
    "deploy_resource_name",
    "deploy_signal_transport",
    "deploy_signal_id",
    "deploy_signal_verb",
)
TAIL_LINES, LINE_LENGTH = 15, 300


def inputs_of(config: Json, values: Json) -> list[Json]:
    """Those that are declared, and then the rest of the values."""
    declared = [
        {**entry, "value": values[entry["name"]] if entry["name"] in values else entry.get("default")}
        for entry in config.get("inputs", ())
    ]
    names = {entry["name"] for entry in declared}
    return declared + as_inputs({name: values[name] for name in values if name not in names})


def as_inputs(values: Json) -> list[Json]:
    return [{"name": name, "type": "String", "value": value} for name, value in values.items()]


def substitute(config: Any, key: str, values: Json) -> Any:
    if isinstance(config, list):
        return [substitute(item, key, values) for item in config]
    if not isinstance(config, dict):
        return config
    if len(config) == 1 and isinstance(config.get(key), str):
        return values.get(config[key])
    return {name: substitute(item, key, values) for name, item in config.items()}


def inputs_asked(config: Any, key: str) -> Iterator[str]:
    if isinstance(config, dict) and len(config) == 1 and isinstance(config.get(key), str):
        yield config[key]
    elif isinstance(config, dict | list):
        for item in config.values() if isinstance(config, dict) else config:
            yield from inputs_asked(item, key)


def stage_of(config: Json, action: str) -> tuple[str, Any]:
    """The hook that runs, and what it is given."""
    if config["group"] != "component":
        return config["group"], config["config"]
    stage = next(each for each in config["config"]["configs"] if action in each["actions"])
    return stage["tool"], stage["config"]


def as_variable(entry: Json) -> str:
    """An input as a script sees it. The agent itself gives Python's spelling to whatever is called a String."""
    value = entry["value"]
    return json.dumps(value) if isinstance(value, dict | list) and entry["type"] != "String" else str(value)


def parse_reply(body: bytes) -> Json:
    """One that makes no sense is a failure."""
    text = body.decode("utf-8-sig", errors="replace")
    try:
        reply = json.loads(text)
    except (ValueError, RecursionError):
        reply = text
    if isinstance(reply, dict | None):
        return reply or {}
    return {CODE: "unknown", STDERR: f"the reply is not a JSON map:\n{text}"}


def outputs_in(reply: Json, config: Json) -> Json:
    declared = (entry["name"] for entry in config.get("outputs", ()))
    return {name: reply[name] for name in declared if name in reply} | {
        key: reply.get(key) for key in STANDARD
    }


def failure_in(reply: Json, config: Json) -> str | None:
    """As in Heat, an error output is a failure by merely being there."""
    causes = [f"exit code {reply[CODE]}"] if reply.get(CODE) and str(reply[CODE]) != "0" else []
    for entry in config.get("outputs", ()):
        if entry.get("error_output") and entry["name"] in reply:
            causes.append(f"the error output {entry['name']}: {' '.join(_tail(reply[entry['name']]))}")
    if not causes:
        return None
    lines = [" and ".join(causes)]
    for key, label in ((STDOUT, "its output"), (STDERR, "its errors")):
        if tail := _tail(reply.get(key) or ""):
            lines += [f"the end of {label}:", *(f"  {line}" for line in tail)]
    return "\n".join(lines)


def _tail(value: Any) -> list[str]:
    """Masked before it is cut, since half a secret would not be known again."""
    return [line[:LINE_LENGTH] for line in masked(str(value)).rstrip().splitlines()[-TAIL_LINES:]]
