"""A Swift container that guests put signals in, through a temporary URL.

One URL has to take many signals, so the container keeps versions in the best way that the cloud has. Where
that could lose one, the command that guests are given makes a new object for each.
"""

import asyncio
import secrets
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timezone

from hotplate.cloud import ApiError, Cloud, Conflict, NotFound, signals
from hotplate.model.markers import Marker
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from hotplate.services.swift import MARKER_HEADER, SWIFT, home, mailbox, temp_urls
from hotplate.services.swift.headers import head

OBJECT = "signal"
ARCHIVED = f"{len(OBJECT):03x}{OBJECT}/"  # how the name of an old version starts, under X-Versions-Location
DELETE_ROUNDS = 8
PAGE = 1000
PREFIX = "hotplate-signal-"
KEY = "temp_url_key"  # in the memo, from before its container is made
LAYOUT = "signal_box"  # in the memo: what the cloud turned out to offer, and empty until that is known

# Which of the signals to one object the container keeps.
ALL = "all"  # each upload is a version of its own
IN_TURN = "in turn"  # an upload first copies the one before, so of two that overlap one is lost
LAST = "last"

Arrival = tuple[float, str, bytes]  # when, its key, its body


def plan_box(memo: Json) -> None:
    if KEY not in memo:
        memo.update({KEY: secrets.token_hex(32), LAYOUT: {}})


