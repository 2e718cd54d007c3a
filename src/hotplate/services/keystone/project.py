from contextlib import suppress

from hotplate.cloud import ApiError
from hotplate.cloud.collection import Remote
from hotplate.model.fields import GENERATED, replaces, updates
from hotplate.services.neutron import NEUTRON, SECURITY_GROUPS
from . import PROJECT, collection
from .directory import Entry


class Project(Entry, name="OS::Keystone::Project"):
    """A project. For administrators. Deleting it does not delete its servers, volumes or networks."""

    api = collection("project")
    kind = PROJECT
    example = "name: research\ndescription: The research group"

    name: str = updates(GENERATED, max=64)
    enabled: bool = updates(True)
    parent: str | None = replaces(refers=PROJECT, wire="parent_id")
    tags: list[str] = updates(normal=sorted)

    exposes = {
        "name": "Its name.",
        "parent_id": "Its parent, or else its domain.",
        "domain_id": "Its domain.",
        "enabled": "Whether it can be logged in to.",
        "is_domain": "Whether it acts as a domain.",
    }

    async def delete(self, live: Remote) -> None:
        await super().delete(live)
        # Neutron makes this group unasked, and nothing else would ever remove it.
        if await NEUTRON.on(live.cloud).is_offered():
            with suppress(ApiError):
                query = {"project_id": live.id, "name": "default"}
                for group in await SECURITY_GROUPS.list(live.cloud, query):
                    if group["project_id"] == live.id:
                        await SECURITY_GROUPS.delete(live.cloud, group["id"])
