"""Octavia: load balancers."""

from hotplate.cloud import Service
from hotplate.cloud.features import revision
from hotplate.cloud.lookup import listed_kind
from hotplate.cloud.markers import InTags, InText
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
        slowness=2,
    )


BALANCERS, LISTENERS, POOLS = collection("loadbalancers"), collection("listeners"), collection("pools")

BALANCER = listed_kind("load balancer", BALANCERS, by_name=True)
LISTENER = listed_kind("listener", LISTENERS, by_name=True)
POOL = listed_kind("pool", POOLS, by_name=True)

L7_POLICIES = collection("l7policies")
L7_POLICY = listed_kind("L7 policy", L7_POLICIES, by_name=True)

# What administrators offer.
DESCRIPTION = InText(length=255)
FLAVORS = Rest(OCTAVIA, "lbaas/flavors", marker=DESCRIPTION, requires=since("2.6"))
FLAVOR_PROFILES = Rest(OCTAVIA, "lbaas/flavorprofiles", requires=since("2.6"))
ZONES = Rest(
    OCTAVIA,
    "lbaas/availabilityzones",
    item="availability_zone",
    id_key="name",
    marker=DESCRIPTION,
    requires=since("2.14"),
)
ZONE_PROFILES = Rest(
    OCTAVIA, "lbaas/availabilityzoneprofiles", item="availability_zone_profile", requires=since("2.14")
)

BALANCER_FLAVOR = listed_kind("load balancer flavor", FLAVORS)
FLAVOR_PROFILE = listed_kind("flavor profile", FLAVOR_PROFILES)
BALANCER_ZONE = listed_kind("load balancer zone", ZONES)
ZONE_PROFILE = listed_kind("availability zone profile", ZONE_PROFILES)
PROVIDER = listed_kind("load balancer provider", Rest(OCTAVIA, "lbaas/providers", id_key="name"))

CONSTRAINTS = {
    "octavia.availabilityzone": BALANCER_ZONE,
    "octavia.availabilityzoneprofile": ZONE_PROFILE,
    "octavia.flavor": BALANCER_FLAVOR,
    "octavia.flavorprofile": FLAVOR_PROFILE,
    "octavia.l7policy": L7_POLICY,
    "octavia.listener": LISTENER,
    "octavia.loadbalancer": BALANCER,
    "octavia.pool": POOL,
    "octavia.provider": PROVIDER,
}
