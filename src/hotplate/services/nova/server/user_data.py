"""From a template's user data to what the guest gets. The same inputs always give the same bytes."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hotplate.files import clean_script, mime
from hotplate.model.errors import InputError
from hotplate.model.values import Json, has_unknown

_ESCAPED = re.compile(r"\\r|\\ufeff", re.IGNORECASE)
LIMIT = 65535  # after base64
FORMATS = ("HEAT_CFNTOOLS", "RAW", "SOFTWARE_CONFIG")
SCRIPT_STARTS = ("#!", "#ps1", "rem cmd", "<powershell>", "<script>")
# Where scripts that were written for Heat, and cfn-init, look for the resource's metadata.
METADATA_FILES = ("/var/lib/heat-cfntools/cfn-init-data", "/var/lib/cloud/data/cfn-init-data")


def encode(text: str) -> str:
    """Binary files reach here as text with escaped bytes."""
    return base64.b64encode(text.encode(errors="surrogateescape")).decode()


def render(text: str, form: str, admin_user: str | None, metadata: Json) -> str:
    if form == "RAW" or not (text or admin_user or metadata):
        return text
    if form == "SOFTWARE_CONFIG" and "os-collect-config" in metadata and is_ignition(text):
        return _with_ignition_files(text, metadata)
    if form == "SOFTWARE_CONFIG" and (not (admin_user or metadata) or is_ignition(text)):
        return text
    return mime.bundle([*_preamble(admin_user, metadata), *_own_parts(text)])


def is_same_once_clean(before: Any, after: Any) -> bool:
    """Whether they differ only in how a script was saved, which is no reason to replace a server."""
    return not has_unknown(after) and bool(before) and _is_same(before, after)


def _is_same(before: Any, after: Any) -> bool:
    import yaml

    if isinstance(before, dict) and isinstance(after, dict):
        return before.keys() == after.keys() and all(_is_same(before[key], after[key]) for key in before)
    if isinstance(before, list | tuple) and isinstance(after, list | tuple):
        return len(before) == len(after) and all(map(_is_same, before, after))
    if not (isinstance(before, str) and isinstance(after, str)):
        return bool(before == after)
    old, new = (clean_script(text).replace("\r\n", "\n").replace("\ufeff", "") for text in (before, after))
    if old.startswith("Content-Type: multipart/") and new.startswith("Content-Type: multipart/"):
        return _is_same(list(mime.pieces_of(old)), list(mime.pieces_of(new)))
    # A script inside YAML or JSON has its line ends escaped. Any other edit there, a comment too, is a change.
    if _ESCAPED.search(old) and not _ESCAPED.search(new) and old.startswith(("#cloud-config\n", '{"')):
        with suppress(yaml.YAMLError, ValueError, RecursionError):
            has_aliases = "*" in re.findall(r"[:-] (.)", old + new)
            return not has_aliases and _is_same(yaml.safe_load(old), yaml.safe_load(new))
    return old == new


def is_ignition(text: str) -> bool:
    try:
        return bool(json.loads(text)["ignition"]["version"])
    except (ValueError, TypeError, KeyError):
        return False


def _with_ignition_files(text: str, metadata: Json) -> str:
    document = json.loads(text)
    storage = document.setdefault("storage", {})
    if not isinstance(storage, dict) or not isinstance(storage.setdefault("files", []), list):
        raise InputError("user_data: Ignition's `storage` must be a map, and its `files` a list")
    entry = {"mode": 0o600, "contents": {"source": f"data:;base64,{encode(json.dumps(metadata))}"}}
    if str(document["ignition"]["version"]).startswith("2."):
        entry["filesystem"] = "root"
    storage["files"] += [{**entry, "path": path} for path in METADATA_FILES]
    return json.dumps(document)


def _preamble(admin_user: str | None, metadata: Json) -> Iterator[Json]:
    if admin_user:
        config = f"#cloud-config\nuser: {json.dumps(admin_user)}\n"
        yield {"config": config, "subtype": "cloud-config", "filename": "admin-user.cfg"}
    if metadata:
        # Not `write_files`, which the user's own cloud-config would replace.
        lines = ["#!/bin/sh", "umask 077"]
        for path in METADATA_FILES:
            data = encode(json.dumps(metadata, sort_keys=True))
            lines.append(f"mkdir -p {path.rpartition('/')[0]} && echo {data} | base64 -d > {path}")
        yield {"config": "\n".join(lines) + "\n", "subtype": "cloud-boothook", "filename": "metadata.sh"}


def _own_parts(text: str) -> Iterator[Json]:
    import email

    if not text.strip():
        return
    is_mime = text.lower().startswith(("content-type:", "mime-version:"))
    if is_mime and email.message_from_bytes(text.encode(errors="surrogateescape")).is_multipart():
        yield {"config": text, "type": "multipart"}
        return
    # For text/plain cloud-init goes by the first line, but Windows' cloudbase-init must be told.
    subtype = "x-shellscript" if text.lower().startswith(SCRIPT_STARTS) else "plain"
    yield {"config": text, "subtype": subtype, "filename": "cfn-userdata"}
