"""Resolving a name or an id to exactly one object."""

import re
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence

from hotplate.model.errors import InputError, NoSuchObject, closest
from hotplate.model.fields import Feature, Kind
from hotplate.model.values import Json
from . import Cloud
from .rest import Rest
from .service import Service

# Gives objects, each with `id` and `name`, among which are all that the text could mean and that
# this project may use. With no text: everything, or a sample, to suggest a spelling from.
Candidates = Callable[[Cloud, str | None], Awaitable[list[Json]]]


def is_uuid(text: str) -> bool:
    return re.fullmatch(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}", text, re.IGNORECASE) is not None


def kind(name: str, candidates: Candidates, requires: Sequence[Feature] = ()) -> Kind:
    """Filters in the APIs ignore case or match patterns, so the exact match is made here."""

    async def matches(cloud: Cloud, text: str) -> list[str]:
        found = await candidates(cloud, text)
        by_id = [item["id"] for item in found if item["id"] == text]
        return sorted(set(by_id or (item["id"] for item in found if item.get("name") == text)))

    async def resolve(cloud: Cloud, text: str) -> str:
        ids = await matches(cloud, text)
        if not ids and cloud.route.on_missing and (notice := cloud.route.on_missing(name, text)):
            cloud.notices.append(notice)
            ids = await matches(cloud, text)
        if len(ids) > 1:
            raise InputError(
                f"{len(ids)} {name}s are named '{text}': {', '.join(ids)}", hint="give the id of one"
            )
        if not ids:
            names = sorted({item["name"] for item in await candidates(cloud, None) if item.get("name")})
            hint = closest(text, names) or (f"there are: {', '.join(names)}" if 0 < len(names) <= 8 else None)
            raise NoSuchObject(f"there is no {name} '{text}' that this project can use", hint=hint)
        return ids[0]

    async def all_names(cloud: Cloud) -> dict[str, str | None]:
        names = {item["id"]: item.get("name") or None for item in await candidates(cloud, None)}
        counts = Counter(names.values())
        return {object_id: text if counts[text] == 1 else None for object_id, text in names.items()}

    return Kind(name, resolve, all_names, requires=requires)


def listed_kind(name: str, api: Rest, *, by_name: bool = False) -> Kind:
    """For collections that list just what this project may use. `by_name` if they take a filter `name`."""

    async def candidates(cloud: Cloud, text: str | None) -> list[Json]:
        if text and is_uuid(api.segment(text)) and (found := await api.get(cloud, text)):
            return [{**found, "name": text}]
        return await api.list(cloud, {**api.own(cloud), "name": text if by_name else None})

    return kind(name, candidates, api.features)


def zones_kind(service: Service) -> Kind:
    async def candidates(cloud: Cloud, text: str | None) -> list[Json]:
        listed = await cloud.together(
            (service, "zones"), lambda: service.on(cloud).get("os-availability-zone")
        )
        return [{"id": zone["zoneName"], "name": zone["zoneName"]} for zone in listed["availabilityZoneInfo"]]

    return kind("availability zone", candidates)
