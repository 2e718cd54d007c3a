"""Downloading a template. No credentials are sent but those in the URL itself."""

import base64
import time
from urllib.parse import quote, unquote, urlsplit

from hotplate.files.text import MAX_FILE_BYTES, within_limit
from hotplate.model.errors import InputError

from . import limits


def public_name(url: str) -> str:
    """Without the password, and without the query, which may hold a signature."""
    scheme, _, rest = url.partition("://")
    host, slash, path = rest.partition("?")[0].partition("#")[0].partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


def fetch(url: str) -> bytes:
    import http.client
    import urllib.request as web

    # Only these handlers, so that no redirect can lead to a local file.
    opener = web.OpenerDirector()
    for handler in (
        web.ProxyHandler,
        web.HTTPHandler,
        web.HTTPSHandler,
        web.HTTPRedirectHandler,
        web.HTTPDefaultErrorHandler,
        web.HTTPErrorProcessor,
        web.UnknownHandler,
    ):
        opener.add_handler(handler())

    name, deadline = public_name(url), time.monotonic() + limits.FETCH_SECONDS
    data = bytearray()
    try:
        parts = urlsplit(url)
        login, _, host = parts.netloc.rpartition("@")
        path, query = (quote(part, safe="%/:=&?+,;@!$'()*~") for part in (parts.path, parts.query))
        request = web.Request(parts._replace(netloc=host, path=path, query=query, fragment="").geturl())
        if login:
            token = base64.b64encode(unquote(login if ":" in login else f"{login}:").encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {token}")
        with opener.open(request, timeout=limits.FETCH_SECONDS) as reply:
            while len(data) <= MAX_FILE_BYTES and (chunk := reply.read1(2**16)):
                data += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError(f"it took more than {limits.FETCH_SECONDS} seconds")
            if reply.length and len(data) <= MAX_FILE_BYTES:
                raise ConnectionError("the reply was cut short")
    except (ValueError, http.client.InvalidURL):
        raise InputError(f"cannot fetch {name}: the URL is not valid") from None
    except (OSError, http.client.HTTPException) as error:
        cause = error if hasattr(error, "code") else getattr(error, "reason", error)
        raise InputError(f"cannot fetch {name}: {cause}") from None
    return within_limit(bytes(data), name)
