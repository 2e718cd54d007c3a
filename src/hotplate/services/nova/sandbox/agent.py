"""The agent of a guest that does not exist. It runs nothing, and answers each software deployment once."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any

from hotplate.sandbox import work
from hotplate.sandbox.store import Doc, Store

# Anywhere in a config or its inputs, or in the server's user data or metadata, or its image's properties.
_WISH = re.compile(r"sandbox: ?(fail|hang)\b")
_MADE_UP: dict[str, Any] = {"Number": "0", "Boolean": "false", "Json": "{}"}


def _entries(data: bytes) -> list[Doc]:
    if not data.startswith(b"{") or b'"os-collect-config"' not in data:
        return []
    try:
        return [
            entry for entry in json.loads(data)["deployments"] if {"id", "inputs", "outputs"} <= entry.keys()
        ]
    except (ValueError, KeyError, TypeError, AttributeError):
        return []


def replies(db: Store, earlier: bytes, data: bytes) -> Iterator[tuple[str, bytes]]:
    """What is put where, now that an object has changed. The server's console tells of each run."""
    entries = _entries(data)
    seen = {entry["id"] for entry in _entries(earlier)} if entries else set()
    for entry in entries if entries and db.setting("agents", True) else ():
        inputs = {each["name"]: each["value"] for each in entry["inputs"]}
        server = db.get("server", str(inputs.get("deploy_server_id")))
        line = (
            f"deployment {inputs.get('deploy_resource_name')} {inputs.get('deploy_action')} {entry['id']}\n"
        )
        if entry["id"] in seen or (server and line.encode() in db.blob(server)):
            continue
        if server:
            db.put_blob(server, db.blob(server) + line.encode())
        reply = _reply(db, entry, server or {}, str(inputs.get("deploy_action")))
        if reply and "deploy_signal_id" in inputs:
            yield inputs["deploy_signal_id"], json.dumps(reply).encode()


def _reply(db: Store, entry: Doc, server: Doc, action: str) -> Doc | None:
    config = entry.get("config")
    if entry.get("group") == "component" and isinstance(config, dict):
        config = [each for each in config["configs"] if action in each["actions"]]
    image = db.get("image", server.get("image") or "") or {}
    user_data = base64.b64decode(server.get("user_data") or "").decode(errors="replace")
    wish = _WISH.search(
        json.dumps(
            [config, entry["inputs"], server.get("metadata"), image.get("_properties"), user_data]
        ).replace('"', "")
    )
    if wish and wish[1] == "hang":
        return None
    failure = (
        f"it fails, since it met '{wish[0]}'"
        if wish
        else work.planned_failure(db, "guest", server.get("name"))
    )
    outputs = {
        each["name"]: _MADE_UP.get(each.get("type"), f"{each['name']} from the sandbox")
        for each in entry["outputs"]
        if not (failure or each.get("error_output"))
    }
    return {
        **outputs,
        "deploy_stdout": "",
        "deploy_stderr": failure or "",
        "deploy_status_code": int(bool(failure)),
    }
