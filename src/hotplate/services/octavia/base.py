"""A balancer takes one change at a time, to itself or to any of its parts."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote, RestResource, stack_of
from hotplate.cloud.errors import Conflict, NotFound
from hotplate.cloud.rest import Rest
from hotplate.model.errors import OperationError, Refused
from hotplate.model.fields import Effect, updates
from hotplate.model.values import Json
from . import BALANCERS, OCTAVIA

TURNS = 50  # how often another client may get in first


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


def is_out_of_turn(error: Conflict) -> bool:
    """A duplicate is a 409 too, and waiting does not cure that."""
    return any(word in error.detail for word in ("immutable", "PENDING_"))


async def at_rest(cloud: Cloud, balancer: str) -> Json | None:
    return await BALANCERS.watch(
        cloud, balancer, lambda body: not is_pending(body), f"load balancer {balancer}"
    )


async def in_turn(cloud: Cloud, balancer: str, change: Callable[[], Awaitable[object]]) -> None:
    """Make a change, and keep the balancer's next one back until this one is through."""
    async with cloud.lock(("balancer", balancer)):
        for turns_left in reversed(range(TURNS)):
            try:
                await change()
                break
            except Conflict as error:
                if not turns_left or not is_out_of_turn(error):
                    raise
            body = await at_rest(cloud, balancer)
            if body and body["provisioning_status"] == "ERROR":
                raise Stuck(body)
        await at_rest(cloud, balancer)


async def balancer_of(cloud: Cloud, api: Rest, object_id: str) -> str:
    """Of a listener or a pool, which can never move to another."""

    async def ask() -> str:
        body = api.unwrap(await OCTAVIA.on(cloud).get(api.path, object_id))
        return str(body["loadbalancers"][0]["id"])

    return await cloud.once((api.path, object_id), ask)


def first_id(key: str) -> Callable[[Json], str | None]:
    """Octavia shows even a single parent as a list."""
    return lambda body: next((str(entry["id"]) for entry in body.get(key) or ()), None)


its_balancer = first_id("loadbalancers")


class OctaviaResource(RestResource):
    """The marker and the stack's hash are tags."""

    is_part = True

    admin_state_up: bool = updates(True)

    async def balancer(self, live: Remote) -> str:
        raise NotImplementedError

    @classmethod
    async def listing(cls, cloud: Cloud, ids: Sequence[str] | None, stack_hash: str | None) -> list[Json]:
        return [
            body
            for body in await super().listing(cloud, ids, stack_hash)
            if body["provisioning_status"] != "DELETED"
        ]

    def is_ignored(self, name: str, value: Any) -> bool:
        field = self.fields[name]
        return bool(value == "" and (field.valid or field.effect is Effect.REPLACE))

    async def create(self, live: Remote) -> None:
        async def send() -> None:
            await RestResource.create(self, live)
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

    async def put(self, live: Remote, body: Json) -> None:
        await in_turn(live.cloud, await self.balancer(live), lambda: live.api.put(live.cloud, live.id, body))
        await self.wait_until_ready(live)

    async def delete(self, live: Remote) -> None:
        try:
            query = await self.delete_options(live)
            await in_turn(
                live.cloud,
                await self.balancer(live),
                lambda: live.api.delete(live.cloud, live.id, query=query),
            )
        except NotFound:
            pass  # its parent has gone, as in a cascade that an earlier run began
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
        await self.refresh(live)
        if is_pending(live.body):
            what = f"Octavia to finish with {self.api.singular} {live.id}"
            await self.wait(live, lambda body: not is_pending(body), what)
