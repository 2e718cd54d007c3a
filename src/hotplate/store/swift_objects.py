"""The few Swift requests that state needs, on the objects below one prefix."""

import os
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from hotplate.cloud import ApiError, Endpoint, NotFound, Reply
from hotplate.cloud.errors import ServesNothing
from hotplate.model.classes import dataclass
from hotplate.model.errors import OperationError, Refused
from hotplate.services.swift.headers import bad_name, published

PAGE = 1000
# Ask every replica. With writes that reach most of them, a read then sees each write that has ended.
NEWEST = {"X-Newest": "true"}


@dataclass(frozen=True)
class SwiftFolder:
    service: Endpoint
    container: str
    parts: tuple[str, ...] = ()

    def __truediv__(self, part: str) -> "SwiftFolder":
        return replace(self, parts=(*self.parts, part))

    async def get(self, name: str) -> bytes | None:
        try:
            return (await self._request("GET", name, NEWEST)).content
        except NotFound:
            return None

    async def put(self, name: str, data: bytes, headers: Mapping[str, str]) -> None:
        headers = {"Content-Type": "application/octet-stream", **headers}
        try:
            await self._request("PUT", name, headers, data)
        except NotFound:
            await self._make_container()
            await self._request("PUT", name, headers, data)

    async def add(self, name: str, data: bytes) -> bool:
        """False if another object has the name. Swift does not notice a PUT that overlaps this one."""
        try:
            await self.put(name, data, {"If-None-Match": "*"})
        except ApiError as error:
            if error.status != 412:
                raise
            return await self.get(name) == data  # ours, if the first reply was lost
        return True

    async def can_add(self) -> bool:
        """Whether `add` really spares an object that exists."""
        name, expiring = f"probe-{os.urandom(8).hex()}", {"X-Delete-After": "3600"}
        await self.put(name, b"", expiring)
        try:
            await self.put(name, b"", {"If-None-Match": "*", **expiring})
        except ApiError as error:
            if error.status != 412:
                raise
            return True
        finally:
            await self.delete(name)
        return False

    async def copy(self, name: str, target: tuple[str, ...]) -> bool:
        """Inside the store, to a path in the container. False if there is nothing to copy."""
        headers = {"X-Copy-From": quote("/".join((self.container, *self.parts, name))), **NEWEST}
        try:
            await self._send("PUT", *target, headers=headers, data=b"")
        except NotFound:
            return False
        return True

    async def expire_in(self, name: str, seconds: int) -> None:
        await self._request("POST", name, {"X-Delete-After": str(seconds)})

    async def delete(self, name: str) -> None:
        with suppress(NotFound):
            await self._send("DELETE", *self.parts, name)

    async def names(self) -> list[str]:
        """Of the objects and folders directly in it. A cluster's listing may lag."""
        prefix = "".join(f"{part}/" for part in self.parts)
        query = {"format": "json", "prefix": prefix, "delimiter": "/", "limit": PAGE}
        names: list[str] = []
        while True:
            try:
                reply = await self._send(
                    "GET",
                    query={**query, "marker": names[-1] if names else None},
                    headers=NEWEST,
                )
                page = [entry.get("name") or entry["subdir"] for entry in reply.json()]
            except NotFound:
                return []
            except (ValueError, AttributeError, KeyError):
                raise OperationError(f"Swift's listing of container '{self.container}' is not JSON") from None
            if ".r:*" in reply.headers.get("X-Container-Read", ""):
                raise Refused(
                    f"container '{self.container}' is public, and state holds secrets",
                    hint="name a private container, or a new one",
                )
            names += page
            if len(page) < PAGE:
                return [name.removeprefix(prefix).rstrip("/") for name in names]

    async def _request(
        self, method: str, name: str, headers: Mapping[str, str], data: bytes | None = None
    ) -> Reply:
        return await self._send(method, *self.parts, name, headers=headers, data=data, repeatable=True)

    async def _make_container(self) -> None:
        try:
            await self._send("PUT")
        except NotFound:
            raise self._no_account() from None

    async def _send(self, method: str, *path: str, **options: Any) -> Reply:
        try:
            return await self.service.request(method, "", self.container, *path, **options)
        except ServesNothing:
            # An account may come to be only with its first container. Swift then still tells of itself.
            if "swift" in await published(self.service):
                raise NotFound(self.service.kind, f"{method} /{self.container}", 404, b"") from None
            raise self._no_account() from None
        except ApiError as error:
            if error.status == 400 and (not path or "InvalidBucketName" in error.detail):
                raise bad_name(self.container) from None
            raise

    def _no_account(self) -> OperationError:
        return OperationError(
            f"cannot use the state in container '{self.container}': "
            f"Swift answers 404 even for the account, at {self.service.root}",
            hint="correct its endpoint, or name another store with --state; if the account has never been used, "
            f"first run `openstack container create {shlex.quote(self.container)}`",
        )
