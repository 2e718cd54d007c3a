from collections.abc import Iterable
from contextlib import suppress

from hotplate.cloud import NotFound
from hotplate.cloud.collection import Remote
from hotplate.model.coerce import Complaint
from hotplate.model.fields import replaces, updates
from hotplate.services.octavia import L7_POLICIES, L7_POLICY, LISTENERS, collection
from hotplate.services.octavia.base import OctaviaResource, balancer_of

KEYED = ("HEADER", "COOKIE")
COMPARISONS = ("REGEX", "EQUAL_TO", "STARTS_WITH", "ENDS_WITH", "CONTAINS")


class L7Rule(OctaviaResource, name="OS::Octavia::L7Rule"):
    """One test that a request must pass for a policy to apply."""

    api = collection("l7policies/{l7policy_id}/rules")
    example = "l7policy: api\ntype: PATH\ncompare_type: STARTS_WITH\nvalue: /api"

    l7policy: str = replaces(required=True, refers=L7_POLICY, wire="l7policy_id")
    type: str = updates(required=True, choices=["HOST_NAME", "PATH", "FILE_TYPE", *KEYED])
    compare_type: str = updates(required=True, choices=COMPARISONS)
    value: str = updates(required=True, min=1, max=255)
    key: str | None = updates(max=255, reset=None, doc="The name of the header or the cookie.")
    invert: bool = updates(False)

    def check(self) -> Iterable[Complaint]:
        if self.type in KEYED and self.key in (None, ""):
            yield Complaint(("type",), f"{self.type} needs 'key'")
        if self.type == "FILE_TYPE" and self.compare_type in COMPARISONS[2:]:
            yield Complaint(("compare_type",), "FILE_TYPE takes only REGEX or EQUAL_TO")

    async def balancer(self, live: Remote) -> str:
        async def listener() -> str:
            reply = await L7_POLICIES.on(live.cloud).get(L7_POLICIES.path, self.l7policy)
            return str(L7_POLICIES.unwrap(reply)["listener_id"])

        known = await live.cloud.once((L7_POLICIES.path, self.l7policy), listener)
        return await balancer_of(live.cloud, LISTENERS, known)

    async def delete(self, live: Remote) -> None:
        with suppress(NotFound):  # it went with its policy
            await super().delete(live)


class OldL7Rule(L7Rule, name="OS::Neutron::LBaaS::L7Rule"):
    """An older name for OS::Octavia::L7Rule."""
