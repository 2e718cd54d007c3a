from hotplate.cloud.project_limits import ProjectLimits, limit, project_field
from hotplate.cloud.rest import Rest
from hotplate.model.values import Json
from hotplate.services.keystone import PROJECT
from . import OCTAVIA, since

OLD_SPELLINGS = {"load_balancer": "loadbalancer", "health_monitor": "healthmonitor"}


class Quota(ProjectLimits, name="OS::Octavia::Quota"):
    """A project's limits in Octavia, where -1 is no limit. Deleting it restores their defaults. For administrators."""

    api = Rest(OCTAVIA, "lbaas/quotas")
    defaults_segment, is_listed = "default", True
    example = "project: research\nloadbalancer: 2\nmember: 50"

    project: str = project_field(PROJECT)
    loadbalancer: int | None = limit()
    listener: int | None = limit()
    pool: int | None = limit()
    member: int | None = limit()
    healthmonitor: int | None = limit()
    l7policy: int | None = limit(requires=since("2.19"))
    l7rule: int | None = limit(requires=since("2.19"))

    @classmethod
    def limits_in(cls, body: Json) -> Json:
        return {OLD_SPELLINGS.get(name, name): value for name, value in super().limits_in(body).items()}
