"""All but `services_wait` give `result` and `status_code`, with Nova's answer in `body` or its refusal in `comment`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from hotplate.cloud import ApiError, Cloud
from hotplate.cloud.lookup import kind
from hotplate.model.errors import InputError, OperationError
from hotplate.model.fields import Kind
from hotplate.model.values import Json
from hotplate.services.glance import IMAGE
from hotplate.services.keystone import PROJECT
from hotplate.services.nova import FLAVOR, NOVA, SERVER

VERSION = "2.1"  # the formula's, so that the answers have the shape that its callers know


async def _aggregates(cloud: Cloud, text: str | None) -> list[Json]:
    listed = await NOVA.on(cloud).list("os-aggregates", key="aggregates")
    return [{"id": str(entry["id"]), "name": entry["name"]} for entry in listed]


_AGGREGATE = kind("aggregate", _aggregates)
_Named = tuple[Kind, str]


def _refusal(error: ApiError | InputError) -> Json:
    if isinstance(error, ApiError):
        return {"result": False, "status_code": error.status, "comment": error.detail}
    is_missing = error.problems[0].message.startswith("there is no")
    return {"result": False, "status_code": 404 if is_missing else 409, "comment": str(error)}


async def _send(cloud: Cloud, method: str, path: str, *segments: str | _Named, **options: Any) -> Json:
    try:
        ids = [part if isinstance(part, str) else await part[0].resolve(cloud, part[1]) for part in segments]
        reply = await NOVA.on(cloud).request(method, path, *ids, **{"version": VERSION, **options})
    except (ApiError, InputError) as error:
        return _refusal(error)
    body = reply.json() if reply.content.lstrip().startswith(b"{") else {}
    return {"result": True, "status_code": reply.status, "body": body}


async def _list(cloud: Cloud, path: str, key: str, query: Json) -> Json:
    """Every page, unless a `limit` asks for one."""
    if "limit" in query:
        return await _send(cloud, "GET", path, query=query)
    try:
        listed = await NOVA.on(cloud).list(path, key=key, query=query, version=VERSION)
    except ApiError as error:
        return _refusal(error)
    return {"result": True, "status_code": 200, "body": {key: listed}}


def _texts(values: Json) -> Json:
    return {key: None if value is None else str(value) for key, value in values.items()}


async def flavor_list(cloud: Cloud, /, detail: bool = False, **filters: Any) -> Json:
    """The flavors."""
    return await _list(cloud, "flavors/detail" if detail else "flavors", "flavors", filters)


async def flavor_get(cloud: Cloud, /, flavor_id: str) -> Json:
    """One flavor."""
    return await _send(cloud, "GET", "flavors", flavor_id)


async def flavor_create(cloud: Cloud, /, name: str, vcpus: int, ram: int, disk: int, **fields: Any) -> Json:
    """Makes a flavor. Further keywords, such as `id`, go to Nova as they are."""
    flavor = {"name": name, "vcpus": vcpus, "ram": ram, "disk": disk, **fields}
    return await _send(cloud, "POST", "flavors", json={"flavor": flavor})


async def flavor_delete(cloud: Cloud, /, flavor_id: str) -> Json:
    """Deletes a flavor."""
    return await _send(cloud, "DELETE", "flavors", flavor_id)


async def flavor_get_extra_specs(cloud: Cloud, /, flavor_id: str) -> Json:
    """A flavor's extra specs."""
    return await _send(cloud, "GET", "flavors", flavor_id, "os-extra_specs")


async def flavor_add_extra_specs(cloud: Cloud, /, flavor_id: str, **specs: Any) -> Json:
    """Sets extra specs."""
    return await _send(
        cloud, "POST", "flavors", flavor_id, "os-extra_specs", json={"extra_specs": _texts(specs)}
    )


async def flavor_delete_extra_spec(cloud: Cloud, /, flavor_id: str, key_name: str) -> Json:
    """Removes one extra spec."""
    return await _send(cloud, "DELETE", "flavors", flavor_id, "os-extra_specs", key_name)


async def aggregate_list(cloud: Cloud, /) -> Json:
    """The host aggregates."""
    return await _list(cloud, "os-aggregates", "aggregates", {})


async def aggregate_get(cloud: Cloud, /, aggregate: str) -> Json:
    """One aggregate, by name or id."""
    return await _send(cloud, "GET", "os-aggregates", (_AGGREGATE, aggregate))


async def aggregate_create(cloud: Cloud, /, name: str, availability_zone: str | None = None) -> Json:
    """Makes an aggregate."""
    aggregate = {"name": name, "availability_zone": availability_zone}
    return await _send(cloud, "POST", "os-aggregates", json={"aggregate": aggregate})


async def aggregate_delete(cloud: Cloud, /, aggregate: str) -> Json:
    """Deletes an aggregate that has no hosts."""
    return await _send(cloud, "DELETE", "os-aggregates", (_AGGREGATE, aggregate))


async def _on_aggregate(cloud: Cloud, aggregate: str, **action: Json) -> Json:
    return await _send(cloud, "POST", "os-aggregates", (_AGGREGATE, aggregate), "action", json=action)


async def aggregate_add_host(cloud: Cloud, /, aggregate: str, host: str) -> Json:
    """Puts a host in an aggregate."""
    return await _on_aggregate(cloud, aggregate, add_host={"host": host})


async def aggregate_remove_host(cloud: Cloud, /, aggregate: str, host: str) -> Json:
    """Takes a host out of an aggregate."""
    return await _on_aggregate(cloud, aggregate, remove_host={"host": host})


