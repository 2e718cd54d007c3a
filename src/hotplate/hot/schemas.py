"""The declared properties and attributes of the types that hold other resources."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from hotplate.model.fields import Shape, option, refused, updates

DEPLOY_ACTIONS = ("CREATE", "UPDATE", "DELETE", "SUSPEND", "RESUME")
SIGNAL_TRANSPORTS = ("CFN_SIGNAL", "TEMP_URL_SIGNAL", "HEAT_SIGNAL", "NO_SIGNAL", "ZAQAR_SIGNAL")


class ScopeType(Shape):
    exposes: ClassVar[Mapping[str, str]] = {}
    example: ClassVar[str] = ""


class Member(Shape):
    type: str = option(required=True, doc="A type or a template file.")
    properties: dict[str, Any] = option()
    metadata: dict[str, Any] = option()


class FullMember(Member):
    deletion_policy: str = option()
    update_policy: dict[str, Any] = option()
    description: str = option()
    depends_on: Any = option(doc="As in Heat, this has no effect: put it on the group.")


class RemovalPolicy(Shape):
    resource_list: list[str] = option([], doc="Members to remove, by index or by id.")


class Batches(Shape):
    max_batch_size: int = option(1, min=1, doc="How many members change at once.")
    pause_time: float = option(0, min=0, doc="Seconds between batches.")


class RollingUpdate(Batches):
    min_in_service: int = option(
        0, min=0, doc="How many members keep serving, if need be by a temporary one."
    )


class GroupPolicy(Shape):
    rolling_update: RollingUpdate = option()
    batch_create: Batches = option()


class ResourceGroup(ScopeType):
    """A number of resources made from one definition. Any attribute of the members gives a list."""

    example = "count: 2\nresource_def:\n  type: OS::Neutron::Net\n  properties: {name: net-%index%}"
    exposes = {
        "refs": "The members' ids.",
        "refs_map": "The members' ids, by index.",
        "attributes": "An attribute of the members, by index: [GROUP, attributes, ATTRIBUTE].",
        "removed_rsrc_list": "The indexes that removal policies have taken out.",
        "resource.N": "One member's id, or with .ATTRIBUTE, its attribute.",
    }

    count: int = updates(1, min=0)
    index_var: str = updates("%index%", min=3, doc="In the members' properties, this becomes their index.")
    resource_def: Member = updates(required=True)
    removal_policies: list[RemovalPolicy] = updates([], doc="Members to remove. Their indexes stay unused.")
    removal_policies_mode: str = updates(
        "append",
        choices=("append", "update"),
        doc="With update, members that are no longer listed come back.",
    )


class AutoScalingGroup(ScopeType):
    """A group of its desired size, which `hotplate scale` and scaling policies change."""

    example = "min_size: 1\nmax_size: 5\nresource:\n  type: OS::Neutron::Net"
    exposes = {
        "current_size": "How many members it has.",
        "refs": "The members' ids.",
        "refs_map": "The members' ids, by name.",
        "outputs": "An attribute of the members, by name: [GROUP, outputs, ATTRIBUTE].",
        "outputs_list": "The same as a list.",
        "resource.N": "One member's id, or with .ATTRIBUTE, its attribute.",
    }

    resource: FullMember = updates(required=True)
    min_size: int = updates(required=True, min=0)
    max_size: int = updates(required=True, min=0)
    desired_capacity: int = updates(min=0, doc="By default, the size that it has, starting at min_size.")
    cooldown: int = updates(doc="Seconds, for policies that give none. It does not hold back an update.")
    rolling_updates: RollingUpdate = updates({"min_in_service": 0, "max_batch_size": 1, "pause_time": 0})


def seconds(duration: str) -> int:
    match = re.fullmatch(r"PT(?:(\d{1,6})H)?(?:(\d{1,6})M)?(?:(\d{1,6})S)?", duration)
    if not match:
        raise ValueError("must be a duration such as PT1M30S")
    return sum(int(part or 0) * unit for part, unit in zip(match.groups(), (3600, 60, 1), strict=True))


class InstanceRollingUpdate(Shape):
    MinInstancesInService: int = option(0, min=0)
    MaxBatchSize: int = option(1, min=1)
    PauseTime: str = option("PT0S", valid=seconds)


class InstanceGroupPolicy(Shape):
    RollingUpdate: InstanceRollingUpdate = option()


class Pair(Shape):
    Key: str = option(required=True)
    Value: str = option(required=True)


class InstanceGroup(ScopeType):
    """A number of servers made from an AWS::AutoScaling::LaunchConfiguration."""

    example = "AvailabilityZones: [nova]\nLaunchConfigurationName: {get_resource: config}\nSize: 2"
    exposes = {"InstanceList": "The members' addresses, joined by commas."}

    AvailabilityZones: list[Any] = updates(
        required=True, doc="Heat requires this, but lets Nova pick the zone."
    )
    LaunchConfigurationName: Any = updates(required=True, doc="get_resource of a launch configuration.")
    Size: int = updates(required=True, min=0)
    Tags: list[Pair] = updates(doc="Metadata for the servers.")
    LoadBalancerNames: list[str] = refused("it needs Heat's imitation of the AWS load balancer")


class Disk(Shape):
    SnapshotId: str = option(required=True)
    VolumeSize: int = option()
    DeleteOnTermination: bool = option(True)


class Device(Shape):
    DeviceName: str = option(required=True)
    Ebs: Disk = option(required=True)


class LaunchConfiguration(ScopeType):
    """Describes the servers of an OS::Heat::InstanceGroup."""

    example = "ImageId: debian-12\nInstanceType: m1.small"

    ImageId: str = updates(required=True, doc="An image.")
    InstanceType: str = updates(required=True, doc="A flavor.")
    KeyName: str = updates()
    UserData: str = updates()
    SecurityGroups: list[str] = updates()
    NovaSchedulerHints: list[Pair] = updates()
    BlockDeviceMappings: list[Device] = updates()
    InstanceId: str = refused("give ImageId and InstanceType")


class StackContext(Shape):
    region_name: str = option(doc="The region that its resources are in.")
    credential_secret_id: str = refused(
        "remove it, and name an entry of clouds.yaml in an environment: hotplate: {clouds: {ADDRESS: NAME}}"
    )
    ca_cert: str = refused("set cacert in clouds.yaml")
    insecure: bool = refused("set verify in clouds.yaml", False)


class Stack(ScopeType):
    """A nested template that is given as text. With an `external_id` and no properties, another stack to read."""

    example = "template: |\n  heat_template_version: wallaby\n  parameters: {word: {type: string}}\n  outputs: {echo: {value: {get_param: word}}}\nparameters: {word: hello}"
    exposes = {"stack_name": "Its name.", "outputs": "A map of its outputs."}

    template: str = updates(required=True)
    parameters: dict[str, Any] = updates({})
    context: StackContext = updates()
    timeout: int = updates(doc="Only draws a warning: the apply's --timeout covers the whole stack.")


class ResourceChain(ScopeType):
    """Several types or templates with the same properties, made one after another."""

    example = "resources: [OS::Neutron::Net, OS::Neutron::Router]\nresource_properties: {name: shared}"
    exposes = {name: ResourceGroup.exposes[name] for name in ("refs", "attributes", "resource.N")}

    resources: list[str] = updates(required=True)
    concurrent: bool = updates(False)
    resource_properties: dict[str, Any] = updates({})


class DeploymentPolicy(Shape):
    rolling_update: Batches = option()
    batch_create: Batches = option()


class SoftwareDeploymentGroup(ScopeType):
    """One OS::Heat::SoftwareDeployment for each of several servers. Any output of theirs gives a map."""

    example = "servers: {one: {get_resource: machine}}\nconfig: {get_resource: script}"
    exposes = {
        "deploy_stdouts": "Each one's standard output, by its key in `servers`.",
        "deploy_stderrs": "Each one's standard error.",
        "deploy_status_codes": "Each one's exit code.",
    }

    servers: dict[str, str] = updates(required=True, doc="Ids, by any names, which become the members'.")
    config: Any = updates(doc="get_resource of a config.")
    input_values: dict[str, Any] = updates()
    actions: list[str] = updates(choices=DEPLOY_ACTIONS, doc="By default, CREATE and UPDATE.")
    name: str = updates()
    signal_transport: str = updates(choices=SIGNAL_TRANSPORTS)


class StructuredDeploymentGroup(SoftwareDeploymentGroup):
    """One OS::Heat::StructuredDeployment for each of several servers. Any output of theirs gives a map."""

    example = "servers: {one: {get_resource: machine}}\nconfig: {get_resource: settings}"

    input_key: str = updates()
    input_values_validate: str = updates(choices=("LAX", "STRICT"))


class SoftwareDeployments(SoftwareDeploymentGroup):
    """An older name of OS::Heat::SoftwareDeploymentGroup."""


class StructuredDeployments(StructuredDeploymentGroup):
    """An older name of OS::Heat::StructuredDeploymentGroup."""


DEPLOYMENT_GROUPS: dict[str, type[SoftwareDeploymentGroup]] = {
    f"OS::Heat::{kind.__name__}": kind
    for kind in (
        SoftwareDeploymentGroup,
        SoftwareDeployments,
        StructuredDeploymentGroup,
        StructuredDeployments,
    )
}
SCOPE_TYPES: dict[str, type[ScopeType]] = {
    **DEPLOYMENT_GROUPS,
    "AWS::AutoScaling::LaunchConfiguration": LaunchConfiguration,
    "OS::Heat::AutoScalingGroup": AutoScalingGroup,
    "OS::Heat::InstanceGroup": InstanceGroup,
    "OS::Heat::ResourceChain": ResourceChain,
    "OS::Heat::ResourceGroup": ResourceGroup,
    "OS::Heat::Stack": Stack,
}
SCALING_GROUP, SCALING_POLICY = "OS::Heat::AutoScalingGroup", "OS::Heat::ScalingPolicy"
GROUPS = (SCALING_GROUP, "OS::Heat::InstanceGroup", "OS::Heat::ResourceGroup")
OTHER_STACK = "Hotplate::OtherStack"  # the type of an OS::Heat::Stack that has an external_id
