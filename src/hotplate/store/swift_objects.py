"""The few Swift requests that state needs, on the objects below one prefix."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from urllib.parse import quote

from hotplate.cloud import ApiError, Endpoint, NotFound, Reply
from hotplate.model.errors import OperationError, Refused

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
            await self.service.request("PUT", "", self.container)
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
            await self.service.request("PUT", "", self.container, *target, headers=headers, data=b"")
        except NotFound:
            return False
        return True

    async def expire_in(self, name: str, seconds: int) -> None:
        await self._request("POST", name, {"X-Delete-After": str(seconds)})

    async def delete(self, name: str) -> None:
        await self.service.delete("", self.container, *self.parts, name)

    async def names(self) -> list[str]:
        """Of the objects and folders directly in it. A cluster's listing may lag."""
        prefix = "".join(f"{part}/" for part in self.parts)
        query = {"format": "json", "prefix": prefix, "delimiter": "/", "limit": PAGE}
        names: list[str] = []
        while True:
            try:
                reply = await self.service.request(
                    "GET",
                    "",
                    self.container,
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
        return await self.service.request(
            method, "", self.container, *self.parts, name, headers=headers, data=data, repeatable=True
        )
