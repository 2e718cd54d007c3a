"""Magnum: Kubernetes clusters."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

from hotplate.cloud import ApiError, Cloud, Service
from hotplate.cloud.lookup import is_uuid, kind
from hotplate.cloud.markers import InMetadata, InText
from hotplate.cloud.quotas import Quotas
from hotplate.cloud.rest import Rest, Statuses
from hotplate.model.values import Json

NODE_GROUPS = "1.9"
MAGNUM = Service(
    "Magnum",
    "container-infrastructure-management",
    "/v1",
    microversion=f"container-infra {NODE_GROUPS}",
    probe="clusters",
    oldest="1.1",
)
T = TypeVar("T")


async def _patiently(cloud: Cloud, read: Callable[[], Awaitable[T]]) -> T:
    """A cluster has no masters for a moment as it comes and goes. Magnum then answers 400, to a listing too."""
    for pause in (1, 2, 4, 8, 16, 32):
        try:
            return await read()
        except ApiError as error:
            if error.status != 400:
                raise
        await asyncio.sleep(pause * cloud.route.pace)
    return await read()


class _Clusters(Rest):
    async def get(self, cloud: Cloud, object_id: str) -> Json | None:
        return await _patiently(cloud, lambda: Rest.get(self, cloud, object_id))

    async def list(self, cloud: Cloud, query: Mapping[str, Any] | None = None) -> list[Json]:
        return await _patiently(cloud, lambda: Rest.list(self, cloud, query))


TEMPLATES = Rest(MAGNUM, "clustertemplates", is_wrapped=False, id_key="uuid", marker=InText("tags", 255))
CLUSTERS = _Clusters(
    MAGNUM,
    "clusters",
    is_wrapped=False,
    id_key="uuid",
    list_path="clusters/detail",
    marker=InMetadata("labels"),
    # A cluster whose last update failed still runs its users' work, so that is no reason to replace it.
    statuses=Statuses(
        busy=("CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS", "ROLLBACK_IN_PROGRESS"),
        broken=("CREATE_FAILED", "DELETE_FAILED"),
        leaving=("DELETE_IN_PROGRESS", "DELETE_COMPLETE"),
    ),
)


async def own(api: Rest, cloud: Cloud) -> list[Json]:
    """Magnum has no filters, and shows an administrator every project's."""
    return [body for body in await api.list(cloud) if body["project_id"] == cloud.project_id]


async def _templates(cloud: Cloud, text: str | None) -> list[Json]:
    if text and is_uuid(text) and (found := await TEMPLATES.get(cloud, text)):
        return [found]
    return [
        body
        for body in await TEMPLATES.list(cloud)
        if body["public"] or body["project_id"] == cloud.project_id
    ]


async def _quotas(cloud: Cloud) -> Json:
    quota = await MAGNUM.on(cloud).get("quotas", cloud.project_id, "Cluster")
    return {"clusters": {"limit": quota["hard_limit"], "used": len(await own(CLUSTERS, cloud))}}


CLUSTER_TEMPLATE = kind("cluster template", _templates)
CONSTRAINTS = {"magnum.cluster_template": CLUSTER_TEMPLATE}
QUOTAS = Quotas(_quotas)
