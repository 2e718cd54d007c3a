"""The types that make many resources from one definition."""

import hashlib
import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from hotplate.model.errors import InputError, closest
from hotplate.model.expressions import Attr, Call
from hotplate.model.graph import SEPARATOR, Expansion
from hotplate.model.values import UNKNOWN, Json, Secret, Unknown, has_secret, has_unknown, map_leaves, reveal
from . import schemas
from .members import Members, Pace, check_size
from .nested import follow
from .scopes import Opaque, Opening


def _size(opening: Opening, declared: Any) -> tuple[int, bool]:
    """How many members to make, and whether that is certain."""
    size = opening.use.outer.run.source.sizes.get(opening.use.address, declared)
    if opening.offline and isinstance(size, Unknown):
        return 1, False
    return opening.known(size), True


def _settings(opening: Opening, value: Any) -> Any:
    """Values that only pace the changes, which an offline check can do without."""
    return None if opening.offline and has_unknown(value) else opening.known(value)


def _finish(members: Members, attribute: Callable[[Attr], Any], /, **memo: Any) -> Expansion:
    def uncertain(attr: Attr) -> Any:
        # Unknown, yet the attribute of the one member is still checked.
        return Call("get_attr", lambda argument: None, [UNKNOWN, attribute(attr)], attr.place)

    expansion = members.opening.result(members.items, attribute if members.certain else uncertain, **memo)
    return replace(expansion, rolling=members.rolling)


def _needs_path(attr: Attr) -> tuple[Any, ...]:
    if not attr.path:
        raise InputError(
            f"get_attr: '{attr.name}' must be followed by an attribute of the members", place=attr.place
        )
    return attr.path


def _indexed_attribute(members: Members, attr: Attr, own: Json) -> Any:
    if attr.name is None:
        return {"refs": list(members.each(attr).values()), "refs_map": members.each(attr), **own}
    if attr.name in own:
        return follow(own[attr.name], attr, attr.path)
    if attr.name.startswith("resource."):
        return members.one(attr)
    if attr.name == "refs":
        return follow(list(members.each(attr).values()), attr, attr.path)
    if attr.name == "refs_map":
        return follow(members.each(attr), attr, attr.path)
    if attr.name == "attributes":
        return members.each(attr, _needs_path(attr))
    return list(members.each(attr, (attr.name, *attr.path)).values())


def resource_group(opening: Opening) -> Expansion:
    group = opening.checked(schemas.ResourceGroup)
    policy = _settings(opening, opening.checked(schemas.GroupPolicy, "update_policy").raw) or {}
    size, certain = _size(opening, group.count)
    definition, variable = opening.opened(group.raw["resource_def"]), opening.known(group.index_var)
    check_size(opening, size, definition, "properties", "count")
    removed, removed_ids, unknown = _removals(opening, group)
    names = (name for name in map(str, itertools.count()) if name not in removed)
    members = Members(opening, list(itertools.islice(names, size)), certain, removed)
    _warn_of_unknown(members, removed, unknown)

    written = opening.opened(definition.get("properties", {})) if size else {}
    properties = {key: value for key, value in written.items() if value is not None}

    def define(name: str) -> Json:
        def fill(leaf: Any) -> Any:
            if isinstance(leaf, Secret):
                return Secret(map_leaves(leaf.value, fill))
            return leaf.replace(variable, name) if isinstance(leaf, str) else leaf

        return {**definition, "properties": map_leaves(properties, fill)}

    recorded = members.recorded()
    members.roll(recorded[::-1], policy.get("rolling_update"))
    paces = []
    if batches := policy.get("batch_create"):
        new = sorted(set(members.names) - set(recorded), key=int)
        paces.append(Pace(new, batches["max_batch_size"], batches["pause_time"]))
    members.make(define, ("properties", "resource_def"), paces, written.keys() - properties.keys())
    own = {"removed_rsrc_list": sorted(removed)}
    return _finish(
        members,
        lambda attr: _indexed_attribute(members, attr, own),
        removed=sorted(removed),
        removed_ids=removed_ids,
    )


