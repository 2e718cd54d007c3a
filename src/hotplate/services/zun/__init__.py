"""Zun: application containers."""

from hotplate.cloud import Cloud, Service
from hotplate.cloud.markers import InMetadata
from hotplate.cloud.quotas import Quotas
from hotplate.cloud.rest import Rest, Statuses
from hotplate.model.values import Json

# From 1.36, `tty` no longer follows `interactive`.
ZUN = Service("Zun", "application-container", "/v1", microversion="container 1.36", probe="containers")
# A container that has stopped may be one whose work is done.
CONTAINERS = Rest(
    ZUN,
    "containers",
    is_wrapped=False,
    id_key="uuid",
    update_method="PATCH",
    marker=InMetadata("labels"),
    statuses=Statuses(("Creating", "Created", "Rebuilding"), ("Error", "Dead", "Deleted"), ("Deleting",)),
)


async def _quotas(cloud: Cloud) -> Json:
    found = await ZUN.on(cloud).get("quotas", cloud.project_id, query={"usages": "true"})
    return {name: found[name] for name in ("containers", "memory")}


QUOTAS = Quotas(_quotas, {"memory": "container memory (MB)"})
