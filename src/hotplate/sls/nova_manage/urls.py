"""A cell's two URLs."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

from hotplate.model.values import Json

# For a new cell that is given only some of the parts.
DEFAULT_PARTS = {"db_engine": "mysql", "db_user": "nova", "db_address": "0.0.0.0", "db_name": "nova_upgrade"}
DATABASE_PARTS = (*DEFAULT_PARTS, "db_password", "db_query_params")
_DATABASE = re.compile(
    r"(?P<db_engine>[^:]*)://(?:(?P<db_user>[^:/@]*)(?::(?P<db_password>.*))?@)?"
    r"(?P<db_address>[^/?@]*)(?:/(?P<db_name>[^?]*))?(?:\?(?P<db_query_params>.*))?",
    re.DOTALL,
)
_PLACEHOLDER = re.compile(r"\{[a-z]+[0-9]*\}")


def driver(engine: str) -> str:
    return "mysql+pymysql" if engine == "mysql" else engine


def with_charset(query: Mapping[str, str]) -> dict[str, str]:
    return {"charset": "utf8", **query}


def database_parts(url: str) -> Json:
    match = _DATABASE.fullmatch(url)
    parts: Json = match.groupdict("") if match else dict.fromkeys(DATABASE_PARTS, "")
    parts["db_query_params"] = dict(parse_qsl(parts["db_query_params"], keep_blank_values=True))
    return parts | {key: unquote(parts[key]) for key in ("db_user", "db_password")}


def database_url(parts: Mapping[str, Any]) -> str:
    login = _login(parts["db_user"], parts.get("db_password"))
    query = _query(parts.get("db_query_params"))
    return f"{driver(parts['db_engine'])}://{login}{parts['db_address']}/{parts['db_name']}{query}"


def transport_url(
    engine: str,
    user: str,
    password: str,
    hosts: Sequence[tuple[str, int]],
    virtual_host: str,
    query: Json | None,
) -> str:
    names = (
        f"[{host}]:{port}" if ":" in host and "[" not in host else f"{host}:{port}" for host, port in hosts
    )
    servers = ",".join(_login(user, password) + name for name in names)
    return f"{engine}://{servers}/{quote(virtual_host)}{_query(query)}"


def _login(user: str, password: str | None) -> str:
    secret = f":{quote(password, safe='')}" if password else ""
    return f"{quote(user, safe='')}{secret}@" if user or secret else ""


def _query(parameters: Mapping[str, Any] | None) -> str:
    return f"?{urlencode(parameters, quote_via=quote, safe='/')}" if parameters else ""


def has_password(url: str) -> bool:
    return ":" in url.partition("://")[2].rpartition("@")[0]


def is_template(url: str) -> bool:
    """Nova fills in `{username}` and the like from each service's own nova.conf."""
    return _PLACEHOLDER.search(url) is not None


def could_give(declared: str, listed: str) -> bool:
    """Whether `list_cells` shows the declared URL. It shows a template filled in."""
    pattern = ".*".join(re.escape(unquote(piece)) for piece in _PLACEHOLDER.split(declared))
    return re.fullmatch(pattern, unquote(listed)) is not None
