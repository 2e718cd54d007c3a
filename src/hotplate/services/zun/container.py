import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hotplate.cloud import Cloud, Forbidden
from hotplate.cloud.collection import Remote, RestResource
from hotplate.model.abilities import Connected, Exclusive, Ordered, Predictable
from hotplate.model.coerce import Complaint
from hotplate.model.contents import CHOSEN, Contents
from hotplate.model.declaration import attribute, reads, sets
from hotplate.model.errors import InputError, OperationError
from hotplate.model.fields import GENERATED, Effect, matching, replaces, unordered, updates
from hotplate.model.live import Claim, Condition, Diff, Health, OrderKey
from hotplate.model.tasks import gather
from hotplate.model.values import Json, has_unknown
from hotplate.services.cinder import CINDER, VOLUME
from hotplate.services.neutron import NETWORKS, SECURITY_GROUP, any_subnet_of, subnets_of
from . import CONTAINERS, interfaces, volumes
from .images import valid_reference
from .interfaces import Nic
from .volumes import Mount

STUCK, VOLUMES = "(stuck)", "(volumes)"  # in its body
RECOVERED = "recovered"  # in its memo
# What Zun can hold and the type cannot say.
UNSAID = ("entrypoint", "healthcheck", "auto_heal", "auto_remove", "privileged", "disk")

_NAME = matching(
    r"[a-zA-Z0-9][a-zA-Z0-9_.-]+",
    "'{}' must have two or more letters, digits or _.-, and start with none of _.-",
)
_POLICY = matching(
    r"|no|always|unless-stopped|on-failure(:\d*)?",
    "'{}' must be no, always, unless-stopped or on-failure[:RETRIES]",
)


def _policy(text: str) -> Json:
    name, _, retries = text.partition(":")
    return {"Name": name or "no", "MaximumRetryCount": str(int(retries or 0))}


def _policy_of(body: Json) -> str | None:
    policy = body["restart_policy"]
    return f"{policy['Name']}:{policy.get('MaximumRetryCount') or 0}".removesuffix(":0") if policy else None