def _removals(opening: Opening, group: schemas.ResourceGroup) -> tuple[set[str], dict[str, str], list[str]]:
    """The indexes to leave out, which ids meant them, and the entries that mean nothing.

    The ids are remembered, because that of a member that is gone would otherwise tell nothing.
    """

    def digest(reference: Any) -> str:  # a member's reference can be a secret
        return hashlib.sha256(str(reveal(reference)).encode()).hexdigest()[:16]

    memo = opening.state.memo
    listed = [
        entry
        for policy in _settings(opening, group.raw["removal_policies"]) or ()
        for entry in policy["resource_list"]
    ]
    removed = set(
        memo.get("removed", ()) if _settings(opening, group.removal_policies_mode) != "update" else ()
    )
    if not listed:
        return removed, {}, []
    by_id = {digest(reference): _member_name(address) for address, reference in opening.state.members.items()}
    by_id |= memo.get("removed_ids", {})
    names, ids, unknown = set(by_id.values()), {}, []
    for entry in listed:
        if entry not in names and digest(entry) in by_id:
            ids[digest(entry)] = by_id[digest(entry)]
        elif entry.isdecimal():
            removed.add(entry)
        else:
            unknown.append(entry)
    return removed | set(ids.values()), ids, unknown


def _warn_of_unknown(members: Members, removed: set[str], unknown: list[str]) -> None:
    opening = members.opening
    leaving = sorted(set(map(_member_name, opening.state.members)) - {*members.names, *removed})
    if unknown and not opening.offline:
        shown = (
            "a secret"
            if has_secret(opening.inputs["properties"].get("removal_policies"))
            else ", ".join(unknown)
        )
        instead = f", so member {', '.join(leaving)} goes instead" if leaving else ""
        opening.warn(
            f"the removal policies name {shown}, which is not a member{instead}",
            "properties",
            "removal_policies",
        )


def _member_name(address: str) -> str:
    return unquote(address.rpartition(SEPARATOR)[2])


def _scaled_names(opening: Opening, size: int) -> list[str]:
    """Numbers, after any names that the members had in an adopted stack. The newest go first."""
    kept = opening.state.memo.get("members", [])[:size]
    taken = set(kept)
    fresh = (name for name in map(str, itertools.count()) if name not in taken)
    return [*kept, *itertools.islice(fresh, size - len(kept))]


def _adopted(members: Members) -> list[str]:
    return list(members.names) if "members" in members.opening.state.memo else []


def auto_scaling_group(opening: Opening) -> Expansion:
    group = opening.checked(schemas.AutoScalingGroup)
    limits = _settings(opening, [group.min_size, group.max_size])
    declared: Any = group.desired_capacity
    memo = opening.state.memo
    desired = memo.get("desired", []) if has_unknown(declared) else [reveal(declared)]
    overruled = desired if desired == memo.get("overruled") else []
    if declared is None or (overruled and not has_unknown(declared)):
        had = memo.get("size", len(memo.get("members", ())))
        declared = max(limits[0], min(limits[1], had)) if limits else UNKNOWN
    size, certain = _size(opening, declared)
    if limits and limits[0] > limits[1]:
        opening.complain("min_size is greater than max_size", "properties", "min_size")
        raise Opaque
    if limits and certain and not limits[0] <= size <= limits[1]:
        message = f"the size {size} is not between min_size {limits[0]} and max_size {limits[1]}"
        opening.complain(message, "properties", "desired_capacity")
        raise Opaque
    definition = opening.opened(group.raw["resource"])
    if definition.get("depends_on"):
        opening.warn(
            "depends_on has no effect on a member",
            "properties",
            "resource",
            "depends_on",
            hint="put it on the group",
        )
    check_size(opening, size, definition, "properties", "desired_capacity")
    members = Members(opening, _scaled_names(opening, size), certain)
    members.roll(members.recorded(), _settings(opening, group.raw["rolling_updates"]))
    members.make(lambda name: definition, ("properties", "resource"))

    def attribute(attr: Attr) -> Any:
        if attr.name and attr.name.startswith("resource."):
            return members.one(attr, by_position=True)
        if attr.name in ("outputs", "outputs_list"):
            values = members.each(attr, _needs_path(attr))
            return values if attr.name == "outputs" else list(values.values())
        own = {
            "current_size": size,
            "refs": list(members.each(attr).values()),
            "refs_map": members.each(attr),
        }
        return _own_attribute(attr, own, schemas.AutoScalingGroup, f"use [GROUP, outputs_list, {attr.name}]")

    cooldown = None if has_unknown(group.cooldown) else reveal(group.cooldown)
    for_policies = {"limits": limits, "cooldown": cooldown or 0, "desired": desired, "overruled": overruled}
    return _finish(members, attribute, size=size, members=_adopted(members), **for_policies)


