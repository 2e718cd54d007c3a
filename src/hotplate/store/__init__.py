"""Where records are kept, and the lock that gives a stack one writer at a time. See docs/state.md."""

import os
import re
from pathlib import Path

from hotplate.cloud import Cloud
from hotplate.files.folders import data_folder
from hotplate.model.errors import InputError
from .backend import Backend
from .store import Store, Stored, Writer

FORMS = "give a file's path, postgresql://USER@HOST/DATABASE, swift://CONTAINER or s3://BUCKET"


def open_store(location: str | os.PathLike[str] | None, cloud: Cloud) -> Store:
    text = os.fspath(location or os.environ.get("HOTPLATE_STATE") or data_folder() / "state.db")
    return Store(_backend(text, cloud))


def _backend(text: str, cloud: Cloud) -> Backend:
    """No message quotes the text, which may hold a password."""
    url = re.fullmatch(r"\s*([A-Za-z][A-Za-z0-9+.-]*)://(.*?)\s*", text, re.DOTALL)
    if url and url[1].lower() in ("postgresql", "postgres"):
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
