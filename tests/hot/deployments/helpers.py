import re

import yaml

from tests.services.nova.helpers import server
from tests.support.world import ref, resource

ALL = ["CREATE", "UPDATE", "DELETE", "SUSPEND", "RESUME"]


def guest(**properties):
    return server(user_data_format="SOFTWARE_CONFIG", **properties)


def script(text="true", **properties):
    return resource(
        "Heat::SoftwareConfig", **{"group": "script", "config": f"#!/bin/sh\n{text}\n", **properties}
    )


def deployment(kind="SoftwareDeployment", **properties):
    return resource(f"Heat::{kind}", **{"server": ref("web"), "config": ref("script"), **properties})


def simple(world, text="true", web=None, **properties):
    resources = {"web": web or guest(), "script": script(text), "deploy": deployment(**properties)}
    return world.template(resources)


def environment(world, **settings):
    path = world.folder / "env.yaml"
    path.write_text(yaml.safe_dump({"hotplate": settings}))
    return [path]


def played(world, server_id):
    """What the sandbox's agent has run on a server, as 'NAME ACTION'."""
    console = world.api.post("compute", f"servers/{server_id}/action", {"os-getConsoleOutput": {}})["output"]
    return re.findall(r"^deployment (\S+ \S+)", console, re.MULTILINE)


def containers(world):
    return [entry["name"] for entry in world.api.get("swift", "", format="json") or ()]


def polled(world):
    """The documents in the stack's container."""
    [container] = containers(world)
    names = [entry["name"] for entry in world.api.get("swift", container, format="json", prefix="servers/")]
    return [world.api.get("swift", f"{container}/{name}") for name in names]


def inputs_of(entry):
    return {each["name"]: each["value"] for each in entry["inputs"]}
