"""Trove: database servers."""

from hotplate.cloud import Cloud, NotFound, Service
from hotplate.cloud.lookup import kind, listed_kind
from hotplate.cloud.quotas import Quotas
from hotplate.cloud.rest import Rest, Statuses
from hotplate.model.values import Json
from hotplate.services.nova import FLAVORS

TROVE = Service("Trove", "database", "/v1.0", has_project_in_path=True, probe="instances")
# SHUTDOWN is of one that is being deleted, but also of one whose server is gone while its data is not.
INSTANCES = Rest(
    TROVE,
    "instances",
    list_path="instances/detail",
    statuses=Statuses(
        busy=("BUILD", "RESIZE", "REBOOT", "UPGRADE", "PROMOTE", "EJECT", "DETACH"),
        broken=("ERROR", "FAILED", "SHUTDOWN"),
    ),
)
DATASTORES = Rest(TROVE, "datastores")


async def _flavors(cloud: Cloud, text: str | None) -> list[Json]:
    """Some releases have no list of their own."""
    try:
        listed = await Rest(TROVE, "flavors").list(cloud)
    except NotFound:
        return await FLAVORS.list(cloud)
    return [{"id": flavor["str_id"], "name": flavor["name"]} for flavor in listed]


async def _datastores(cloud: Cloud, text: str | None) -> list[Json]:
    """An instance tells its datastore by name, so an id resolves to that."""
    found = await DATASTORES.list(cloud)
    return [{"id": each["name"], "name": text if text == each["id"] else each["name"]} for each in found]


async def _quotas(cloud: Cloud) -> Json:
    limits = next(
        each for each in (await TROVE.on(cloud).get("limits"))["limits"] if each["verb"] == "ABSOLUTE"
    )
    sizes = [body.get("volume", {}).get("size") or 0 for body in await INSTANCES.list(cloud)]
    used = {"instances": len(sizes), "volumes": sum(sizes)}
    return {name: {"limit": limits.get(f"max_{name}", -1), "used": used[name]} for name in used}


FLAVOR = kind("flavor", _flavors, INSTANCES.features)
DATASTORE = kind("datastore", _datastores, INSTANCES.features)
INSTANCE = listed_kind("database instance", INSTANCES)
BACKUP = listed_kind("database backup", Rest(TROVE, "backups"))

CONSTRAINTS = {"trove.flavor": FLAVOR}
QUOTAS = Quotas(_quotas, {"instances": "database instances", "volumes": "database gigabytes"})
