from collections.abc import Iterable, Mapping
from typing import Any

from hotplate.cloud.collection import Remote, RestResource
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import reads
from hotplate.model.fields import GENERATED, Shape, option, replaces
from hotplate.model.live import Diff
from hotplate.model.values import Json
from . import NOVA, SERVER_GROUP, SERVER_GROUPS

POLICIES = ("anti-affinity", "affinity", "soft-anti-affinity", "soft-affinity")
RULES_VERSION = "2.64"


class Rules(Shape):
    max_server_per_host: int = option(min=1, doc="Only with anti-affinity.")


class ServerGroup(RestResource, name="OS::Nova::ServerGroup"):
    """Keeps servers on the same host, or on different ones. They join through `scheduler_hints`."""

    api = SERVER_GROUPS
    kind = SERVER_GROUP
    busy_while_used = False
    example = "policies: [anti-affinity]"

    name: str = replaces(GENERATED, max=255)
    policies: list[str] = replaces(["anti-affinity"], choices=POLICIES, min=1, max=1, doc="Exactly one.")
    rules: Rules = replaces(readable=False, normal=lambda rules: rules or None)

    def check(self) -> Iterable[Complaint]:
        if self.rules and self.rules.raw and self.policies[0] in POLICIES[1:]:
            yield Complaint(("rules",), "only the policy anti-affinity has rules")

    @reads("policies")
    def read_policies(self, live: Remote) -> Any:
        return live.found.get("policies") or [live.found["policy"]]

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        if self.rules and self.rules.raw:
            await NOVA.on(live.cloud).require(RULES_VERSION, "rules")
        elif diffs is None:
            await NOVA.on(live.cloud).require(NOVA.oldest, "Hotplate")

    async def prepare(self, live: Remote) -> None:
        """A group has nowhere to carry a marker, and its name need not be unique."""
        live.memo["namesakes"] = [body["id"] for body in await self.namesakes(live.cloud)]

    async def locate(self, live: Remote) -> None:
        known = {*live.memo["namesakes"], *(other.id for other in live.neighbours())}
        new = [
            body
            for body in await self.namesakes(live.cloud)
            if body["id"] not in known and body["policies"] == self.policies and not body["members"]
        ]
        if len(new) == 1:
            live.take(new[0])
        elif new:
            ids = ", ".join(sorted(body["id"] for body in new))
            live.warn(
                f"an interrupted run may have made one of these server groups, which are left alone: {ids}"
            )

    async def create(self, live: Remote) -> None:
        body: Json = {"policies": self.policies}
        if self.rules and self.rules.raw:
            body = {"policy": self.policies[0], "rules": self.rules.raw}
        version = RULES_VERSION if "rules" in body else None
        live.take(await self.api.post(live.cloud, {"name": self.name, **body}, version))
