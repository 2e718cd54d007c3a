import asyncio
import hashlib
import json
from dataclasses import dataclass

from hotplate import engine
from hotplate.cloud.connections import Clouds
from hotplate.hot import type_index
from hotplate.model.graph import Graph, Node, Ownership
from tests.support.world import World, resource

BINARY = {"Content-Type": "application/octet-stream"}


@dataclass
class Converged:
    action: str | None
    error: str
    notices: str


def converge(world, kind, *, absent=False, admin=False, on_event=lambda event: None, **inputs):
    """Make one object, known by its name, match the inputs, as a Salt state does."""

    async def run():
        clouds = Clouds(sandbox_strict=not world.real)
        name = world.admin_cloud if admin else world.cloud
        ownership = Ownership.ABSENT if absent else Ownership.PRESENT
        node = Node(address="it", inputs=inputs, type=type_index.find_type(kind), ownership=ownership)
        context = engine.Context(lambda target: clouds.connect(name), on_event=on_event)
        try:
            return await engine.execute(await engine.plan(engine.Tracker(context), Graph([node])))
        finally:
            clouds.close()

    report = asyncio.run(run())
    action = report.changes[0].action.value if report.changes else None
    return Converged(action, "\n".join(map(str, report.problems)), "\n".join(report.notices))


def web_image(location, **properties):
    usual = {"name": "{unique}", "disk_format": "qcow2", "container_format": "bare"}
    return resource("Glance::WebImage", location=str(location), **{**usual, **properties})


def images(world, **filters):
    return world.api.list("image", "images", owner=world.project_id, **filters)


def add_image(world, content=None, **fields):
    """Someone else's image. Without content it stays queued."""
    usual = {"name": world.unique, "disk_format": "raw", "container_format": "bare"}
    image_id = world.api.post("image", "images", {**usual, **fields})["id"]
    if content:
        world.api.put("image", f"images/{image_id}/file", data=content, headers=BINARY)
    return image_id


def set_properties(world, image_id, **values):
    steps = [{"op": "add", "path": f"/{key}", "value": value} for key, value in values.items()]
    headers = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
    world.api.call("PATCH", "image", f"images/{image_id}", data=json.dumps(steps), headers=headers)


def alter(world, image_id, **fields):
    """Changes in the sandbox what only Glance itself could."""
    with world.sandbox.store.transaction() as db:
        db.put({**db.get("image", image_id), **fields})


class Mirror:
    """A distribution's folder, in which a file and its sums change under their names."""

    def __init__(self, web, file="disk.qcow2"):
        self.web, self.file = web, file
        self.arguments = {"location": web.url(f"/{file}"), "checksum": web.url("/SHA256SUMS")}

    def publish(self, content, summed=None):
        self.web.serve(f"/{self.file}", content)
        digest = hashlib.sha256(summed or content).hexdigest()
        self.web.serve("/SHA256SUMS", f"{'0' * 64}  other.iso\n{digest} *{self.file}\n".encode())

    def downloads(self):
        """The paths that were asked for since the last call."""
        paths = [path for path, _ in self.web.requests]
        self.web.requests.clear()
        return paths


def other_project(world):
    """Its member's cloud is in the first world's clouds.yaml."""
    (folder := world.folder / "tenant").mkdir()
    tenant = World(folder, world.sandbox)
    tenant.cloud = world.add_cloud("tenant", tenant.api.auth)
    return tenant


def holds(image, content):
    return (image["status"], image["os_hash_value"]) == ("active", hashlib.sha512(content).hexdigest())
