"""A Swift container that guests put signals in, through a temporary URL.

It keeps old versions in itself, so one URL serves for many signals.
"""

import asyncio
import hmac
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import unquote, urlencode, urlsplit

from hotplate.cloud import ApiError, Cloud, Conflict, NotFound
from hotplate.model.errors import OperationError
from hotplate.model.markers import Marker
from hotplate.model.values import Json
from hotplate.services.swift import MARKER_HEADER, SWIFT

OBJECT = "signal"
EXPIRES = 2**31 - 60  # a server may be rebuilt, and signal again, years later
DELETE_ROUNDS = 8
PREFIX = "hotplate-signal-"


class SignalBox:
    def __init__(self, cloud: Cloud, token: str, key: str, marker: Marker | None) -> None:
        self._cloud, self._swift, self._key = cloud, SWIFT.on(cloud), key
        self._marker = marker and marker.for_part()
        self.name = PREFIX + token

    @property
    def url(self) -> str:
        return f"{self._swift.root}/{self.name}/{OBJECT}?{urlencode(self._signature())}"

    def _signature(self) -> Json:
        account = unquote(urlsplit(self._swift.root).path)
        path = f"{account[max(account.rfind('/v1'), 0) :]}/{self.name}/{OBJECT}"
        digest = hmac.new(self._key.encode(), f"PUT\n{EXPIRES}\n{path}".encode(), "sha256")
        return {"temp_url_sig": digest.hexdigest(), "temp_url_expires": EXPIRES}

    async def open(self) -> None:
        """The key is the container's own, so the account's other temporary URLs are not touched."""
        headers = {"X-Versions-Location": self.name, "X-Container-Meta-Temp-URL-Key": self._key}
        headers[MARKER_HEADER] = str(self._marker or "")
        await self._swift.request("PUT", "", self.name, headers=headers)
        try:
            await self._swift.request("HEAD", "", self.name, OBJECT, query=self._signature(), anonymous=True)
        except ApiError as error:
            if error.status in (401, 403):
                raise OperationError(
                    "this cloud's Swift does not honour temporary URLs",
                    hint="use the curl_cli of an OS::Heat::WaitConditionHandle, which needs no Swift",
                ) from None
            if error.status != 404:
                raise

    async def _names(self) -> list[str]:
        names: list[str] = []
        while True:
            query = {"format": "json", "marker": names[-1] if names else None}
            reply = await self._swift.request("GET", "", self.name, query=query)
            page = [entry["name"] for entry in reply.json() or ()]
            names += page
            if len(page) < 1000:
                return names

    async def read(self, known: Collection[str]) -> list[tuple[str, bytes]]:
        """New signals, oldest first. Each is known by its time, which stays the same once it is an old version."""
        found: dict[str, bytes] = {}
        # The newest first: whatever came before it is then sure to be among the old versions.
        with suppress(NotFound):
            newest = await self._swift.request("GET", "", self.name, OBJECT)
            found[_moment(newest.headers["X-Timestamp"])] = newest.content
        try:
            names = await self._names()
        except NotFound:
            await self.open()
            return []
        for name in names:
            moment = _moment(name.partition("/")[2])
            if moment and moment not in known:
                with suppress(NotFound):
                    found[moment] = (await self._swift.request("GET", "", self.name, name)).content
        return sorted((moment, body) for moment, body in found.items() if moment not in known)

    async def remove(self) -> None:
        with suppress(NotFound):
            # Otherwise each delete would bring back the version before.
            headers = {"X-Remove-Versions-Location": "x", "X-Remove-Container-Meta-Temp-URL-Key": "x"}
            await self._swift.request("POST", "", self.name, headers=headers, repeatable=True)
            for attempt in range(1, DELETE_ROUNDS + 1):
                await asyncio.gather(
                    *(self._swift.delete("", self.name, name) for name in await self._names())
                )
                try:
                    await self._swift.delete("", self.name)
                    return
                except Conflict:  # listings lag in a cluster
                    if attempt == DELETE_ROUNDS:
                        raise
                    await asyncio.sleep(self._cloud.route.pace * attempt)


def _moment(stamp: str) -> str:
    return stamp.partition("_")[0].rstrip("0")
