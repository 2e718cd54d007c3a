"""A balancer takes one change at a time, to itself or to any of its parts."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, ClassVar

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote, Rest, RestResource, on_wire, stack_of
from hotplate.cloud.errors import Conflict
from hotplate.cloud.lookup import is_uuid, kind
from hotplate.model.errors import InputError, OperationError, Refused
from hotplate.model.fields import Effect, Kind, updates
from hotplate.model.live import Condition, Diff, Health
from hotplate.model.markers import Marker, is_marker, stack_tag
from hotplate.model.values import Json

TURNS = 50  # how often another client may get in first


def collection(singular: str) -> Rest:
    return Rest("load_balancer", f"lbaas/{singular}s", singular, f"{singular}s")


BALANCERS, LISTENERS, POOLS = collection("loadbalancer"), collection("listener"), collection("pool")


def _kind(name: str, api: Rest) -> Kind:
    async def candidates(cloud: Cloud, text: str | None) -> list[Json]:
        if text and is_uuid(text) and (found := await api.get(cloud, text)):
            return [found]
        return await api.list(cloud, {"name": text, "project_id": cloud.project_id})

    return kind(name, candidates)


BALANCER, LISTENER, POOL = (
    _kind("load balancer", BALANCERS),
    _kind("listener", LISTENERS),
    _kind("pool", POOLS),
)


class Stuck(Refused):
    """The balancer is in ERROR, where Octavia allows nothing but to delete it whole."""

    def __init__(self, balancer: Json) -> None:
        super().__init__(
            f"load balancer {balancer['id']} is in ERROR, and takes no changes",
            hint="an administrator can fail it over; otherwise it has to be replaced",
        )
        self.balancer = balancer


def is_pending(body: Json | None) -> bool:
    return body is not None and body["provisioning_status"].startswith("PENDING")


async def at_rest(cloud: Cloud, balancer: str) -> Json | None:
    async def fetch(ids: Sequence[str]) -> dict[str, Json | None]:
        return dict(zip(ids, await asyncio.gather(*(BALANCERS.get(cloud, one) for one in ids)), strict=True))

    body: Json | None = await cloud.poller.wait(
        "balancers", fetch, balancer, lambda body: not is_pending(body), what=f"load balancer {balancer}"
    )
    return body


async def in_turn(cloud: Cloud, balancer: str, change: Callable[[], Awaitable[object]]) -> None:
    """Make a change, and keep the balancer's next one back until this one is through."""
    async with cloud.lock(("balancer", balancer)):
        for turns_left in reversed(range(TURNS)):
            try:
                await change()
                break
            except Conflict as error:
                # A duplicate is a 409 too, and waiting does not cure that.
                if not turns_left or not any(word in error.detail for word in ("immutable", "PENDING_")):
                    raise
            body = await at_rest(cloud, balancer)
            if body and body["provisioning_status"] == "ERROR":
                raise Stuck(body)
        await at_rest(cloud, balancer)


async def balancer_of(cloud: Cloud, api: Rest, object_id: str) -> str:
    """Of a listener or a pool, which can never move to another."""

    async def ask() -> str:
        body = api.unwrap(await cloud.load_balancer.get(api.path, object_id))
        return str(body["loadbalancers"][0]["id"])

    return await cloud.once((api.path, object_id), ask)


def first_id(live: Remote, key: str) -> str | None:
    return next((str(entry["id"]) for entry in live.found.get(key) or ()), None)


