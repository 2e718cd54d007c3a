"""Whoever a state no longer lets use its image must lose the retired ones too."""

from dataclasses import replace

from hotplate.cloud.collection import Remote
from hotplate.model.classes import dataclass
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from hotplate.services.keystone import project_name
from . import GLANCE
from .base import MEMBERS
from .named import NamedImage

_OPEN = ("public", "community")


@dataclass
class Revocation:
    old: Remote
    members: list[str]  # those to remove
    visibility: str | None  # a narrower one
    losers: str  # in words

    @classmethod
    async def of(cls, wanted: NamedImage, live: Remote, image: Json) -> "Revocation | None":
        old = replace(live, id=image["id"], body=image)
        allowed = [] if wanted.visibility == "private" else wanted.members
        members = []
        if allowed is not None:
            await wanted.load_members(old)
            members = [member for member in old.found.get(MEMBERS, ()) if member not in allowed]
        is_closing = image["visibility"] in _OPEN and wanted.visibility in ("private", "shared")
        if not (members or is_closing):
            return None
        names = await gather(*(project_name(live.cloud, member) for member in members))
        losers = "the public" if is_closing else ", ".join(sorted(names))
        return cls(old, members, wanted.visibility if is_closing else None, losers)

    async def carry_out(self, wanted: NamedImage) -> None:
        for member in self.members:
            await GLANCE.on(self.old.cloud).delete("images", self.old.id, "members", member)
        if self.visibility:
            await wanted.patch(self.old, {"visibility": self.visibility})
            if wanted.members is not None:  # they could use it until now
                await wanted.share(self.old, wanted.members, {})
