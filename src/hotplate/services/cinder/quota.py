from hotplate.cloud.project_limits import ProjectLimits, limit, project_field
from hotplate.cloud.rest import Rest
from hotplate.services.keystone import PROJECT
from . import CINDER


class Quota(ProjectLimits, name="OS::Cinder::Quota"):
    """A project's limits in Cinder, where -1 is no limit. Deleting it restores their defaults. For administrators."""

    api = Rest(CINDER, "os-quota-sets", item="quota_set")
    example = "project: research\nvolumes: 50\ngigabytes: 2000"

    project: str = project_field(PROJECT)
    volumes: int | None = limit()
    gigabytes: int | None = limit("Of volumes and snapshots together.")
    per_volume_gigabytes: int | None = limit()
    snapshots: int | None = limit()
    backups: int | None = limit()
    backup_gigabytes: int | None = limit()
    groups: int | None = limit()
