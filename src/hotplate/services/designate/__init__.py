"""Designate: DNS zones and their records."""

from hotplate.cloud import Cloud, Service
from hotplate.cloud.lookup import listed_kind
from hotplate.cloud.markers import InText
from hotplate.cloud.quotas import Quotas
from hotplate.cloud.rest import Rest, Statuses
from hotplate.model.tasks import gather
from hotplate.model.values import Json

DESIGNATE = Service("Designate", "dns", "/v2", probe="zones")
DESCRIPTION = InText(length=160)


def collection(path: str, update_method: str) -> Rest:
    return Rest(
        DESIGNATE,
        path,
        is_wrapped=False,
        update_method=update_method,
        marker=DESCRIPTION,
        statuses=Statuses(["PENDING"]),
        query={"limit": 1000},
    )


ZONES, RECORD_SETS = collection("zones", "PATCH"), collection("zones/{zone_id}/recordsets", "PUT")

ZONE = listed_kind("zone", ZONES, by_name=True)
CONSTRAINTS = {"designate.zone": ZONE, "designate.domain": ZONE}


async def _quotas(cloud: Cloud) -> Json:
    dns = DESIGNATE.on(cloud)
    limits, page = await gather(dns.get("quotas", cloud.project_id), dns.get("zones", query={"limit": 1}))
    return {"zones": {"limit": limits["zones"], "used": page["metadata"]["total_count"]}}


QUOTAS = Quotas(_quotas, {"zones": "DNS zones"})
