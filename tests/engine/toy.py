"""A cloud in a dictionary, with one type that can play every part, to test the engine by itself."""

import asyncio
import json
from dataclasses import dataclass, field

from hotplate import engine
from hotplate.model.abilities import Exclusive, Named, Recoverable
from hotplate.model.declaration import attribute
from hotplate.model.errors import InputError, OperationError, Refused
from hotplate.model.fields import GENERATED, Kind, rebuilds, replaces, resizes, updates
from hotplate.model.graph import Graph, Node
from hotplate.model.live import Condition, Health, Marked, use_of
from hotplate.model.markers import Marker
from hotplate.model.records import Record
from hotplate.model.resource import Resource


async def resolve(cloud, text):
    found = [key for key, body in cloud.objects.items() if text in (key, body["name"])]
    if len(found) != 1:
        raise InputError(f"there is no thing '{text}'")
    return found[0]


THING = Kind("thing", resolve)


class Thing(Resource, Recoverable, Named, Exclusive, name="Toy::Thing"):
    kind = THING

    name: str = updates(GENERATED)
    label: str = updates(affects=("address",))
    labels: dict[str, str] = updates(shared=True)
    size: int = resizes()
    disk: str = rebuilds()
    shape: str = replaces()
    script: str = replaces(readable=False)
    slot: str = replaces(unique=True)
    parent: str = replaces(refers=THING)  # it cannot let go of this
    plug: str = updates(refers=THING)  # it can let go of this

    exposes = {"address": "", "label": ""}

    @attribute("echo", from_inputs=True)
    def echo(self):
        return self.label

    def loss(self, live, successor):
        return "its disk" if self.disk else None

    def health(self, live):
        return Health(Condition.BROKEN, "it broke") if live.found.get("broken") else Health()

    def can_release(self, live, claim):
        return claim == use_of(self.plug) and self.plug != self.parent

    @classmethod
    async def read_all(cls, lives):
        for live in lives:
            live.body = json.loads(json.dumps(live.target.objects.get(live.id)))

    is_markable = True

    @classmethod
    async def scan(cls, target, stack_hash):
        marked = ((key, Marker.find(body["marker"]), body) for key, body in target.objects.items())
        return [Marked(*entry) for entry in marked if entry[1]]

    async def find(self, live):
        live.id = next((key for key, body in live.target.objects.items() if body["name"] == self.name), "")
        await self.refresh(live)

    async def create(self, live):
        cloud = live.target
        cloud.write("create", live)
        if self.slot and any(body.get("slot") == self.slot for body in cloud.objects.values()):
            raise Refused("the slot is taken")
        cloud.made += 1
        live.id = f"id{cloud.made}"
        cloud.objects[live.id] = {**self.raw, "marker": str(live.marker), "address": f"10.0.0.{cloud.made}"}
        cloud.objects[live.id]["broken"] = self.shape == "broken"
        await self.refresh(live)

    async def wait_until_ready(self, live):
        if live.found["broken"]:
            raise OperationError("it broke")

    async def update_fields(self, live, diffs):
        live.target.write("update", live)
        body = live.target.objects[live.id]
        for name, diff in diffs.items():
            if name == "labels":
                kept = {key: value for key, value in body.get(name, {}).items() if key not in diff.removed}
                body[name] = kept | diff.put
            else:
                body[name] = diff.after

    async def release(self, live, claims):
        live.target.write("release", live)
        live.target.objects[live.id]["plug"] = None

    async def write_marker(self, live):
        live.target.objects[live.id]["marker"] = str(live.marker)

    async def delete(self, live):
        cloud = live.target
        cloud.write("delete", live)
        if any(live.id in (body.get("parent"), body.get("plug")) for body in cloud.objects.values()):
            raise Refused("it is in use")
        del cloud.objects[live.id]


def thing(address, *, node=None, **inputs):
    return Node(address=address, type=Thing, inputs=inputs, **(node or {}))


@dataclass
class Toy:
    objects: dict = field(default_factory=dict)
    records: dict = field(default_factory=dict)
    log: list = field(default_factory=list)
    failing: set = field(default_factory=set)
    made: int = 0
    regions: dict = field(default_factory=dict)  # the other clouds, by Target

    def write(self, verb, live):
        if f"{verb} {live.address}" in self.failing:
            raise Refused("it was told to fail")
        self.log.append(f"{verb} {live.address}")

    def id_of(self, address):
        records = (json.loads(text) for text in self.records.values())
        return next(record["id"] for record in records if record["address"] == address and record["current"])

    def body(self, address):
        return self.objects[self.id_of(address)]

    def plan(self, *items, **options):
        async def work(tracker):
            work_plan = await engine.plan(tracker, Graph(items), engine.PlanOptions(**options))
            work_plan.raise_errors()
            return work_plan.plan

        return self.run(work)

    def apply(self, *items, **options):
        """One round. `log` then has its writes."""

        async def work(tracker):
            return await engine.execute(
                await engine.plan(tracker, Graph(items), engine.PlanOptions(**options))
            )

        self.log.clear()
        return self.run(work)

    def run(self, work, **settings):
        async def connect(key):
            return self.regions.setdefault(key, Toy(log=self.log)) if key else self

        async def commit(batch):
            self.records.update(batch.records)
            self.records = {token: text for token, text in self.records.items() if text}

        async def main():
            context = engine.Context(connect, "s", "stack-id", "0" * 12, lambda name: Thing, **settings)
            records = [Record.from_json(json.loads(text)) for text in self.records.values()]
            tracker = engine.Tracker(context, records, engine.Journal(commit))
            await tracker.observe()
            return await work(tracker)

        return asyncio.run(main())
