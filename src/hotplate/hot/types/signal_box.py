"""A Swift container that guests put signals in, through a temporary URL.

It keeps old versions in itself, so one URL serves for many signals.
"""

import asyncio
from collections.abc import Collection
from contextlib import suppress

from hotplate.cloud import Cloud, Conflict, NotFound
from hotplate.model.markers import Marker
from hotplate.services.swift import MARKER_HEADER, SWIFT, temp_urls

OBJECT = "signal"
DELETE_ROUNDS = 8
PREFIX = "hotplate-signal-"


class SignalBox:
    def __init__(self, cloud: Cloud, token: str, key: str, marker: Marker | None) -> None:
        self._cloud, self._swift, self._key = cloud, SWIFT.on(cloud), key
        self._marker = marker and marker.for_part()
        self.name = PREFIX + token

    @property
    def url(self) -> str:
        signing = temp_urls.Signing(container=self.name, key=self._key, digest="sha256")
        return temp_urls.sign(self._cloud, signing, "PUT", OBJECT)

    async def open(self) -> None:
        headers = {"X-Versions-Location": self.name, MARKER_HEADER: str(self._marker or "")}
        hint = "use the curl_cli of an OS::Heat::WaitConditionHandle, which needs no Swift"
        await temp_urls.arrange(self._cloud, self.name, self._key, headers, hint=hint)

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
