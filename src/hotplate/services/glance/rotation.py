"""Keeping a name on the newest image: the new one takes the name, the old one is retired, and older ones go.

To the engine all of that is one update, of differences that no field shows.
"""

from collections.abc import Iterable, Mapping
from dataclasses import field, replace

from hotplate.cloud import Conflict
from hotplate.cloud.collection import Remote
from hotplate.model.classes import dataclass
from hotplate.model.coerce import Complaint
from hotplate.model.errors import OperationError
from hotplate.model.fields import option
from hotplate.model.live import Diff
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from . import origin
from .lineage import REPLACES, Lineage
from .named import NamedImage
from .revocation import Revocation
from .successor import Successor
from .usage import reason_to_keep

ROTATED, RETIRED, DELETED, NOTED = "image", "retired", "deleted", "noted"  # the differences
REVOKED = "revoked"
_WORK = "rotation"  # in the memo


@dataclass
class _Work:
    lineage: Lineage
    retiring: list[Json] = field(default_factory=list)
    rotation: Diff | None = None
    doomed: list[Json] = field(default_factory=list)
    revoking: list[Revocation] = field(default_factory=list)
    notes: Json = field(default_factory=dict)  # so that the next run can tell without reading the image

    def label(self, image: Json) -> str:
        is_retiring = any(image["id"] == other["id"] for other in self.retiring)
        return f"{self.lineage.retired_name(image) if is_retiring else image['name']}: {image['id']}"


