"""Downloading a template. No credentials are sent but those in the URL itself."""

import time
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from hotplate.files.text import MAX_FILE_BYTES, within_limit
from hotplate.model.errors import InputError
from . import limits


def public_name(url: str) -> str:
    """Without the password, and without the query, which may hold a signature."""
    scheme, _, rest = url.partition("://")
    host, slash, path = rest.partition("?")[0].partition("#")[0].partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


def fetch(url: str) -> bytes:
    import ssl

    import requests
    import urllib3

    class Session(requests.Session):
        def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
            prepared_request.headers.pop("Authorization", None)  # and ~/.netrc is not asked for another

    name, deadline = public_name(url), time.monotonic() + limits.FETCH_SECONDS
    data, trusted = bytearray(), ssl.get_default_verify_paths()
    try:
        parts = urlsplit(url)
        login = unquote_to_bytes(parts.username or ""), unquote_to_bytes(parts.password or "")
        with Session() as session:
            reply = session.get(
                url,
                auth=requests.auth.HTTPBasicAuth(*login) if any(login) else lambda request: request,
                headers={"Accept-Encoding": "identity"},
                hooks={"response": _skip_body_of_redirect},
                stream=True,
                timeout=limits.FETCH_SECONDS,
                verify=trusted.cafile or trusted.capath or True,
            )
            with reply:
                if reply.status_code >= 300:
                    raise OSError(f"HTTP Error {reply.status_code}: {reply.reason}")
                while len(data) <= MAX_FILE_BYTES and (chunk := reply.raw.read1(2**16)):
                    data += chunk
                    if time.monotonic() > deadline:
                        raise OSError(f"it took more than {limits.FETCH_SECONDS} seconds")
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
