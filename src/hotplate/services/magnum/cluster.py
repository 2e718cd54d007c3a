from collections.abc import Iterable, Mapping

from hotplate.cloud import NotFound
from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Predictable
from hotplate.model.declaration import sets
from hotplate.model.errors import OperationError, Uncertain
from hotplate.model.fields import GENERATED, matching, option, replaces, updates
from hotplate.model.live import Condition, Diff, Health
from hotplate.model.values import Json
from hotplate.services.nova import KEY_PAIR
from . import CLUSTER_TEMPLATE, CLUSTERS, NODE_GROUPS, TEMPLATES
from .base import MagnumResource

_NAME = matching(
    r"[a-zA-Z][a-zA-Z0-9_.-]*", "'{}' must start with a letter, and have only letters, digits and _.-"
)
COUNTS = {"master_count": "master", "node_count": "worker"}  # with the role of each one's node group
DAY = 24 * 3600  # Magnum keeps the time itself


def _group(body: Json, count: str) -> Json:
    """A cluster's own counts include the node groups that were added to it."""
    groups = (
        each for each in body.get("(groups)", ()) if each["is_default"] and each["role"] == COUNTS[count]
    )
    return next(
        groups, {"node_count": body[count], "status": body["status"], "uuid": f"default-{COUNTS[count]}"}
    )


class Cluster(MagnumResource, Predictable, name="OS::Magnum::Cluster"):
    """A Kubernetes cluster. `openstack coe cluster config` gives its credentials."""

    api = CLUSTERS
    holds = "all that runs and is stored in it"
    marker_is_permanent = True
    example = "cluster_template: kubernetes\nnode_count: 3"

    name: str = replaces(GENERATED, max=242, valid=_NAME)
    cluster_template: str = replaces(required=True, refers=CLUSTER_TEMPLATE, wire="cluster_template_id")
    keypair: str | None = replaces(refers=KEY_PAIR, doc="By default, the template's.")
    node_count: int = updates(
        1,
        min=1,
        with_create=True,
        read=lambda body: _group(body, "node_count")["node_count"],
        affects=["node_addresses", "status", "status_reason"],
        doc="Of its default group of workers.",
    )
    master_count: int = updates(
        1,
        min=1,
        with_create=True,
        affects=["master_addresses", "status", "status_reason"],
        doc="Not every driver can change it.",
    )
    discovery_url: str | None = option(doc="Used only while it is made.")
    create_timeout: int = option(
        60, min=0, doc="In minutes, where 0 is no limit. Used only while it is made."
    )

    exposes = {
        "api_address": "The URL of its Kubernetes API.",
        "master_addresses": "The addresses of its masters.",
        "node_addresses": "The addresses of its workers.",
        "coe_version": "Its version of Kubernetes.",
        "container_version": "Its version of the container engine.",
        "stack_id": "What its driver knows it by.",
        "status": "Such as CREATE_COMPLETE.",
        "status_reason": "Why it has that status.",
        "cluster_template_id": "Its template.",
        **dict.fromkeys(("name", "keypair", "discovery_url", "create_timeout", *COUNTS), "As Magnum has it."),
    }

    def health(self, live: Remote) -> Health:
        health, why = super().health(live), live.found.get("status_reason")
        return Health(health.condition, f"{health.reason}: {why}") if health.reason and why else health

    def hidden_diffs(self, live: Remote) -> Iterable[Diff]:
        """After a resize that failed, the count is the one that was asked for."""
        if (group := _group(live.found, "node_count"))["status"] == "UPDATE_FAILED":
            yield Diff("node_count", f"{group['node_count']}, but its update failed", self.node_count)

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {"magnum.clusters": 1}

    async def read_more(self, live: Remote) -> None:
        try:
            if await self.api.on(live.cloud).supports(NODE_GROUPS):
                live.note({"(groups)": (await live.call("GET", "nodegroups"))["nodegroups"]})
        except NotFound:
            live.body = await self.api.get(live.cloud, live.id)

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if diffs:
            await self.api.on(live.cloud).require(NODE_GROUPS, "resizing a cluster")

    async def create(self, live: Remote) -> None:
        """Labels take the place of the template's, so those go along with the marker."""
        body, template = self.request_body(live), await TEMPLATES.get(live.cloud, self.cluster_template)
        body["labels"] = ((template or {}).get("labels") or {}) | body.get("labels", {})
        # It has an id before it exists. Until it does, a 404 must not be taken to mean that it was deleted.
        coming = Remote(self, live.cloud, (await self.api.post(live.cloud, body))["id"])
        try:
            await self.wait(coming, lambda found: found is not None, "Magnum to start on the cluster", 600)
        except OperationError as error:
            raise Uncertain(str(error)) from None
        live.take(coming.body)

    async def wait_until_ready(self, live: Remote) -> None:
        if self.health(live).condition is Condition.UNFINISHED:
            busy = self.api.statuses.busy if self.api.statuses else ()
            await self.wait(live, lambda body: not body or body["status"] not in busy, "the cluster", DAY)
        await super().wait_until_ready(live)
        await self.read_more(live)

    @sets(*COUNTS)
    async def resize(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        for name, diff in diffs.items():
            await self._resize(live, name, diff.after)

    async def _resize(self, live: Remote, name: str, count: int) -> None:
        """Magnum starts a moment after it answers, so a status is news only once something has changed."""
        before = live.found["status"], live.found["updated_at"]
        request = {"node_count": count, "nodegroup": _group(live.found, name)["uuid"]}
        await live.call("POST", "actions", "resize", json=request, repeatable=True)

        async def fetch(ids: object) -> Json:
            await self.refresh(live)
            return {live.id: live.body}

        def is_over(body: Json | None) -> bool:
            if body is None or (
                body["status"].endswith("FAILED") and (body["status"], body["updated_at"]) != before
            ):
                return True
            group = _group(body, name)
            return group["node_count"] == count and all(
                each["status"].endswith("COMPLETE") for each in (group, body)
            )

        await live.watch((self.api, live.id), fetch, is_over, "the cluster to be resized", DAY)
        if live.body is None or self.status(live).endswith("FAILED"):
            why = live.body["status_reason"] if live.body else "it was deleted"
            raise OperationError(f"Magnum could not resize it: {why}")

    async def write_marker(self, live: Remote) -> None:
        """Its labels cannot change."""
        if live.body and live.marker and not self.marker_of(live.body):
            live.warn("a cluster cannot be marked once it is made, so only the state knows of it")

    async def delete(self, live: Remote) -> None:
        before = live.found["status"], live.found["updated_at"]

        def is_over(body: Json | None) -> bool:
            return not body or (
                body["status"] == "DELETE_FAILED" and (body["status"], body["updated_at"]) != before
            )

        if self.health(live).condition is Condition.VANISHING or await self.api.delete(live.cloud, live.id):
            await self.wait(live, is_over, "the cluster to go", DAY)
            if live.body:
                raise OperationError(f"Magnum could not delete it: {live.body['status_reason']}")