class Container(RestResource, Connected, Exclusive, Ordered, Predictable, name="OS::Zun::Container"):
    """A container, which is started at once. One that stops is left so."""

    api = CONTAINERS
    holds = "its files"
    marker_is_permanent = True
    usual = {"hostname": CHOSEN, "image_driver": "docker"}
    example = "image: nginx:1.29\nmemory: 256\nnetworks: [{network: private}]"

    name: str = updates(GENERATED, max=255, valid=_NAME)
    image: str = replaces(required=True, min=2, max=255, valid=valid_reference)
    command: str | None = replaces(
        valid=shlex.split, normal=shlex.split, read=lambda body: shlex.join(body["command"] or ())
    )
    cpu: float | None = updates(min=0)
    memory: int | None = updates(
        min=1, read=lambda body: body["memory"] and int(body["memory"]), doc="In MB."
    )
    environment: dict[str, str] = replaces(doc="Give a password through a hidden parameter.")
    workdir: str | None = replaces()
    labels: dict[str, str] = replaces()
    hostname: str | None = replaces(max=255)
    image_pull_policy: str | None = replaces(
        choices=["ifnotpresent", "always", "never"], doc="By default, Zun lets only administrators give it."
    )
    image_driver: str | None = replaces(choices=["docker", "glance"])
    restart_policy: str | None = replaces(
        valid=_POLICY,
        normal=_policy,
        read=_policy_of,
        doc="no, always, unless-stopped or on-failure[:RETRIES].",
    )
    interactive: bool = replaces(False)
    tty: bool = replaces(False)
    hints: dict[str, Any] = replaces(readable=False, doc="For Zun's scheduler.")
    security_groups: list[str] = replaces(
        refers=SECURITY_GROUP, normal=unordered, doc="For the ports that Zun makes."
    )
    mounts: list[Mount] = replaces(readable=False)
    networks: list[Nic] = updates(
        wire=None,
        normal=unordered,
        affects=["addresses"],
        doc="One entry for each network. With none, Zun chooses one.",
    )

    exposes = {"name": "Its name."}

    def check(self) -> Iterable[Complaint]:
        named = [nic.network for nic in self.networks or () if isinstance(nic.network, str)]
        if len(set(named)) < len(named):
            yield Complaint(("networks",), "Zun gives a container only one port on each network")

    def is_ignored(self, name: str, value: Any) -> bool:
        """With no networks it keeps those that it has, as a new one would be given any."""
        return bool(value == "" or (name == "networks" and not value))

    def effect(self, diff: Diff, live: Remote) -> Effect:
        """One that was taken over may have had all along the mounts that are declared only now."""
        is_news = (
            diff.name == "mounts" and not (diff.before or has_unknown(diff.after)) and VOLUMES in live.found
        )
        if is_news and volumes.are_mounted(self.mounts or (), live.found[VOLUMES]):
            return Effect.NONE
        return super().effect(diff, live)

    def goes_down_by(self, live: Remote, diffs: Mapping[str, Diff]) -> bool:
        if "networks" not in diffs:
            return False
        return has_unknown(self.raw["networks"]) or bool(interfaces.compared(live.found, self.networks)[1])

    def health(self, live: Remote) -> Health:
        if STUCK in live.found:
            force = f"an administrator must run `openstack appcontainer delete --force {live.id}`"
            return Health(Condition.BROKEN, f"its creation failed, but Zun leaves it in Creating; {force}")
        health, why = super().health(live), live.found["status_reason"]
        if health.condition is not Condition.VANISHING and live.found["task_state"]:
            return Health(Condition.UNFINISHED, f"Zun is busy with {live.found['task_state']}")
        if live.found["status"] == "Created" and live.was_ready:  # someone else made it, and did not start it
            return Health()
        return Health(health.condition, f"{health.reason}: {why}") if health.reason and why else health

    def loss(self, live: Remote, successor: Any) -> str | None:
        lent = {mount.volume_id for mount in self.mounts or ()}
        if own := [each for each in volumes.made_by_zun(live.found.get(VOLUMES, ())) if each not in lent]:
            return f"its files, and the volumes that Zun made for it: {', '.join(own)}"
        has_volumes = any(mount.volume_size for mount in self.mounts or ())
        return "its files, and the volumes that Zun made for it" if has_volumes else self.holds

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {"zun.containers": 1, "zun.memory": self.memory or 0}

    @classmethod
    async def listing(cls, cloud: Cloud, ids: Sequence[str] | None, stack_hash: str | None) -> list[Json]:
        """Zun cannot filter by labels."""
        return await cls.api.list(cloud)

    @classmethod
    async def fetch(
        cls, cloud: Cloud, ids: Sequence[str], stack_hash: str | None, parent: str | None = None
    ) -> dict[str, Json | None]:
        """Some failures of a create show only in its list of actions."""

        def is_idle(body: Json | None) -> bool:
            return bool(body and body["status"] == "Creating" and not body["task_state"])

        async def look_closer(key: str) -> None:
            listed = await cls.api.on(cloud).get_or_none(cls.api.path, key, "container_actions") or {}
            actions = listed.get("containerActions", ())
            if any(each["action"] == "create" and each["message"] == "Error" for each in actions):
                body = await cls.api.get(cloud, key)  # its status may have followed meanwhile
                bodies[key] = {**body, STUCK: True} if body and is_idle(body) else body

        bodies = await super().fetch(cloud, ids, stack_hash, parent)
        await gather(*(look_closer(key) for key in ids if is_idle(bodies.get(key))))
        return bodies

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        """No record tells the mounts of one that was imported or recovered."""
        await super().read_all(lives)
        taken = (
            live for live in lives if live.body and (RECOVERED in live.memo or not cls.marker_of(live.body))
        )
        await cls._read_volumes(list(taken))

    @staticmethod
    async def _read_volumes(lives: Sequence[Remote]) -> None:
        listed = await volumes.of_project(lives[0].cloud) if lives else []
        for live in lives:
            live.note({VOLUMES: volumes.attached_to(live.id, listed)})

    async def recall(self, live: Remote) -> None:
        live.memo[RECOVERED] = True
        await self._read_volumes([live] if live.body else [])

    def show(self, live: Remote) -> Json:
        return {key: value for key, value in super().show(live).items() if key != "environment"}

    @reads("networks")
    def read_networks(self, live: Remote) -> list[Json]:
        return interfaces.as_found(live.found, self.networks or [], live.resource.networks or [])

    @attribute("addresses")
    async def addresses(self, live: Remote) -> Json:
        """For each network, by its id and by its name: a list of maps with `addr`, `port` and `subnet_id`."""
        found = dict(by_id := interfaces.attached(live.found))
        for network in (await NETWORKS.by_id(live.cloud, by_id)).values():
            if name := network["name"]:
                found[name] = [*found.get(name, ()), *by_id[network["id"]]]
        return found

    def needs(self) -> Iterable[OrderKey]:
        return [subnets_of(nic.network) for nic in self.networks or () if nic.network]

    def picks(self) -> Iterable[OrderKey]:
        return [any_subnet_of(nic.network) for nic in self.networks or () if not (nic.port or nic.fixed_ip)]

    def claims(self) -> Iterable[Claim]:
        yield from (claim for nic in self.networks or () for claim in nic.claims())
        yield from (("attached volume", mount.volume_id) for mount in self.mounts or () if mount.volume_id)

    def holdings(self, live: Remote) -> Iterable[Claim]:
        own = (("address", network, each["addr"]) for network, each in interfaces.own_addresses(live.found))
        return {*self.claims(), *own}

    def uses(self, live: Remote) -> Iterable[str]:
        own = interfaces.own_addresses(live.found)
        return [
            *super().uses(live),
            *(word for network, each in own for word in (network, each["subnet_id"])),
        ]

    def also_deletes(self, live: Remote) -> Iterable[str]:
        return {each["port"] for _, each in interfaces.own_addresses(live.found)}

    def own_parts(self, live: Remote, contents: Contents) -> Mapping[str, str | None]:
        own = volumes.made_by_zun(volumes.attached_to(live.id, contents.all(VOLUME)))
        return dict.fromkeys([*self.also_deletes(live), *own])

    def captured(self, live: Remote, contents: Contents) -> Json:
        if unsaid := [key for key in UNSAID if live.found.get(key)]:
            live.warn(f"a copy would lack its {', '.join(unsaid)}, for which the type has no property")
        return {name: None for name in ("command", "labels") if not self.raw.get(name)}

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        """An address that the stack itself holds is given up in time."""
        if diffs is None or "networks" in diffs:
            ours = [other.id for other in live.recorded() if other.id]
            await interfaces.refuse_taken(live, self.networks or (), ours)

    def request_body(self, live: Remote) -> Json:
        body = super().request_body(live)
        body["command"] = shlex.split(self.command or "")
        body["restart_policy"] = self.restart_policy and _policy(self.restart_policy)
        body["nets"] = [nic.request() for nic in self.networks or ()]
        return {key: value for key, value in body.items() if value}

    async def create(self, live: Remote) -> None:
        """A volume that Zun cannot have leaves a container behind that only an administrator can delete."""
        for mount in self.mounts or ():
            volume = (
                mount.volume_id and (await CINDER.on(live.cloud).get("volumes", mount.volume_id))["volume"]
            )
            if volume and volume["attachments"] and not volume["multiattach"]:
                raise InputError(f"mounts: the volume {volume['name'] or volume['id']} is attached elsewhere")
        request = {"json": self.request_body(live), "query": {"run": "true"}}
        live.take(self.api.unwrap(await self.api.on(live.cloud).post(self.api.path, **request)))

    async def wait_until_ready(self, live: Remote) -> None:
        await super().wait_until_ready(live)
        if self.interactive and not live.was_ready and self.status(live) == "Stopped":
            raise OperationError("it is interactive, but has stopped")

    @sets("networks")
    async def rewire(self, live: Remote, diff: Diff) -> None:
        await self.refresh(live)
        await self.wait_until_ready(live)
        await interfaces.rewire(live, self.networks)

    async def write_marker(self, live: Remote) -> None:
        """Its labels cannot change."""
        if live.body and live.marker and not self.marker_of(live.body):
            live.warn("a container cannot be marked once it is made, so only the state knows of it")

    async def delete(self, live: Remote) -> None:
        """Zun stops it first, and shows its old status for a moment."""
        await self.wait_while(live, Condition.UNFINISHED)
        if live.body is None:
            return
        before = live.found["updated_at"]

        def is_over(body: Json | None) -> bool:
            return not body or (
                body["status"] == "Error" and not body["task_state"] and body["updated_at"] != before
            )

        is_leaving = self.health(live).condition is Condition.VANISHING
        if is_leaving or await self._ask_to_delete(live):
            await self.wait(live, is_over, "the container to go")
            if live.body:
                raise OperationError(f"Zun could not delete it: {live.found['status_reason']}")

    async def _ask_to_delete(self, live: Remote) -> bool:
        if STUCK not in live.found:
            return await self.api.delete(live.cloud, live.id, query={"stop": "true"})
        try:
            return await self.api.delete(live.cloud, live.id, query={"force": "true"})
        except Forbidden:
            raise OperationError(self.health(live).reason) from None
