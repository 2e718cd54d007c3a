"""Downloading. No credentials are sent but those in the URL itself."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote_to_bytes, urlsplit

from hotplate.model.errors import InputError
from . import reach
from .text import MAX_FILE_BYTES, within_limit

if TYPE_CHECKING:
    import requests

FETCH_SECONDS = 30


def public_name(url: str) -> str:
    """Without the password, and without the query, which may hold a signature."""
    scheme, _, rest = url.partition("://")
    host, slash, path = rest.partition("?")[0].partition("#")[0].partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


@contextmanager
def opened(url: str, silence_seconds: float, *, keeps_login: bool = False) -> Iterator["requests.Response"]:
    """A reply whose body is yet to be read. With `keeps_login`, a redirect to the same server gets the login too."""
    import ssl

    import requests

    class Session(requests.Session):
        def send(self, request: Any, **options: Any) -> "requests.Response":
            if not reach.may_fetch(request.url):
                hint = "its operator can allow that with --allow-url"
                raise InputError(f"this server may not fetch {public_name(request.url)}", hint=hint)
            return super().send(request, **options)

        def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
            is_elsewhere = self.should_strip_auth(response.url, prepared_request.url)  # type: ignore[no-untyped-call]
            if is_elsewhere or not keeps_login:
                prepared_request.headers.pop("Authorization", None)  # and ~/.netrc is not asked for another

    parts, trusted = urlsplit(url), ssl.get_default_verify_paths()
    login = unquote_to_bytes(parts.username or ""), unquote_to_bytes(parts.password or "")
    with Session() as session:
        reply = session.get(
            url,
            auth=requests.auth.HTTPBasicAuth(*login) if any(login) else lambda request: request,
            headers={"Accept-Encoding": "identity", "User-Agent": "hotplate"},
            hooks={"response": _skip_body_of_redirect},
            stream=True,
            timeout=silence_seconds,
            verify=os.environ.get("REQUESTS_CA_BUNDLE") or trusted.cafile or trusted.capath or True,
        )
        with reply:
            yield reply


def fetch(url: str, *, keeps_login: bool = False) -> bytes:
    """A small file."""
    import requests
    import urllib3

    name, deadline, data = public_name(url), time.monotonic() + FETCH_SECONDS, bytearray()
    try:
        with opened(url, FETCH_SECONDS, keeps_login=keeps_login) as reply:
            if reply.status_code >= 300:
                raise OSError(f"HTTP Error {reply.status_code}: {reply.reason}")
            while len(data) <= MAX_FILE_BYTES and (chunk := reply.raw.read1(2**16)):
                data += chunk
                if time.monotonic() > deadline:
                    raise OSError(f"it took more than {FETCH_SECONDS} seconds")
    except requests.exceptions.InvalidSchema:
        raise InputError(f"cannot fetch {name}: a redirect or a proxy is not http or https") from None
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        raise InputError(f"cannot fetch {name}: {_cause(error)}") from None
    return within_limit(bytes(data), name)


def _skip_body_of_redirect(reply: Any, **_: Any) -> None:
    """It would be read whole, however long it is."""
    if reply.is_redirect:
        reply.close()


def _cause(error: BaseException) -> str:
    """The innermost reason, since the outer ones quote the whole URL."""
    if isinstance(error, ValueError):
        return "the URL is not valid"
    while inner := error.__cause__ or error.__context__:
        error = inner
    return "the reply was cut short" if "Incomplete" in type(error).__name__ else str(error)
