"""Octavia: load balancers."""

from hotplate.cloud import Service
from hotplate.cloud.lookup import listed_kind
from hotplate.cloud.markers import InTags
from hotplate.cloud.rest import Rest, Statuses

OCTAVIA = Service("Octavia", "load-balancer", "/v2")

_STATUSES = Statuses(["PENDING_CREATE"], leaving=["PENDING_DELETE", "DELETED"], key="provisioning_status")


def collection(path: str) -> Rest:
    return Rest(OCTAVIA, f"lbaas/{path}", marker=InTags(), statuses=_STATUSES, project_filter="project_id")


BALANCERS, LISTENERS, POOLS = collection("loadbalancers"), collection("listeners"), collection("pools")

BALANCER = listed_kind("load balancer", BALANCERS, by_name=True)
LISTENER = listed_kind("listener", LISTENERS, by_name=True)
POOL = listed_kind("pool", POOLS, by_name=True)
BALANCER_FLAVOR = listed_kind("load balancer flavor", Rest(OCTAVIA, "lbaas/flavors"))

CONSTRAINTS = {
    "octavia.flavor": BALANCER_FLAVOR,
    "octavia.listener": LISTENER,
    "octavia.loadbalancer": BALANCER,
    "octavia.pool": POOL,
}
