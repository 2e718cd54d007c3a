"""Heat's ordinary API, as a project member sees it. Any reply may hold secrets."""

import asyncio
from collections.abc import Iterator
from dataclasses import field
from typing import Any
from urllib.parse import unquote, urlsplit

from hotplate.cloud import Cloud, Service
from hotplate.cloud.lookup import is_uuid
from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError, OperationError, closest
from hotplate.model.graph import child_address
from hotplate.model.values import Json

HEAT = Service("Heat", "orchestration", redirects=True)
PATIENCE_SECONDS = 3600
ALL_LEVELS = 1000  # Heat cuts this down to the deepest that it allows
# Heat takes a while to load a stack for each request, so these are asked for all resources of a type at once.
BULK_ATTRIBUTES = {"value": "OS::Heat::RandomString"}
_KEYS = ("resource_name", "resource_type", "resource_status", "physical_resource_id", "creation_time")


@dataclass(eq=False)
class HeatResource:
    stack: "HeatStack"
    name: str
    type: str
    status: str
    physical_id: str
    created: str
    nested: "HeatStack | None" = None

    @property
    def address(self) -> str:
        return child_address(self.stack.address, self.name)

    async def attribute(self, name: str) -> Any:
        if BULK_ATTRIBUTES.get(name) == self.type:
            known = (await self.stack.root.details(self.type)).get((self.stack.id, self.name), {})
            if name in known:
                return known[name]
        reply = await self.stack.get("resources", self.name, query={"with_attr": name})
        return (reply["resource"].get("attributes") or {}).get(name)


@dataclass(eq=False)
class HeatStack:
    cloud: Cloud
    name: str
    id: str
    parent: HeatResource | None = None
    resources: list[HeatResource] = field(default_factory=list)

    @property
    def address(self) -> str:
        return self.parent.address if self.parent else ""

    @property
    def root(self) -> "HeatStack":
        return self.parent.stack.root if self.parent else self

    def levels(self) -> Iterator[list["HeatStack"]]:
        level = [self]
        while level:
            yield level
            level = [resource.nested for stack in level for resource in stack.resources if resource.nested]

    def all_resources(self) -> list[HeatResource]:
        return [resource for level in self.levels() for stack in level for resource in stack.resources]

    async def get(self, *segments: str, **options: Any) -> Json:
        return await HEAT.on(self.cloud).get("stacks", self.name, self.id, *segments, **options)

    async def state(self) -> Json | None:
        """None once it is deleted."""
        query = {"resolve_outputs": "false"}
        reply = await HEAT.on(self.cloud).get_or_none("stacks", self.name, self.id, query=query)
        return None if not reply or reply["stack"]["stack_status"] == "DELETE_COMPLETE" else reply["stack"]

    async def status(self) -> str:
        state = await self.state()
        return str(state["stack_status"]) if state else "DELETE_COMPLETE"

    async def at_rest(self) -> Json | None:
        """Its state, once nothing is in progress."""

        async def look(ids: Any) -> dict[str, Json | None]:
            return {self.id: await self.state()}

        state: Json | None = await self.cloud.poller.wait(
            ("heat", self.id),
            look,
            self.id,
            lambda state: state is None or not state["stack_status"].endswith("IN_PROGRESS"),
            what=f"Heat to finish with {self.name}",
            seconds=PATIENCE_SECONDS,
        )
        return state

    async def details(self, kind: str) -> dict[tuple[str, str], Json]:
        async def fetch() -> dict[tuple[str, str], Json]:
            reply = await self.get(
                "resources", query={"nested_depth": ALL_LEVELS, "type": kind, "with_detail": "true"}
            )
            return {
                (_link(entry, "stack")[1], entry["resource_name"]): entry.get("attributes") or {}
                for entry in reply["resources"]
            }

        return await self.cloud.once(("heat details", self.id, kind), fetch)

    async def inputs(self) -> tuple[Json, Json, Json]:
        """Its template, files and environment."""
        return await asyncio.gather(self.get("template"), self.get("files"), self.get("environment"))

    async def read_resources(self) -> None:
        """The whole tree, in one request."""
        entries = (await self.get("resources", query={"nested_depth": ALL_LEVELS}))["resources"]
        self.resources = []
        by_stack: dict[str, list[Json]] = {}
        for entry in entries:
            by_stack.setdefault(_link(entry, "stack")[1], []).append(entry)
        pending = [self]
        while pending:
            stack = pending.pop()
            for entry in sorted(by_stack.pop(stack.id, ()), key=lambda entry: entry["resource_name"]):
                name, kind, status, physical_id, created = (str(entry.get(key) or "") for key in _KEYS)
                resource = HeatResource(stack, name, kind, status, physical_id, created)
                stack.resources.append(resource)
                if (nested := _link(entry, "nested"))[1]:
                    resource.nested = HeatStack(self.cloud, *nested, resource)
                    pending.append(resource.nested)
        if by_stack:
            raise OperationError(f"Heat lists resources of {self.name} that belong to none of its stacks")


def _link(entry: Json, relation: str) -> tuple[str, str]:
    """The name and the id of a stack. The link itself is never followed."""
    for link in entry.get("links", ()):
        if link["rel"] == relation:
            name, stack_id = urlsplit(link["href"]).path.split("/")[-2:]
            return unquote(name), stack_id
    return "", ""


async def find_stack(cloud: Cloud, name: str) -> HeatStack:
    """With its resources. An administrator is shown other projects' stacks, which are never meant."""

    async def listed(query: Json) -> list[Json]:
        stacks = (await HEAT.on(cloud).get("stacks", query=query))["stacks"]
        return [stack for stack in stacks if stack.get("project", cloud.project_id) == cloud.project_id]

    found = await listed({"id" if is_uuid(name) else "name": name})
    found = [stack for stack in found if name in (stack["id"], stack["stack_name"])]
    if len(found) != 1:
        hint = closest(name, (stack["stack_name"] for stack in await listed({})))
        raise InputError(
            f"Heat has no stack '{name}' in this project", hint=hint or "see `openstack stack list`"
        )
    stack = HeatStack(cloud, found[0]["stack_name"], found[0]["id"])
    await stack.read_resources()
    return stack
