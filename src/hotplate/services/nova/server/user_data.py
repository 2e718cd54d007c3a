"""From a template's user data to what the guest gets. The same inputs always give the same bytes."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hotplate.files import clean_script
from hotplate.hot.types.multipart import MultipartMime
from hotplate.model.values import Json, has_unknown, map_leaves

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
    if form == "SOFTWARE_CONFIG" and (not (admin_user or metadata) or is_ignition(text)):
        return text
    parts = [*_preamble(admin_user, metadata), *_own_parts(text)]
    rendered: str = MultipartMime({"parts": parts}).render()
    return rendered


def is_same_once_clean(before: Any, after: Any) -> bool:
    """Whether they differ only in how a script was saved, which is no reason to replace a server."""
    return not has_unknown(after) and bool(before) and _gist(before) == _gist(after)


def _gist(value: Any) -> Any:
    import email

    import yaml

    if not isinstance(value, str):
        return map_leaves(value, _gist) if isinstance(value, dict | list) else value
    text = clean_script(value).replace("\r\n", "\n").replace("\ufeff", "")
    if text.startswith("Content-Type: multipart/"):
        parts = email.message_from_string(text).walk()
        return [
            (part.get_content_subtype(), part.get_filename(), _gist(data.decode(errors="replace")))
            for part in parts
            if isinstance(data := part.get_payload(decode=True), bytes)
        ]
    # In these, a script's line ends are escaped.
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        if text.startswith("#cloud-config\n") and "*" not in re.findall(r"[:-] (.)", text):
            return "#cloud-config", _gist(yaml.safe_load(text))
        if text.startswith('{"'):
            return "JSON", _gist(json.loads(text))
    return text


def is_ignition(text: str) -> bool:
    try:
        return bool(json.loads(text)["ignition"]["version"])
    except (ValueError, TypeError, KeyError):
        return False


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
