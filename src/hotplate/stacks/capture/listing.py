"""Asking the cloud what the project has."""

from collections.abc import Sequence
from contextlib import suppress

from hotplate.cloud import ApiError, Cloud, Forbidden, NotFound
from hotplate.hot import type_index
from hotplate.model.abilities import Capturable
from hotplate.model.resource import AnyResource
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from .found import Found

OWNER_KEYS = ("project_id", "tenant_id", "owner")


def _types(*, cloud_wide: bool) -> list[type[AnyResource]]:
    """Of those that share a collection, the one with the most to say comes first, and an old name last."""
    kinds: list[type[AnyResource]] = [
        kind
        for name, kind in type_index.all_types().items()
        if name.count("::") > 1 and issubclass(kind, Capturable) and kind.is_cloud_wide is cloud_wide
    ]
    return sorted(kinds, key=lambda kind: (-len(kind.fields), len(kind.__mro__)))


async def of_project(cloud: Cloud, notices: list[str]) -> list[Found]:
    async def ask(kind: type[AnyResource]) -> list[Json]:
        assert issubclass(kind, Capturable)
        try:
            return await kind.list_existing(cloud)
        except Forbidden:
            closed.append(kind.type_name)
        except NotFound:  # the cloud does not offer this kind
            pass
        return []

    closed: list[str] = []
    kinds, found = _types(cloud_wide=False), {}
    for kind, bodies in zip(kinds, await gather(*map(ask, kinds)), strict=True):
        for body in bodies:
            key = getattr(kind, "api", kind), body["id"]
            owner = next(filter(None, map(body.get, OWNER_KEYS)), cloud.project_id)
            if key not in found and owner == cloud.project_id:
                found[key] = Found(kind, kind.live_class(kind({}), cloud, body["id"], body))
    if closed:
        notices.append(f"you may not list these types, so none is captured: {', '.join(sorted(closed))}")
    return sorted(found.values(), key=lambda each: (each.name, _age(each), each.id))


def _age(found: Found) -> str:
    return str(found.live.found.get("created_at") or found.live.found.get("created") or "")


async def of_cloud(cloud: Cloud, ids: Sequence[str]) -> list[Found]:
    """Objects that are no project's, such as a flavor or a key pair."""

    async def ask(kind: type[AnyResource], object_id: str) -> Found:
        live = kind.live_class(kind({}), cloud, object_id)
        with suppress(Forbidden, NotFound):
            try:
                await kind.read_all([live])
            except ApiError as error:
                if error.status != 400:  # the id is not of this type's form
                    raise
        return Found(kind, live)

    offered = [
        kind for kind in _types(cloud_wide=True) if not hasattr(kind, "api") or kind.api.on(cloud).available
    ]
    asked = await gather(*(ask(kind, object_id) for object_id in ids for kind in offered))
    return [found for found in asked if found.live.body]
