"""Temporary URLs, which let a guest read or write objects without logging in.

`arrange` finds out, once, how this cloud wants them signed. `sign` then needs no request.
"""

import asyncio
import hmac
import secrets
from collections.abc import Mapping
from typing import Literal, TypedDict
from urllib.parse import quote, unquote, urlencode, urlsplit

from hotplate.cloud import ApiError, Cloud
from hotplate.model.errors import OperationError
from hotplate.model.values import Json
from . import SWIFT
from .headers import head

EXPIRES = 2**31 - 60  # a server may be rebuilt, and signal again, years later
DIGESTS = ("sha256", "sha1")  # recent Swift may forbid SHA-1, and older Ceph knows nothing else
CONTAINER_KEY, ACCOUNT_KEY = "X-Container-Meta-Temp-URL-Key", "X-Account-Meta-Temp-URL-Key"
PROBE = "hotplate-probe-"

Method = Literal["GET", "PUT"]
# What the signature of a prefix covers. Ceph takes both for one object, but only the second for a prefix.
Prefix = Literal["from /v1", "whole path"]


class Signing(TypedDict):
    """Plain data, and a secret: `key` may be the whole account's."""

    container: str
    key: str
    digest: str


class NotHonoured(OperationError):
    pass


def sign(cloud: Cloud, signing: Signing, method: Method, name: str, *, prefix: Prefix | None = None) -> str:
    """The URL of an object. With `find_prefix`'s answer, its query serves every name that starts with `name`."""
    query = urlencode(_signature(cloud, signing, method, name, prefix))
    return f"{SWIFT.on(cloud).root}/{quote(signing['container'], safe='')}/{quote(name)}?{query}"


async def arrange(
    cloud: Cloud,
    container: str,
    key: str,
    headers: Mapping[str, str] | None = None,
    *,
    hint: str | None = None,
) -> Signing:
    """Make the container, with `headers`, and find a signature that the cloud takes. It can be repeated.

    The container gets `key` unless it has one. The account's key serves only where a container's does not.
    """
    swift = SWIFT.on(cloud)
    present = _key_in(await head(cloud, container), CONTAINER_KEY)
    await swift.request(
        "PUT", "", container, headers={**(headers or {}), **({} if present else {CONTAINER_KEY: key})}
    )
    if signing := await _try_key(cloud, container, present or key):
        return signing
    shared = await cloud.once("the account's temporary URL key", lambda: _account_key(cloud))
    if shared and (signing := await _try_key(cloud, container, shared)):
        return signing
    raise NotHonoured("this cloud's Swift does not honour temporary URLs", hint=hint)


async def find_prefix(cloud: Cloud, signing: Signing) -> Prefix | None:
    """How this cloud wants a prefix signed, if it takes one at all."""
    for prefix in ("from /v1", "whole path"):
        if await _is_honoured(cloud, signing, prefix):
            return prefix
    return None


async def _is_honoured(cloud: Cloud, signing: Signing, prefix: Prefix | None = None) -> bool:
    """By a real upload: to a read, a gateway may answer 404 whether or not it took the signature."""
    swift, name = SWIFT.on(cloud), PROBE + secrets.token_hex(8)
    query = _signature(cloud, signing, "PUT", PROBE if prefix else name, prefix)
    try:
        await swift.request("PUT", "", signing["container"], name, query=query, data=b"", anonymous=True)
    except ApiError as error:
        if error.status in (400, 401, 403, 404):
            return False
        raise
    await swift.delete("", signing["container"], name)
    return True


def _signature(cloud: Cloud, signing: Signing, method: Method, name: str, prefix: Prefix | None) -> Json:
    account = unquote(urlsplit(SWIFT.on(cloud).root).path)
    start = 0 if prefix == "whole path" else max(account.rfind("/v1"), 0)
    path = f"{account[start:]}/{signing['container']}/{name}"
    text = f"{method}\n{EXPIRES}\n{'prefix:' if prefix else ''}{path}"
    digest = hmac.new(signing["key"].encode(), text.encode(), signing["digest"]).hexdigest()
    return {
        "temp_url_sig": digest,
        "temp_url_expires": EXPIRES,
        **({"temp_url_prefix": name} if prefix else {}),
    }


async def _try_key(cloud: Cloud, container: str, key: str) -> Signing | None:
    for digest in DIGESTS:
        if await _is_honoured(cloud, signing := Signing(container=container, key=key, digest=digest)):
            return signing
    return None


def _key_in(headers: Json | None, name: str) -> str | None:
    """Either of the two that Swift allows."""
    return (headers or {}).get(name.lower()) or (headers or {}).get(f"{name.lower()}-2")


async def _account_key(cloud: Cloud) -> str | None:
    """Replacing it would cut off every URL that anyone has signed. Whoever may not read it may not set it."""
    if key := _key_in(await head(cloud), ACCOUNT_KEY):
        return key
    try:
        await SWIFT.on(cloud).request(
            "POST", "", headers={ACCOUNT_KEY: secrets.token_hex(32)}, repeatable=True
        )
    except ApiError as error:
        if error.status != 403:
            raise
        return None
    await asyncio.sleep(4 * cloud.route.pace)  # another run may be doing the same, and the last one wins
    return _key_in(await head(cloud), ACCOUNT_KEY)