class SignalBox:
    def __init__(self, cloud: Cloud, token: str, memo: Json, marker: Marker | None) -> None:
        self._cloud, self._swift, self._memo = cloud, SWIFT.on(cloud), memo
        self._marker = marker and marker.for_part()
        self.name = PREFIX + token

    @property
    def is_planned_only(self) -> bool:
        return bool(self._memo.get(LAYOUT) == {})

    @property
    def _layout(self) -> Json:
        """A memo without one is from when there was only this."""
        signing = {"container": self.name, "key": self._memo[KEY], "digest": "sha256"}
        return self._memo.get(LAYOUT) or {"signing": signing, "keeps": IN_TURN, "prefix": None}

    @property
    def keeps(self) -> str:
        return str(self._layout["keeps"])

    @property
    def spreads(self) -> bool:
        """Whether `command` sends each signal to an object of its own."""
        return bool(self._layout["prefix"])

    @property
    def url(self) -> str:
        return temp_urls.sign(self._cloud, self._layout["signing"], "PUT", OBJECT)

    @property
    def command(self) -> str:
        if not self.spreads:
            return f"curl -i -X PUT '{self.url}'"
        return signals.upload_command(
            temp_urls.sign(self._cloud, self._layout["signing"], "PUT", OBJECT, prefix=self._layout["prefix"])
        )

    def may_have_overwritten(self, key: str) -> bool:
        return self.keeps == LAST and not key.startswith(OBJECT)

    async def open(self) -> None:
        """Only the first time is anything chosen, since guests keep the URL and the command that they got."""
        headers = {MARKER_HEADER: str(self._marker or "")}
        if not self.is_planned_only:
            await self.confirm_home()
            key = {temp_urls.CONTAINER_KEY: self._memo[KEY]} if self._memo[KEY] else {}
            await self._swift.request("PUT", "", self.name, headers=headers | key)
            await self._keep(self.keeps)
            return
        hint = "use the curl_cli of an OS::Heat::WaitConditionHandle, which needs no Swift"
        signing = await temp_urls.arrange(self._cloud, self.name, self._memo[KEY], headers, hint=hint)
        keeps = ALL if await self._keep(ALL) else IN_TURN if await self._keep(IN_TURN) else LAST
        prefix = None if keeps == ALL else await temp_urls.find_prefix(self._cloud, signing)
        self._memo[LAYOUT] = {"signing": dict(signing), "keeps": keeps, "prefix": prefix}
        home.note(self._cloud, self._memo[LAYOUT])

    async def put(self, body: bytes) -> None:
        await mailbox.write(self._cloud, self.name, OBJECT, body)

    async def confirm_home(self) -> None:
        await home.confirm(self._cloud, self._layout, self.name)

    async def _keep(self, which: str) -> bool:
        """A cloud that lacks this way may refuse the header, or drop it."""
        if which == LAST:
            return True
        name, value = ("x-versions-enabled", "true") if which == ALL else ("x-versions-location", self.name)
        try:
            await self._swift.request("POST", "", self.name, headers={name: value}, repeatable=True)
        except ApiError as error:
            if error.status not in (400, 403, 412, 501):
                raise
            return False
        return str((await head(self._cloud, self.name) or {}).get(name)).lower() == value

    async def _entries(self, *, versions: bool) -> list[Json]:
        entries: list[Json] = []
        while True:
            last = entries[-1] if entries else {}
            query = {"format": "json", "limit": PAGE, "marker": last.get("name")}
            if versions:
                query |= {"versions": "true", "version_marker": last.get("version_id")}
            page = list((await self._swift.request("GET", "", self.name, query=query)).json() or ())
            entries += page
            if len(page) < PAGE:
                return entries

    async def read(self, known: Collection[str]) -> list[tuple[str, bytes]]:
        """New signals, oldest first, each with a key that stays the same once it is an old version."""
        found: list[Arrival | None] = []
        if self.keeps != ALL:
            # The newest first: whatever came before it is then sure to be among the old versions.
            with suppress(NotFound):
                newest = await self._swift.request("GET", "", self.name, OBJECT)
                moment = _moment(newest.headers["X-Timestamp"])
                found.append((float(moment), moment, newest.content))
        try:
            entries = await self._entries(versions=self.keeps == ALL)
        except NotFound:
            await self.open()
            return []
        keyed = ((_key(entry), entry) for entry in entries)
        found += await gather(*(self._fetch(key, entry) for key, entry in keyed if key and key not in known))
        return list({key: body for _, key, body in sorted(filter(None, found)) if key not in known}.items())

    async def _fetch(self, key: str, entry: Json) -> Arrival | None:
        query = {"version-id": entry.get("version_id")}
        try:
            body = (await self._swift.request("GET", "", self.name, entry["name"], query=query)).content
        except NotFound:
            return None
        if not key.startswith(OBJECT):
            return float(key), key, body
        listed = datetime.fromisoformat(entry["last_modified"].removesuffix("Z"))
        return listed.replace(tzinfo=timezone.utc).timestamp(), key, body

    async def remove(self) -> None:
        """Goes by the container, since a recovered handle has no layout."""
        await self.confirm_home()
        if (found := await head(self._cloud, self.name)) is None:
            return
        headers = {f"X-Remove-{temp_urls.CONTAINER_KEY.removeprefix('X-')}": "x"}
        if "x-versions-location" in found:  # otherwise each delete would bring back the version before
            headers["X-Remove-Versions-Location"] = "x"
        with suppress(NotFound):
            await self._swift.request("POST", "", self.name, headers=headers, repeatable=True)
            for attempt in range(1, DELETE_ROUNDS + 1):
                await gather(*map(self._delete, await self._entries(versions="x-versions-enabled" in found)))
                try:
                    await self._swift.delete("", self.name)
                    return
                except Conflict:  # listings lag in a cluster
                    if attempt == DELETE_ROUNDS:
                        raise
                    await asyncio.sleep(self._cloud.route.pace * attempt)

    async def _delete(self, entry: Json) -> None:
        await self._swift.delete("", self.name, entry["name"], query={"version-id": entry.get("version_id")})


def _key(entry: Json) -> str | None:
    """None for what is no signal, and for the newest, whose exact time a plain listing lacks."""
    name: str = entry["name"]
    if name.startswith(f"{OBJECT}-"):
        return name
    if name.startswith(ARCHIVED):
        return _moment(name.removeprefix(ARCHIVED))
    return (
        _moment(entry["version_id"]) if name == OBJECT and entry.get("version_id", "null") != "null" else None
    )


def _moment(stamp: str) -> str:
    """Ceph gives an old version's time with one digit more than the newest's."""
    seconds, _, fraction = stamp.partition("_")[0].partition(".")
    return f"{seconds}.{fraction[:5]}".rstrip("0")
