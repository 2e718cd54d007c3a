"""Cinder: volumes and their types."""

from hotplate.cloud import Service
from hotplate.cloud.lookup import listed_kind, zones_kind
from hotplate.cloud.markers import InText
from hotplate.cloud.quotas import Quotas, shown_at
from hotplate.cloud.rest import Rest

CINDER = Service(
    "Cinder", "block-storage", "/v3", has_project_in_path=True, microversion="volume 3.0", probe="volumes"
)

SNAPSHOTS, BACKUPS = Rest(CINDER, "snapshots"), Rest(CINDER, "backups")
VOLUME_TYPES = Rest(CINDER, "types", item="volume_type", marker=InText(), query={"is_public": "None"})
QOS_SPECS_API = Rest(CINDER, "qos-specs", item="qos_specs")

VOLUME = listed_kind("volume", Rest(CINDER, "volumes"), by_name=True)
SNAPSHOT = listed_kind("snapshot", SNAPSHOTS, by_name=True)
BACKUP = listed_kind("backup", BACKUPS, by_name=True)
VOLUME_TYPE = listed_kind("volume type", VOLUME_TYPES)
QOS_SPECS = listed_kind("QoS spec", QOS_SPECS_API)
VOLUME_ZONE = zones_kind(CINDER)

CONSTRAINTS = {
    "cinder.backup": BACKUP,
    "cinder.qos_specs": QOS_SPECS,
    "cinder.snapshot": SNAPSHOT,
    "cinder.volume": VOLUME,
    "cinder.vtype": VOLUME_TYPE,
}


QUOTAS = Quotas(shown_at(CINDER, "os-quota-sets/{}", "quota_set", usage="true"))
