"""What Neutron's collections have in common."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote, RestResource, without_lacking
from hotplate.cloud.errors import ApiError, Conflict, NotFound
from hotplate.cloud.rest import Rest
from hotplate.model.contents import Contents
from hotplate.model.declaration import Attribute, reads, sets
from hotplate.model.errors import OperationError
from hotplate.model.fields import Effect, unordered, updates
from hotplate.model.live import Condition, Diff, Health
from hotplate.model.markers import Marker, is_marker, without_suffix
from hotplate.model.values import Json
from . import DESCRIPTION, NEUTRON, PORTS, extension

T = TypeVar("T")

BULK_SIZE = 50  # a bulk is one transaction, and has to end before a proxy's time-out
RETRIES = 7  # with pauses that double, about half a minute
PROJECT_ATTRIBUTE = Attribute("The project that owns it.", key="project_id")


async def patiently(cloud: Cloud, write: Callable[[], Awaitable[T]]) -> T:
    """Other services let go of their ports a moment after they say that they are done."""
    for attempt in range(RETRIES):
        try:
            return await write()
        except Conflict as error:
            if error.fault == "OverQuota":
                raise
            await asyncio.sleep(cloud.route.pace * 2**attempt)
    return await write()


async def create_many(api: Rest, cloud: Cloud, bodies: list[Json]) -> Sequence[Json | Exception]:
    """A bulk is all or nothing, so once one is refused each object gets its own answer."""
    if len(bodies) > 1:
        try:
            made: list[Json] = (await NEUTRON.on(cloud).post(api.path, json={api.plural: bodies}))[api.plural]
        except ApiError as error:
            if not error.had_no_effect:
                raise
        else:
            position = {body.get("description"): at for at, body in enumerate(bodies)}
            return sorted(made, key=lambda body: position.get(body.get("description"), 0))

    async def create(body: Json) -> Json | Exception:
        try:
            return await api.post(cloud, body)
        except OperationError as error:
            return error

    return (
        await asyncio.gather(*map(create, bodies)) if bodies[1:] else [await create(body) for body in bodies]
    )


class NeutronResource(RestResource):
    """The marker ends the description. Nothing can filter by that, so objects are read by their ids."""

    in_bulk: ClassVar[bool] = False

    @classmethod
    async def listing(cls, cloud: Cloud, ids: Sequence[str] | None, stack_hash: str | None) -> list[Json]:
        if ids is None:
            return await cls._descriptions(cloud, cloud.project_id)
        return await cls.api.where(cloud, "id", ids)

    @classmethod
    async def _descriptions(cls, cloud: Cloud, project: str) -> list[Json]:
        try:
            fields = ["id", "name", "description", "tags"]
            return await cls.api.list(cloud, {"project_id": project, "fields": fields})
        except NotFound:  # the cloud does not offer this kind
            return []

    async def locate(self, live: Remote) -> None:
        assert live.marker
        for body in await self._descriptions(live.cloud, self.raw.get("tenant_id") or live.cloud.project_id):
            marker = self.marker_of(body)
            if marker and marker.token == live.marker.token and not marker.part:
                live.id = body["id"]
                await self.refresh(live)

    async def named(self, cloud: Cloud) -> list[Json]:
        return await self.api.list(cloud, {"name": self.raw["name"], "project_id": cloud.project_id})

    @staticmethod
    def unmarked(body: Json) -> Json:
        tags = {"tags": [tag for tag in body["tags"] if not is_marker(tag)]} if body.get("tags") else {}
        return {**body, "description": without_suffix(body.get("description")), **tags}

    def is_ignored(self, name: str, value: Any) -> bool:
        """An address that is '' was not given."""
        field = self.fields[name]
        return bool(value == "" and field.valid and not field.nullable)

    def health(self, live: Remote) -> Health:
        # One that has worked is left to recover: replacing it would take everything on it along.
        if live.found.get("status") == "ERROR" and not live.was_ready:
            return Health(Condition.BROKEN, "its status is ERROR")
        return Health()

    def quota(self, live: Remote) -> Mapping[str, int]:
        counted = self.raw.get("tenant_id") in (None, live.cloud.project_id)
        return {f"neutron.{self.api.singular}": 1} if counted else {}

    def adjust(self, body: Json, live: Remote) -> None:
        """Finish the body of a create or, if `live.body` is set, of an update."""

    def _finished(self, values: Json, specs: Json, live: Remote) -> Json:
        body = self.to_send(values)
        self.adjust(body, live)
        body.update(specs)
        if "description" in body or live.body is None:
            marker = live.marker or (self.marker_of(live.body) if live.body else None)
            body["description"] = DESCRIPTION.marked(str(body.get("description") or ""), marker)
        return body

    def request_body(self, live: Remote) -> Json:
        later = {name for names in self.setters.values() for name in names}
        values = {name: value for name, value in self.raw.items() if name not in later}
        if not values.get("availability_zone_hints"):  # a cloud without zones refuses even an empty list
            values.pop("availability_zone_hints", None)
        return self._finished(values, self.raw.get("value_specs") or {}, live)

    async def create(self, live: Remote) -> None:
        api, cloud = self.api, live.cloud
        body = await without_lacking(type(self), cloud, self.request_body(live))
        made = await cloud.batcher.join(
            ("create", api.path, body.get("security_group_id")),  # a bulk of rules is for one group
            body,
            lambda bodies: create_many(api, cloud, bodies),
            most=BULK_SIZE if self.in_bulk else 1,
        )
        live.take(made)

    async def wait_until_ready(self, live: Remote) -> None:
        if live.found.get("status") == "BUILD":
            await self.wait(live, lambda body: not body or body["status"] != "BUILD", "it to be built")
        if live.body is None:
            raise OperationError("it was deleted while it was being built")
        if self.health(live).condition is Condition.BROKEN:
            raise OperationError("Neutron gave it the status ERROR")

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        specs = diffs["value_specs"].put if "value_specs" in diffs else {}
        body = self._finished({name: diff.after for name, diff in diffs.items()}, specs, live)
        if body := await without_lacking(type(self), live.cloud, body, live.found):
            await self.put(live, body)

    async def delete(self, live: Remote) -> None:
        try:
            await patiently(live.cloud, lambda: self.api.delete(live.cloud, live.id))
        except Conflict as error:
            query = self.ports_on(live)
            ports = await PORTS.list(live.cloud, query) if query else []
            users = [
                " ".join(filter(None, ["port", port["id"], port["device_owner"], port["device_id"]]))
                for port in ports
                if port["device_owner"] not in ("network:dhcp", "network:distributed")
            ]
            if not users:
                raise
            raise OperationError(str(error), hint=f"it is used by {', '.join(users[:5])}") from None

    def ports_on(self, live: Remote) -> Json | None:
        """A filter for the ports that keep it from being deleted."""
        return None


class Taggable(NeutronResource):
    """One that is taken over gets its marker as a tag, which a create cannot carry.

    Changing a description is a whole update: for a port it takes four times as long, and wakes its agent.
    """

    @classmethod
    def marker_of(cls, body: Json) -> Marker | None:
        return Marker.find(body.get("description"), *_marker_tags(body))

    def show(self, live: Remote) -> Json:
        return self.unmarked(live.found)

    async def write_marker(self, live: Remote) -> None:
        wanted = []
        if "tags" not in live.found or Marker.find(live.found.get("description")):
            await super().write_marker(live)
        elif live.marker:
            wanted = [str(live.marker)]
        present = _marker_tags(live.found)
        for tag in set(wanted) - set(present):
            await live.call("PUT", "tags", tag)
        for tag in set(present) - set(wanted):
            await NEUTRON.on(live.cloud).delete(self.api.path, live.id, "tags", tag)
        if present != wanted:
            live.note({"tags": [*self.unmarked(live.found).get("tags", ()), *wanted]})


class Tagged(Taggable):
    """One that has the property `tags`."""

    tags: list[str] = updates(normal=unordered, wire=None, requires=extension("standard-attr-tag"))

    @reads("tags")
    def read_tags(self, live: Remote) -> list[str]:
        return list(self.unmarked(live.found).get("tags") or [])

    @sets("tags")
    async def set_tags(self, live: Remote, diff: Diff) -> None:
        reply = await live.call(
            "PUT", "tags", json={"tags": unordered([*diff.after, *_marker_tags(live.found)])}
        )
        live.note({"tags": reply["tags"]})


def _marker_tags(body: Json) -> list[str]:
    return [tag for tag in body.get("tags") or () if is_marker(tag)]


class Extensible(NeutronResource):
    value_specs: dict[str, Any] = updates(
        wire=None,
        doc="More keys for Neutron's request. They outrank properties, and stay as they are if dropped.",
    )

    @reads("value_specs")
    def read_value_specs(self, live: Remote) -> Json:
        """A key that Neutron does not give back is taken to be as it was last sent."""
        shown, sent = self.show(live), live.resource.raw.get("value_specs") or {}
        present = {}
        for key, wanted in (self.value_specs or {}).items():
            if key in shown:
                present[key] = wanted if _satisfies(shown[key], wanted) else shown[key]
            elif key in sent:
                present[key] = sent[key]
        return present

    def captured(self, live: Remote, contents: Contents) -> Json:
        """Heat has no property for the description."""
        text = self.show(live).get("description")
        return super().captured(live, contents) | ({"value_specs": {"description": text}} if text else {})

    def effect(self, diff: Diff, live: Remote) -> Effect:
        if diff.name == "value_specs":
            return diff.effect if diff.put else Effect.NONE
        specs = self.raw.get("value_specs")
        outranked = isinstance(specs, dict) and self.fields[diff.name].wire in specs
        return Effect.NONE if outranked else super().effect(diff, live)


def _satisfies(found: Any, wanted: Any) -> bool:
    """Neutron converts text to numbers and booleans, reorders lists and adds keys to maps."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        return all(_satisfies(found.get(key), item) for key, item in wanted.items())
    if isinstance(wanted, list) and isinstance(found, list):
        return len(wanted) == len(found) and all(
            any(_satisfies(entry, item) for entry in found) for item in wanted
        )
    if isinstance(found, bool):
        return str(wanted).lower() in (str(found).lower(), str(int(found)))
    return str(found).lower() == str(wanted).lower() or (found in (None, "") and wanted in (None, ""))


async def place_on_agents(live: Remote, kind: str, wanted: Sequence[str]) -> None:
    """Make exactly these agents serve a network (`kind` is dhcp) or a router (l3)."""
    network, api = NEUTRON.on(live.cloud), live.resource.api
    hosting = [agent["id"] for agent in (await live.call("GET", f"{kind}-agents"))["agents"]]
    for agent in hosting:
        if agent not in wanted:
            await network.delete("agents", agent, f"{kind}-{api.plural}", live.id)
    for agent in wanted:
        if agent not in hosting:
            await network.post("agents", agent, f"{kind}-{api.plural}", json={f"{api.singular}_id": live.id})
