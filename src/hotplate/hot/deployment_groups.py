"""One software deployment for each of several servers."""

from typing import Any

from hotplate.model.expressions import Attr
from hotplate.model.graph import Expansion
from . import schemas
from .groups import _finish
from .members import Members, Pace, check_size
from .nested import follow
from .scopes import Opening


def deployment_group(opening: Opening) -> Expansion:
    shape = schemas.DEPLOYMENT_GROUPS[opening.use.target.name]
    shared = dict(opening.checked(shape).raw)
    servers = opening.opened(shared.pop("servers"))
    policy = opening.checked(schemas.DeploymentPolicy, "update_policy").raw
    policy = {} if opening.offline else opening.known(policy)
    is_structured = issubclass(shape, schemas.StructuredDeploymentGroup)
    kind = f"OS::Heat::{'Structured' if is_structured else 'Software'}Deployment"
    check_size(opening, len(servers), {"type": kind, "properties": shared}, "properties", "servers")

    members = Members(opening, list(servers))
    recorded, paces = members.recorded(), []
    members.roll(recorded[::-1], policy.get("rolling_update"))
    if batches := policy.get("batch_create"):
        new = [name for name in servers if name not in recorded]
        paces.append(Pace(new, batches["max_batch_size"], batches["pause_time"]))
    members.make(lambda name: {"type": kind, "properties": {**shared, "server": servers[name]}}, (), paces)

    def attribute(attr: Attr) -> Any:
        if attr.name is None:
            return {name: members.each(attr, (name.removesuffix("s"),)) for name in shape.exposes}
        name = attr.name.removesuffix("s") if attr.name in shape.exposes else attr.name
        return follow(members.each(attr, (name,)), attr, attr.path)

    return _finish(members, attribute)