async def aggregate_set_metadata(cloud: Cloud, /, aggregate: str, **metadata: Any) -> Json:
    """Sets metadata. A null value removes its key."""
    return await _on_aggregate(cloud, aggregate, set_metadata={"metadata": _texts(metadata)})


def _of_user(fields: Json) -> str:
    """Before 2.10, Nova would ignore `user_id` and act on our own key pairs."""
    return "2.10" if fields.keys() & {"user_id", "type"} else VERSION


async def keypair_list(cloud: Cloud, /, **query: Any) -> Json:
    """The user's key pairs."""
    return await _send(cloud, "GET", "os-keypairs", query=query, version=_of_user(query))


async def keypair_get(cloud: Cloud, /, name: str, **query: Any) -> Json:
    """One key pair."""
    return await _send(cloud, "GET", "os-keypairs", name, query=query, version=_of_user(query))


async def keypair_create(cloud: Cloud, /, name: str, public_key: str, **fields: Any) -> Json:
    """Stores a public key."""
    pair = {"name": name, "public_key": public_key, **fields}
    return await _send(cloud, "POST", "os-keypairs", json={"keypair": pair}, version=_of_user(fields))


async def keypair_delete(cloud: Cloud, /, name: str, **query: Any) -> Json:
    """Deletes a key pair."""
    return await _send(cloud, "DELETE", "os-keypairs", name, query=query, version=_of_user(query))


async def _on_quota(cloud: Cloud, method: str, project: str, user_id: str | None, **options: Any) -> Json:
    return await _send(
        cloud, method, "os-quota-sets", (PROJECT, project), query={"user_id": user_id}, **options
    )


async def quota_list(cloud: Cloud, /, project_id: str, user_id: str | None = None) -> Json:
    """A project's quotas. Its name will do for its id."""
    return await _on_quota(cloud, "GET", project_id, user_id)


async def quota_update(cloud: Cloud, /, project_id: str, user_id: str | None = None, **quotas: Any) -> Json:
    """Sets quotas."""
    return await _on_quota(cloud, "PUT", project_id, user_id, json={"quota_set": quotas})


async def quota_delete(cloud: Cloud, /, project_id: str, user_id: str | None = None) -> Json:
    """Restores the default quotas."""
    return await _on_quota(cloud, "DELETE", project_id, user_id)


async def server_list(cloud: Cloud, /, **filters: Any) -> Json:
    """The servers that pass Nova's filters."""
    return await _list(cloud, "servers", "servers", filters)


async def server_get(cloud: Cloud, /, server: str) -> Json:
    """One server, by name or id."""
    return await _send(cloud, "GET", "servers", (SERVER, server))


async def server_create(cloud: Cloud, /, name: str, flavor: str, **fields: Any) -> Json:
    """Asks for a server. `flavor` and `image` are names or ids, and the rest goes to Nova as it is."""
    try:
        server = {"name": name, "flavorRef": await FLAVOR.resolve(cloud, flavor), **fields}
        if "image" in server:
            server["imageRef"] = await IMAGE.resolve(cloud, str(server.pop("image")))
    except (ApiError, InputError) as error:
        return _refusal(error)
    version = "2.37" if fields.get("networks") in ("none", "auto") else VERSION
    return await _send(cloud, "POST", "servers", json={"server": server}, version=version)


async def server_delete(cloud: Cloud, /, server: str) -> Json:
    """Deletes a server."""
    return await _send(cloud, "DELETE", "servers", (SERVER, server))


def _server_action(action: str) -> Callable[..., Awaitable[Json]]:
    async def act(cloud: Cloud, /, server: str) -> Json:
        return await _send(cloud, "POST", "servers", (SERVER, server), "action", json={action: None})

    act.__doc__ = f"{action.capitalize()}s a server."
    return act


server_lock = _server_action("lock")
server_unlock = _server_action("unlock")
server_suspend = _server_action("suspend")
server_resume = _server_action("resume")


async def services_list(cloud: Cloud, /, host: str | None = None, **filters: Any) -> Json:
    """The compute services, by `host` and `binary` if given."""
    return await _list(cloud, "os-services", "services", {"host": host, **filters})


async def services_update(
    cloud: Cloud, /, host: str, service: str, action: str, disabled_reason: str | None = None
) -> Json:
    """Enables or disables the binary `service` on a host."""
    if action not in ("enable", "disable") or (disabled_reason and action == "enable"):
        raise InputError("action must be enable or disable, and only disable takes a reason")
    reason = {"disabled_reason": disabled_reason} if disabled_reason else {}
    change = {"host": host, "binary": service, **reason}
    return await _send(cloud, "PUT", "os-services", "disable-log-reason" if reason else action, json=change)


async def services_wait(
    cloud: Cloud,
    /,
    host: str | None = None,
    service: str | None = None,
    admin_up_only: bool = True,
    retries: int = 18,
    timeout: float = 10,
) -> str:
    """Waits until the services are up, looking `retries` times with `timeout` seconds between."""
    for attempt in range(max(int(retries), 1)):
        await asyncio.sleep(timeout if attempt else 0)
        query = {"host": host, "binary": service}
        found = await NOVA.on(cloud).list("os-services", key="services", query=query, version=VERSION)
        awaited = [entry for entry in found if entry["status"] == "enabled" or not admin_up_only]
        down = [f"{entry['binary']} on {entry['host']}" for entry in awaited if entry["state"] != "up"]
        if found and not down:
            return f"Compute services with admin_up_only={admin_up_only} are up or disabled administratively"
    raise OperationError(
        f"these services are still down: {', '.join(down)}" if found else "there is no such service"
    )
