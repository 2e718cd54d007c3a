"""Manila: shared file systems."""

from typing import Any

from hotplate.cloud import Service
from hotplate.cloud.lookup import listed_kind
from hotplate.cloud.markers import InText
from hotplate.cloud.quotas import Quotas, shown_at
from hotplate.cloud.rest import Rest, Statuses

# 2.50 can change a share type, and is the last in which a share network has one subnet.
MANILA = Service(
    "Manila",
    "shared-file-system",
    "/v2",
    has_project_in_path=True,
    microversion="shared-file-system 2.50",
    own_version_header="X-OpenStack-Manila-API-Version",
    oldest="2.45",
    probe="shares",
)
DESCRIPTION = InText(length=255)


def collection(path: str, **options: Any) -> Rest:
    return Rest(MANILA, path, list_path=f"{path}/detail", marker=DESCRIPTION, **options)


_BUSY = ("creating", "creating_from_snapshot", "extending", "shrinking")
SHARES = collection("shares", statuses=Statuses(_BUSY, ("error", "error_deleting"), ("deleting",)))
SHARE_NETWORKS, SECURITY_SERVICES = collection("share-networks"), collection("security-services")
SHARE_TYPES = Rest(MANILA, "types", item="share_type", marker=DESCRIPTION, query={"is_public": "all"})
SNAPSHOTS = Rest(MANILA, "snapshots", list_path="snapshots/detail")

SHARE_NETWORK = listed_kind("share network", SHARE_NETWORKS)
SECURITY_SERVICE = listed_kind("security service", SECURITY_SERVICES)
SHARE_TYPE = listed_kind("share type", SHARE_TYPES)
SHARE_SNAPSHOT = listed_kind("share snapshot", SNAPSHOTS, by_name=True)

CONSTRAINTS = {
    "manila.share_network": SHARE_NETWORK,
    "manila.share_snapshot": SHARE_SNAPSHOT,
    "manila.share_type": SHARE_TYPE,
}
QUOTAS = Quotas(
    shown_at(MANILA, "quota-sets/{}/detail", "quota_set"),
    {"gigabytes": "share gigabytes", "share_networks": "share networks"},
)
