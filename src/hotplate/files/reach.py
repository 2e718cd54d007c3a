"""What the templates that this process applies may reach. A server confines itself, since others write them.

The limit is on the process, and not on a run, so that no thread or later code path is outside it.
"""

from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from hotplate.model.errors import InputError, Refused

Prefix = tuple[str, str, int, str]
_allowed: list[Prefix] | None = None


def confine(allow_urls: Sequence[str] = ()) -> None:
    """From now on, no template reads a local file, uses SSH or another cloud, or fetches any URL but these.

    Each is a prefix, such as "https://images.example.com/public/". Redirects are held to them too.
    """
    global _allowed
    prefixes = [_parts(url) for url in allow_urls]
    for url, prefix in zip(allow_urls, prefixes, strict=True):
        if prefix is None or set("?#@*") & set(url):
            hint = "give a scheme, a host and perhaps a folder, as in https://images.example.com/public/"
            raise InputError(f"'{url.rpartition('@')[2]}' cannot be an allowed URL", hint=hint)
    _allowed = [prefix for prefix in prefixes if prefix]


def is_confined() -> bool:
    return _allowed is not None


def may_fetch(url: str) -> bool:
    if _allowed is None:
        return True
    parts = _parts(url)
    return bool(parts and any(parts[:3] == each[:3] and parts[3].startswith(each[3]) for each in _allowed))


def refuse_if_confined(what: str, hint: str | None = None) -> None:
    if is_confined():
        raise Refused(f"a template from the API cannot {what}", hint=hint)


def _parts(url: str) -> Prefix | None:
    """None for one that is not plainly HTTP, or that a server might read as leaving its folder."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (ValueError, KeyError):
        return None
    path = unquote(parts.path)
    is_odd = "\\" in parts.netloc + path or any(word.startswith("..") for word in path.split("/"))
    if is_odd or parts.scheme not in ("http", "https") or not parts.hostname:
        return None
    return parts.scheme, parts.hostname, port, path.rstrip("/") + "/"
