"""Projects that no stack has, and judging what a capture makes of them."""

import re

import yaml

import hotplate
from tests.pairs import census
from tests.stacks.heat import everything
from tests.support.api import eventually
from tests.support.world import actions


def by_hand(world, service, path, **body):
    """Gives the id."""
    key = path.rpartition("/")[2].replace("-", "_").removeprefix("os_").removesuffix("s")
    return world.api.post(service, path, {key: body})[key]["id"]


def network_by_hand(world, name, cidr="10.1.0.0/24", **subnet):
    net = by_hand(world, "network", "networks", name=name)
    place = {"network_id": net, "cidr": cidr, "ip_version": 4}
    return net, by_hand(world, "network", "subnets", name=f"{name}-subnet", **place, **subnet)


def id_of(world, service, path, name):
    return next(item["id"] for item in world.api.list(service, path) if item["name"] == name)


def server_by_hand(world, name, networks="none", **more):
    given = {"flavorRef": id_of(world, "compute", "flavors", "m1.tiny"), **more}
    given.setdefault("imageRef", id_of(world, "image", "images", "cirros"))
    made = by_hand(world, "compute", "servers", name=name, networks=networks, **given)
    eventually(lambda: world.api.one("compute", f"servers/{made}")["status"] == "ACTIVE")
    return made


def left_behind(world, resources, **options):
    """Made by a stack that then lets go of them."""
    kept = {
        address: {**written, "deletion_policy": "Retain"} if "::Heat::" not in written["type"] else written
        for address, written in resources.items()
    }
    stack = world.stack("maker", **options)
    stack.apply(world.template(kept, "maker.yaml"))
    stack.destroy()


def captured(world, folder="out", **options):
    """Gives the capture and its template."""
    made = hotplate.capture(world.folder / folder, **{"cloud": world.cloud, **options})
    return made, yaml.safe_load(made.template.read_text())


def properties(template):
    return {address: written.get("properties", {}) for address, written in template["resources"].items()}


def unmarked(value):
    def is_marker(item):
        return str(item.get("URL") if isinstance(item, dict) else item).startswith("hp1-")

    if isinstance(value, dict):
        return {key: unmarked(item) for key, item in value.items() if not is_marker(item)}
    if isinstance(value, list):
        return [unmarked(item) for item in value if not is_marker(item)]
    return re.sub(r" ?\[hp1-[^]]*\]", "", value) if isinstance(value, str) else value


def look(world, ids, text):
    """The project's census, less the markers."""
    return census.comparable(unmarked(census.objects(world, False)), ids, text)


def ids_in(made):
    return {entry.address: entry.id for entry in made.resources}


def take_over(world, made, name="s", **options):
    """It must change nothing but markers."""

    def seen():
        return everything(world), look(world, ids_in(made), made.template.read_text())

    before, stack = seen(), world.stack(name, **options)
    done = stack.apply(made.template, environments=[made.imports])
    assert actions(done) == dict.fromkeys(ids_in(made), "import")
    assert actions(stack.plan(made.template, environments=[made.imports])) == {}
    assert actions(stack.plan(made.template)) == {}
    after = seen()
    census.assert_same(before[1], after[1])
    assert before[0] == after[0]
    return stack
