from hotplate.cloud.collection import Remote
from hotplate.cloud.project_limits import ProjectLimits, limit, project_field
from hotplate.cloud.rest import Rest
from hotplate.model.fields import option
from hotplate.model.values import Json
from hotplate.services.keystone import PROJECT
from . import FILTERING, NEUTRON, ROUTING_API, forcing


class Quota(ProjectLimits, name="OS::Neutron::Quota"):
    """A project's limits in Neutron, where -1 is no limit. Deleting it restores their defaults. For administrators."""

    api = Rest(NEUTRON, "quotas")
    defaults_segment, is_listed = "default", True
    example = "project: research\nnetwork: 5\nfloatingip: 20"

    project: str = project_field(PROJECT)
    force: bool = option(False, doc="Allow a limit below what is in use.")
    network: int | None = limit()
    subnet: int | None = limit()
    subnetpool: int | None = limit()
    port: int | None = limit()
    router: int | None = limit(requires=ROUTING_API)
    floatingip: int | None = limit(requires=ROUTING_API)
    security_group: int | None = limit(requires=FILTERING)
    security_group_rule: int | None = limit(requires=FILTERING)
    rbac_policy: int | None = limit()

    async def write(self, live: Remote, limits: Json, *, force: bool) -> None:
        await super().write(live, limits | await forcing(live.cloud) if force else limits, force=force)