class RotatingImage(NamedImage, name="Glance::Image"):
    """An image from a URL, a file or a volume. Once it has data, only a rotation imports it again."""

    replace: bool = option(wire=None, needs="location", doc="Whether a new sum or location rotates it.")
    keep: int | None = option(wire=None, min=0, doc="How many retired images stay. By default, all.")

    def check(self) -> Iterable[Complaint]:
        yield from super().check()
        if self.replace and self.fixed_id:
            yield Complaint(
                ("replace",), "an image with a chosen id cannot be rotated", "give it only a name"
            )
        if self.keep is not None and not self.replace:
            yield Complaint(("keep",), "only a rotation leaves older images", "add `replace: true`")

    # Reading

    async def find(self, live: Remote) -> None:
        if not self.replace:
            return await self._find_without_rotating(live)
        cloud = live.cloud
        namesakes, lineage = await gather(
            self.namesakes(cloud), Lineage.read(cloud, self.name, self.owner or cloud.project_id)
        )
        holders, replaced = lineage.split(namesakes)
        live.take(self.only_one(holders))
        live.memo.pop(_WORK, None)
        if self.members is not None or self.accept_members:
            await self.load_members(live)
        if live.body and self.is_finished(live):
            live.memo[_WORK] = await self._survey(live, _Work(lineage, replaced))
        return None

    async def _find_without_rotating(self, live: Remote) -> None:
        """Earlier states may have rotated it."""
        await super().find(live)
        live.memo.pop(_WORK, None)
        if live.body and REPLACES in live.body and self._limits_access and self.is_finished(live):
            work = _Work(await Lineage.read(live.cloud, live.body["name"], live.body["owner"]))
            live.memo[_WORK] = await self._with_revocations(live, work)

    @property
    def _limits_access(self) -> bool:
        return not self.member_status and (
            self.members is not None or self.visibility in ("private", "shared")
        )

    async def _with_revocations(self, live: Remote, work: _Work) -> _Work:
        doomed = {image["id"] for image in work.doomed}
        staying = [image for image in (*work.retiring, *work.lineage.retired) if image["id"] not in doomed]
        if self._limits_access:
            work.revoking = [
                *filter(None, await gather(*(Revocation.of(self, live, one) for one in staying)))
            ]
        return work

    async def refresh(self, live: Remote) -> None:
        """After a write with no clear result, the name may be another image's."""
        await (self.find(live) if _WORK in live.memo else super().refresh(live))

    async def _survey(self, live: Remote, work: _Work) -> _Work:
        image, checksum = live.found, await self.wanted_checksum(live)
        if why := await self.why_outdated(live):
            new = {"location": str(self.source.location)} | (
                {"checksum": checksum.digest} if checksum else {}
            )
            work.rotation = Diff(ROTATED, {"id": live.id, "outdated": why}, new)
            work.retiring.insert(0, image)
            await self.load_members(live)
        else:
            notes = origin.note(self.source.location) | (checksum.note(image) if checksum else {})
            work.notes = {key: value for key, value in notes.items() if image.get(key) != value}
            work.doomed += work.lineage.incoming
        if self.keep is not None:
            older = [*({**each, **self._unprotecting} for each in work.retiring), *work.lineage.retired]
            work.doomed += await self._unused(live, work, older[self.keep :])
        return await self._with_revocations(live, work)

    @property
    def _unprotecting(self) -> Json:
        """The state's own protection is for the image that has the name, or `keep` could never delete any."""
        return {"protected": False} if self.protected and self.keep is not None else {}

    @staticmethod
    async def _unused(live: Remote, work: _Work, images: list[Json]) -> list[Json]:
        reasons = await gather(*(reason_to_keep(live.cloud, image) for image in images))
        for image, reason in zip(images, reasons, strict=True):
            if reason:
                live.warn(f"the older image {work.label(image)} is kept, since {reason}")
        return [image for image, reason in zip(images, reasons, strict=True) if not reason]

    def hidden_diffs(self, live: Remote) -> Iterable[Diff]:
        if not (work := live.memo.get(_WORK)):
            return
        if work.rotation:
            yield work.rotation
        if work.retiring:
            before = [f"{self.name}: {image['id']}" for image in work.retiring]
            yield Diff(RETIRED, before, [*map(work.label, work.retiring)])
        if work.doomed:
            yield Diff(DELETED, [*map(work.label, work.doomed)], None)
        if work.revoking:
            yield Diff(
                REVOKED, [f"{work.label(one.old.found)}, for {one.losers}" for one in work.revoking], None
            )
        if work.notes:
            yield Diff(NOTED, None, sorted(work.notes))

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if diffs and ROTATED in diffs:
            await Successor(self, live, diffs, live.memo[_WORK].lineage).preflight()

    # Writing

    async def update(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        if not (work := live.memo.get(_WORK)):
            return await super().update(live, diffs)
        if work.rotation:
            successor = Successor(self, live, diffs, work.lineage)
            await successor.take_the_name()
            live.take(successor.live.body)
        for image in work.retiring:
            old = replace(live, id=image["id"], body=image)
            await self.patch(old, work.lineage.retirement(image) | self._unprotecting)
        if not work.rotation:
            await super().update(live, {name: diff for name, diff in diffs.items() if name in self.fields})
        for revocation in work.revoking:
            await revocation.carry_out(self)
        await self.patch(live, work.notes)
        return await self._prune(live, work, diffs)

    async def _prune(self, live: Remote, work: _Work, diffs: Mapping[str, Diff]) -> None:
        # An upload takes long enough for someone to boot a server from what was unused before it.
        incoming = [image for image in work.doomed if image in work.lineage.incoming]
        retired = [image for image in work.doomed if image not in incoming]
        doomed = [*incoming, *await self._unused(live, work, retired)]
        for image in doomed:
            try:
                await self.api.delete(live.cloud, image["id"])
            except Conflict as error:
                raise OperationError(
                    f"Glance will not delete the older image {work.label(image)}: {error.detail}",
                    hint="protect that image to have it kept",
                ) from None
        if len(doomed) < len(work.doomed):
            done = {**diffs, DELETED: Diff(DELETED, [*map(work.label, doomed)] or None, None)}.values()
            live.findings = {d.name: {"old": d.before, "new": d.after} for d in done if d.before != d.after}