class OctaviaResource(RestResource):
    """The marker and the stack's hash are tags."""

    is_part = True
    later_attributes: ClassVar[tuple[str, ...]] = ()  # they tell of parts that are made after it

    admin_state_up: bool = updates(True)

    async def balancer(self, live: Remote) -> str:
        raise NotImplementedError

    def segments(self, live: Remote) -> tuple[str, ...]:
        """What lies between `api.path` and its id."""
        return ()

    @classmethod
    def is_markable(cls) -> bool:
        return True

    @classmethod
    def marker_of(cls, body: Json) -> Marker | None:
        return Marker.find(*body.get("tags") or ())

    @classmethod
    async def listing(cls, cloud: Cloud, ids: Sequence[str] | None, stack_hash: str | None) -> list[Json]:
        query = {"tags": stack_tag(stack_hash)} if stack_hash else {"project_id": cloud.project_id}
        return [body for body in await cls.api.list(cloud, query) if body["provisioning_status"] != "DELETED"]

    def tags_for(self, live: Remote, marker: Marker | None) -> list[str]:
        others = [tag for tag in (live.body or {}).get("tags") or () if not is_marker(tag)]
        return [*others, *((marker.stack_tag, str(marker)) if marker else ())]

    def show(self, live: Remote) -> Json:
        return {**live.found, "tags": [tag for tag in live.found.get("tags") or () if not is_marker(tag)]}

    async def read_attribute(self, live: Remote, name: str) -> Any:
        if name in self.later_attributes:
            return (await self.api.get(live.cloud, live.id) or live.found)[name]
        return await super().read_attribute(live, name)

    def status(self, live: Remote) -> str:
        return str(live.found["provisioning_status"])

    def health(self, live: Remote) -> Health:
        status = self.status(live)
        if status == "ERROR":
            return Health(Condition.BROKEN, "its provisioning status is ERROR")
        if status in ("PENDING_DELETE", "DELETED"):
            return Health(Condition.VANISHING, "it is being deleted")
        if status == "PENDING_CREATE":
            return Health(Condition.UNFINISHED, "it is still being made")
        return Health()

    def _is_blank(self, name: str, value: Any) -> bool:
        field = self.fields[name]
        return bool(value == "" and (field.valid or field.effect is Effect.REPLACE))

    def effect(self, diff: Diff, live: Remote) -> Effect:
        return Effect.NONE if self._is_blank(diff.name, diff.after) else diff.effect

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        if not live.cloud.load_balancer.available:
            raise InputError("this cloud has no load-balancer service (Octavia) in this region")

    def request_body(self, live: Remote) -> Json:
        given = {name: value for name, value in self.raw.items() if not self._is_blank(name, value)}
        return {**on_wire(type(self), given), "tags": self.tags_for(live, live.marker)}

    async def create(self, live: Remote) -> None:
        async def send() -> None:
            body = self.api.wrap(self.request_body(live))
            reply = await live.cloud.load_balancer.post(self.api.path, *self.segments(live), json=body)
            live.body = self.api.unwrap(reply)
            live.id = live.body["id"]
            await live.save()

        await in_turn(live.cloud, await self.balancer(live), send)

    async def wait_until_ready(self, live: Remote) -> None:
        await self._read_when_done(live)
        if live.body is None:
            raise OperationError("it was deleted while Octavia was working on it")
        if self.status(live) != "ACTIVE":
            raise OperationError(
                f"Octavia gave it the provisioning status {self.status(live)}",
                hint="the reason is only in Octavia's log; the next apply replaces it",
            )

    async def _send(self, live: Remote, method: str, **options: Any) -> None:
        service, path = live.cloud.load_balancer, (self.api.path, *self.segments(live), live.id)
        send = service.delete if method == "DELETE" else service.put
        await in_turn(live.cloud, await self.balancer(live), lambda: send(*path, **options))

    async def put(self, live: Remote, body: Json) -> None:
        await self._send(live, "PUT", json=self.api.wrap(body))
        await self.wait_until_ready(live)

    async def write_marker(self, live: Remote) -> None:
        if live.body is not None:
            await self.put(live, {"tags": self.tags_for(live, live.marker)})

    async def delete(self, live: Remote) -> None:
        try:
            await self._send(live, "DELETE", query=await self.delete_options(live))
        except Stuck as error:
            owner = self.marker_of(error.balancer)
            if owner and owner.stack == stack_of(live) and error.balancer["id"] != live.id:
                return  # the balancer is broken, so this run deletes it, and this goes with it
            raise
        await self._read_when_done(live)
        if live.body is not None and self.status(live) != "DELETED":
            raise OperationError(
                f"Octavia could not delete it: its provisioning status is {self.status(live)}"
            )

    async def delete_options(self, live: Remote) -> Mapping[str, Any]:
        return {}

    async def _read_when_done(self, live: Remote) -> None:
        async def fetch(ids: Sequence[str]) -> dict[str, Json | None]:
            await self.refresh(live)
            return {live.id: live.body}

        what = f"Octavia to finish with {self.api.singular} {live.id}"
        await self.refresh(live)
        if is_pending(live.body):
            await live.cloud.poller.wait(
                live.id, fetch, live.id, lambda body: not is_pending(body), what=what
            )