def overruling(memo: Json) -> Json:
    """An AutoScalingGroup's memo once a policy has scaled it: it keeps its size until `desired_capacity` changes."""
    return {**memo, "overruled": memo.get("desired", [])}


def _own_attribute(attr: Attr, own: Json, shape: type[schemas.ScopeType], hint: str | None = None) -> Any:
    if attr.name is None or attr.name == "show":
        return follow(own, attr, attr.path)
    if attr.name not in own:
        message = f"get_attr: this {shape.__name__} has no attribute '{attr.name}'"
        raise InputError(message, place=attr.place, hint=closest(attr.name, shape.exposes) or hint)
    return follow(own[attr.name], attr, attr.path)


def launch_configuration(opening: Opening) -> Expansion:
    """It makes nothing. What stands for it is the definition of a server, which a group then repeats."""
    config = opening.checked(schemas.LaunchConfiguration)
    properties: Json = {
        "image": config.ImageId,
        "flavor": config.InstanceType,
        "key_name": config.KeyName,
        "user_data": config.UserData,
        "security_groups": config.SecurityGroups,
        "scheduler_hints": _as_map(opening, config.raw.get("NovaSchedulerHints")),
        "block_device_mapping": [
            {
                "device_name": device["DeviceName"],
                "snapshot_id": device["Ebs"]["SnapshotId"],
                "volume_size": device["Ebs"].get("VolumeSize"),
                "delete_on_termination": device["Ebs"]["DeleteOnTermination"],
            }
            for device in opening.known(config.raw.get("BlockDeviceMappings", []))
        ],
    }
    server = {
        "type": "OS::Nova::Server",
        "properties": {key: value for key, value in properties.items() if value},
        "metadata": opening.inputs["metadata"],
    }
    return opening.result((), lambda attr: _own_attribute(attr, {}, schemas.LaunchConfiguration), server)


def _as_map(opening: Opening, pairs: Any) -> Json:
    if isinstance(pairs, Unknown | Secret):
        pairs = opening.known(pairs)
    return {opening.known(pair["Key"]): pair["Value"] for pair in map(opening.opened, pairs or ())}


def instance_group(opening: Opening) -> Expansion:
    group = opening.checked(schemas.InstanceGroup)
    policy = _settings(opening, opening.checked(schemas.InstanceGroupPolicy, "update_policy").raw) or {}
    server = opening.opened(group.LaunchConfigurationName)
    if not isinstance(server, dict) or set(server) != {"type", "properties", "metadata"}:
        message = "LaunchConfigurationName must be get_resource of an AWS::AutoScaling::LaunchConfiguration"
        opening.complain(message, "properties", "LaunchConfigurationName")
        raise Opaque
    size, certain = _size(opening, group.Size)
    check_size(opening, size, server, "properties", "Size")
    if tags := _as_map(opening, group.raw.get("Tags")):
        server = {**server, "properties": {**opening.opened(server["properties"]), "metadata": tags}}
    if rolling := policy.get("RollingUpdate"):
        rolling = {
            "min_in_service": rolling["MinInstancesInService"],
            "max_batch_size": rolling["MaxBatchSize"],
            "pause_time": schemas.seconds(rolling["PauseTime"]),
        }
    members = Members(opening, _scaled_names(opening, size), certain)
    members.roll(members.recorded(), rolling)
    members.make(lambda name: server, ())

    def attribute(attr: Attr) -> Any:
        addresses = list(members.each(attr, ("first_address",)).values())
        joined = Call(
            "InstanceList", lambda found: ",".join(each or "0.0.0.0" for each in found) or None, addresses
        )
        return _own_attribute(attr, {"InstanceList": joined}, schemas.InstanceGroup)

    return _finish(members, attribute, members=_adopted(members))


def resource_chain(opening: Opening) -> Expansion:
    chain = opening.checked(schemas.ResourceChain)
    types = opening.known(chain.raw["resources"])
    check_size(opening, len(types), {"properties": chain.resource_properties}, "properties", "resources")
    members = Members(opening, [str(at) for at in range(len(types))])
    members.make(
        lambda name: {"type": types[int(name)], "properties": chain.resource_properties},
        ("properties", "resources"),
        [] if _settings(opening, chain.concurrent) else [Pace(members.names, 1, 0)],
    )
    return _finish(members, lambda attr: _indexed_attribute(members, attr, {}))
