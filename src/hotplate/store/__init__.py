"""Where records are kept, and the lock that gives a stack one writer at a time. See docs/state.md."""

import os
import re
from pathlib import Path
from typing import Any

from hotplate.cloud import Cloud
from hotplate.files.folders import data_folder
from hotplate.model.errors import InputError
from .backend import Backend
from .store import Store, Stored, Writer

FORMS = "give a file's path, postgresql://USER@HOST/DATABASE, swift://CONTAINER or s3://BUCKET"
_URL = re.compile(r"\s*([A-Za-z][A-Za-z0-9+.-]*)://(.*?)\s*", re.DOTALL)
_POSTGRESQL = ("postgresql", "postgres")


def open_store(location: str | os.PathLike[str] | None, cloud: Cloud) -> Store:
    return Store(_backend(_chosen(location), cloud))


def shared_place(location: str | None) -> Path | dict[str, Any]:
    """For a server, which keeps more beside the state: its file, or how to connect to its PostgreSQL."""
    url = _URL.fullmatch(text := _chosen(location))
    if url and url[1].lower() in _POSTGRESQL:
        from .postgresql import settings_of

        return settings_of(url[2])
    if url:
        raise InputError(
            "a server keeps its state in a file or in PostgreSQL", hint="`hotplate state` moves stacks there"
        )
    return Path(os.path.expanduser(text))


def _chosen(location: str | os.PathLike[str] | None) -> str:
    return os.fspath(location or os.environ.get("HOTPLATE_STATE") or data_folder() / "state.db")


def _backend(text: str, cloud: Cloud) -> Backend:
    """No message quotes the text, which may hold a password."""
    url = _URL.fullmatch(text)
    if url and url[1].lower() in _POSTGRESQL:
        from .postgresql import PostgreSQL

        return PostgreSQL(url[2])
    if url and url[1].lower() == "swift":
        from .swift import Swift

        return Swift(url[2], cloud.route)
    if url and url[1].lower() == "s3":
        from .s3 import S3

        return S3(url[2])
    if url:
        raise InputError(f"state cannot be kept at a {url[1]}:// address", hint=FORMS)
    if re.search(
        r"://|^\W*(postgres|postgresql|swift|s3):|(^|\s)(host|dbname|password)\s*=", text, re.IGNORECASE
    ):
        raise InputError("the place given for the state is neither a path nor a whole URL", hint=FORMS)
    from .sqlite import Sqlite

    return Sqlite(Path(os.path.expanduser(text)), is_real=not (cloud and cloud.route.transport))
