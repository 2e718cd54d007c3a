"""Opens a nested template or a group, once its inputs are known."""

from hotplate.model.errors import InputError
from hotplate.model.graph import Expansion, ScopeState
from hotplate.model.values import UNKNOWN, Json
from . import deployment_groups, groups, nested
from .context import Undecided, Use
from .schemas import DEPLOYMENT_GROUPS
from .scopes import Opaque, Opening

WAYS = {
    "AWS::AutoScaling::LaunchConfiguration": groups.launch_configuration,
    "OS::Heat::AutoScalingGroup": groups.auto_scaling_group,
    "OS::Heat::InstanceGroup": groups.instance_group,
    "OS::Heat::ResourceChain": groups.resource_chain,
    "OS::Heat::ResourceGroup": groups.resource_group,
    "OS::Heat::Stack": nested.inline_template,
    **dict.fromkeys(DEPLOYMENT_GROUPS, deployment_groups.deployment_group),
}


def expand(use: Use, inputs: Json, state: ScopeState) -> Expansion | None:
    opening = Opening(use, inputs, state)
    try:
        return nested.template_file(opening) if use.target.is_file else WAYS[use.target.name](opening)
    except Undecided:
        return None
    except InputError as error:
        opening.findings.problems += error.problems
    except Opaque:
        if not opening.offline and not opening.findings.problems:
            return None  # an empty expansion would mean that its members are to be deleted
    return opening.result((), lambda attr: UNKNOWN, UNKNOWN)
