"""A project's quotas in Cinder, Neutron and Octavia. Nova's are with its other states."""

from collections.abc import Iterable

from hotplate.model.fields import option
from .base import CloudState, State, Thing, thing


class QuotaState(State):
    is_quota = True

    name: str = option(required=True, min=1, wire="project")


class VolumeQuotaAbsent(QuotaState, CloudState, call="cinderv3.quota_absent"):
    """The project `name` has the default volume quotas."""

    noun = "Volume quota of project"
    resource = "OS::Cinder::Quota"


class VolumeQuotaPresent(VolumeQuotaAbsent, call="cinderv3.quota_present"):
    """The volume quotas of the project `name`. Those that are left out stay as they are."""

    volumes: int | None = option()
    gigabytes: int | None = option()
    per_volume_gigabytes: int | None = option()
    snapshots: int | None = option()
    backups: int | None = option()
    backup_gigabytes: int | None = option()
    groups: int | None = option()


class NetworkQuotaAbsent(QuotaState, CloudState, call="neutronv2.quota_absent"):
    """The project `name` has the default network quotas."""

    noun = "Network quota of project"
    resource = "OS::Neutron::Quota"

    def changes(self) -> Iterable[Thing]:
        return [thing("quota of project", self.name)]  # Nova's states set some of the same limits


class NetworkQuotaPresent(NetworkQuotaAbsent, call="neutronv2.quota_present"):
    """The network quotas of the project `name`. Those that are left out stay as they are."""

    network: int | None = option()
    subnet: int | None = option()
    subnetpool: int | None = option()
    port: int | None = option()
    router: int | None = option()
    floatingip: int | None = option()
    security_group: int | None = option()
    security_group_rule: int | None = option()
    rbac_policy: int | None = option()
    force: bool | None = option()


class BalancerQuotaAbsent(QuotaState, CloudState, call="octaviav2.quota_absent"):
    """The project `name` has the default load balancer quotas."""

    noun = "Load balancer quota of project"
    resource = "OS::Octavia::Quota"


class BalancerQuotaPresent(BalancerQuotaAbsent, call="octaviav2.quota_present"):
    """The load balancer quotas of the project `name`. Those that are left out stay as they are."""

    loadbalancer: int | None = option(aliases=["load_balancer"])
    listener: int | None = option()
    pool: int | None = option()
    member: int | None = option()
    healthmonitor: int | None = option(aliases=["health_monitor"])
    l7policy: int | None = option()
    l7rule: int | None = option()
