"""Keystone: domains, projects, users, groups and roles, who has which role where, and the catalog."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from hotplate.cloud import ApiError, Cloud, Forbidden, Service
from hotplate.cloud.lookup import is_uuid, kind, listed_kind
from hotplate.cloud.markers import InText
from hotplate.cloud.rest import Rest
from hotplate.model.errors import InputError
from hotplate.model.fields import replaces
from hotplate.model.values import Json

KEYSTONE = Service("Keystone", "identity", "/v3", witness="auth/projects")


def collection(singular: str) -> Rest:
    return Rest(KEYSTONE, f"{singular}s", update_method="PATCH", marker=InText())


def called(bodies: list[Json], name: str, *, any_case: bool = False) -> list[Json]:
    """Keystone takes a role's name in any case, and older files have `Member` for `member`."""
    exact = [body for body in bodies if body["name"] == name]
    alike = [{**body, "name": name} for body in bodies if any_case and body["name"].lower() == name.lower()]
    return exact or alike


async def _in_directory(singular: str, cloud: Cloud, text: str | None) -> list[Json]:
    """A bare name is of the domain of whoever logs in. As in Heat, `NAME{DOMAIN}` is of another."""
    api = collection(singular)
    own = {} if singular in ("domain", "role") else {"domain_id": cloud.domain_id}
    if text is None:
        return await api.list(cloud, own)
    if is_uuid(text) and (found := await api.get(cloud, text)):
        return [found]
    if match := re.fullmatch(r"(.+)\{(.+)\}", text):
        query = {"name": match[1], "domain_id": await DOMAIN.resolve(cloud, match[2])}
        return [{**item, "name": text} for item in await api.list(cloud, query) if item["name"] == match[1]]
    listed = called(await api.list(cloud, {"name": text}), text, any_case=singular == "role")
    if ours := [item for item in listed if own.items() <= item.items()]:
        return ours
    if listed:
        spelt = " or ".join(f"'{text}{{{item['domain_id']}}}'" for item in listed[:3])
        raise InputError(
            f"the {singular} '{text}' is of another domain", hint=f"to mean that one, write {spelt}"
        )
    if text in (".", "..") or "/" in text:
        return []
    # Not every id is a UUID: the default domain's is "default", and those from LDAP are hashes.
    if found := await api.get(cloud, text):
        return [found]
    # Keystone has been seen to leave a domain out of a list filtered by its very name.
    return await api.list(cloud) if singular == "domain" else []


async def _projects(cloud: Cloud, text: str | None) -> list[Json]:
    if text == cloud.project_id or (text and is_uuid(text) and not cloud.is_admin):
        return [{"id": text}]  # a member cannot look at other projects, but may share with them
    try:
        return await _in_directory("project", cloud, text)
    except Forbidden:
        return await KEYSTONE.on(cloud).list("auth/projects", key="projects")


async def project_name(cloud: Cloud, project_id: str) -> str:
    """As a file would write it. One that is gone, or that this user may not see, keeps its id."""
    with suppress(ApiError):
        project = await collection("project").get(cloud, project_id) if is_uuid(project_id) else None
        if project and project["domain_id"] == cloud.domain_id:
            return str(project["name"])
        if project and (domain := await collection("domain").get(cloud, project["domain_id"])):
            return f"{project['name']}{{{domain['name']}}}"
    return project_id


DOMAIN, USER, GROUP, ROLE = (
    kind(name, partial(_in_directory, name)) for name in ("domain", "user", "group", "role")
)
PROJECT = replace(kind("project", _projects), name_of=project_name)


async def _regions(cloud: Cloud, text: str | None) -> list[Json]:
    return [{**region, "name": region["id"]} for region in await collection("region").list(cloud)]


REGION, SERVICE = kind("region", _regions), listed_kind("service", collection("service"))

CONSTRAINTS = {f"keystone.{one.name}": one for one in (DOMAIN, USER, GROUP, ROLE, PROJECT, REGION, SERVICE)}


def owner() -> Any:
    """The field of another service's type that says whose the object is."""
    return replaces(refers=PROJECT, wire="project_id", doc="The project to own it. Only for administrators.")
