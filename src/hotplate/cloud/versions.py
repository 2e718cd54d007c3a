"""Agreeing on a microversion. Nothing is asked until it matters, and what is learnt is kept with the token."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

from hotplate.model.values import Json
from .errors import ApiError
from .wire import Reply, Request, Wire

NOT_ACCEPTABLE = 406
_NUMBER = r"\d+\.\d+"
_IN_REFUSAL = re.compile(rf"(?:[Mm]inimum is |range is: \[)({_NUMBER})(?: and maximum is |, )({_NUMBER})")


def version_key(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


class Places(NamedTuple):
    top: str  # the document of all its versions
    own: str  # that of the version in use
    root: str


class Versions:
    """`usual` and `oldest` are as in `Service`."""

    def __init__(self, wire: Wire, kind: str, usual: str, oldest: str, locate: Callable[[], Places]) -> None:
        self._wire, self._kind, self._locate = wire, kind, locate
        self._name, _, self._usual = usual.partition(" ")
        self._oldest = oldest or self._usual
        self._taken = "0.0"  # the newest at which it has taken a request
        self._asking = asyncio.Lock()
        self._has_asked = False

    @property
    def span(self) -> list[str] | None:
        """The oldest and the newest that it has, if that has been learnt."""
        return self._wire.grant.versions.get(self._kind)

    async def negotiate(
        self, send: Callable[[Mapping[str, str]], Awaitable[Reply]], named: str | None
    ) -> Reply:
        """Most clouds have what is wanted, so it is tried first. A refusal of the version changes nothing."""
        if not (wanted := named or self._usual):
            return await send({})
        version = self._best(wanted)
        try:
            reply = await send(self._header(version))
        except ApiError as error:
            if error.status != NOT_ACCEPTABLE:
                raise
            if not self._learn_from(error):
                await self.read()
            if self._best(wanted) == version:
                raise
            reply = await send(self._header(version := self._best(wanted)))
        if version != self._taken:
            self._taken = max(self._taken, version, key=version_key)
        return reply

    def lacking_for(self, named: str | None) -> str | None:
        """The version that a call needs, if the service is known to be too old for it."""
        wanted = named or self._usual
        needed = self._oldest if self._may_be_older(wanted) else wanted
        return needed if needed and self.span and not self._is_known_to_have(needed) else None

    async def has(self, version: str) -> bool:
        """A "no" is never taken from the cache, since the cloud may have been upgraded."""
        if not self._is_known_to_have(version):
            await self.read()
        if not (self.span or self._is_known_to_have(version)):
            await self._try(version)
        return self._is_known_to_have(version)

    async def read(self) -> None:
        """Learn the span from the documents, once a run."""
        async with self._asking:
            if self._has_asked:
                return
            places = self._locate()
            span = _span_in(await self._entries(places.own)) or _span_in(await self._entries(places.top))
            if span:
                self._wire.remember(self._kind, span)
            else:
                self._wire.grant.versions.pop(self._kind, None)
            self._has_asked = True

    async def revisions(self) -> list[str]:
        ids = (str(entry.get("id")).removeprefix("v") for entry in await self._entries(self._locate().top))
        return [each for each in ids if re.fullmatch(r"\d+(\.\d+)*", each)]

    async def _entries(self, url: str) -> list[Json]:
        """Nothing if the document is hidden. An outage is raised, since it says nothing of the service's age."""
        document = await self._wire.published(self._kind, url)
        entries = document.get("versions") or [document.get("version")]
        if isinstance(entries, dict):  # as Keystone's and Barbican's are
            entries = entries.get("values") or []
        return [entry for entry in entries if isinstance(entry, dict)]

    async def _try(self, version: str) -> None:
        """The version is checked before the policy, so a 403 means that it was taken."""
        url, header = f"{self._locate().root}/limits", self._header(version)
        try:
            await self._wire.send(Request(self._kind, "GET", lambda: url, "GET /limits", header))
        except ApiError as error:
            if error.status == NOT_ACCEPTABLE:
                self._learn_from(error)
                return
            if error.status not in (403, 404):
                raise
        self._taken = max(self._taken, version, key=version_key)

    def _learn_from(self, refusal: ApiError) -> bool:
        if match := _IN_REFUSAL.search(refusal.detail):
            self._wire.remember(self._kind, list(match.groups()))
            self._has_asked = True
        return match is not None

    def _is_known_to_have(self, version: str) -> bool:
        return version_key(version) <= max(map(version_key, [self._taken, *(self.span or ())]))

    def _may_be_older(self, version: str) -> bool:
        return bool(self._usual) and version_key(self._oldest) <= version_key(version) <= version_key(
            self._usual
        )

    def _best(self, wanted: str) -> str:
        if (span := self.span) and self._may_be_older(wanted) and self._is_known_to_have(self._oldest):
            return min(wanted, span[1], key=version_key)
        return wanted

    def _header(self, version: str) -> dict[str, str]:
        return {"OpenStack-API-Version": f"{self._name} {version}"}


def _span_in(entries: list[Json]) -> list[str] | None:
    spans = (
        [str(each.get("min_version")), str(each.get("max_version") or each.get("version"))]
        for each in entries
    )
    whole = (span for span in spans if all(re.fullmatch(_NUMBER, end) for end in span))
    return max(whole, key=lambda span: version_key(span[1]), default=None)
