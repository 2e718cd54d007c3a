"""Octavia: load balancers."""

from hotplate.cloud import Service
from hotplate.cloud.features import revision
from hotplate.cloud.lookup import listed_kind
from hotplate.cloud.markers import InTags
from hotplate.cloud.rest import Rest, Statuses
from hotplate.model.fields import Feature

OCTAVIA = Service("Octavia", "load-balancer", "/v2", probe="lbaas/loadbalancers")


def since(version: str) -> Feature:
    return revision(OCTAVIA, version)


TAGS = since("2.5")  # of Stein. Markers are tags, and members and monitors have no other place for one.

_STATUSES = Statuses(["PENDING_CREATE"], leaving=["PENDING_DELETE", "DELETED"], key="provisioning_status")


def collection(path: str) -> Rest:
    return Rest(
        OCTAVIA,
        f"lbaas/{path}",
        marker=InTags(),
        statuses=_STATUSES,
        project_filter="project_id",
        requires=TAGS,
    )


BALANCERS, LISTENERS, POOLS = collection("loadbalancers"), collection("listeners"), collection("pools")

BALANCER = listed_kind("load balancer", BALANCERS, by_name=True)
LISTENER = listed_kind("listener", LISTENERS, by_name=True)
POOL = listed_kind("pool", POOLS, by_name=True)
BALANCER_FLAVOR = listed_kind("load balancer flavor", Rest(OCTAVIA, "lbaas/flavors", requires=since("2.6")))

CONSTRAINTS = {
    "octavia.flavor": BALANCER_FLAVOR,
    "octavia.listener": LISTENER,
    "octavia.loadbalancer": BALANCER,
    "octavia.pool": POOL,
}
