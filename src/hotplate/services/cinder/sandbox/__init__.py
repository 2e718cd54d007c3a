"""The stand-in for Cinder."""

from hotplate.sandbox.api import Api, announce, check_roles
from hotplate.sandbox.web import Call, Refusal, named_fault

QUOTAS = {
    "volumes": 20_000,
    "per_volume_gigabytes": -1,
    "snapshots": 20_000,
    "gigabytes": 2_000_000,
    "backups": 10,
    "backup_gigabytes": 1000,
    "groups": 10,
}


def _guard(call: Call) -> None:
    check_roles(call)
    if call.root.rpartition("/")[2] not in ("v3", call.project):
        raise Refusal(400, "Malformed request url")


CINDER = Api(
    "block-storage",
    "cinder",
    "/volume/v3/{project}",
    r"/volume/v3(/[0-9a-f]{32})?",
    named_fault,
    announce("/volume/v3", "v3.0", version="3.71", min_version="3.0"),
    microversions=("volume", 3, 0, 71),
    quotas=QUOTAS,
    indexed=("volume_id",),
    guard=_guard,
    original=True,
)
