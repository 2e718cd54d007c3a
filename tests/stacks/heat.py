"""Real Heat stacks, made and judged through Heat's own API."""

import json

from tests.support.api import eventually
from tests.support.world import attr, ref, resource

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
NETWORK = {
    "net": resource("Neutron::Net"),
    "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.8.0.0/24"),
}
ROUTED = {
    **NETWORK,
    "router": resource("Neutron::Router", external_gateway_info={"network": "public"}),
    "uplink": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
}


def template(resources, **sections):
    return {"heat_template_version": "2021-04-16", "resources": resources, **sections}


def server(**properties):
    defaults = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"allocate_network": "none"}]}
    return resource("Nova::Server", **{**defaults, **properties})


def reading_a_late_address():
    """The second server's user data reads an attribute that a floating IP changes afterwards."""
    addresses = {"str_replace": {"template": "peers: X", "params": {"X": attr("first", "networks")}}}
    return {
        **ROUTED,
        "port": resource("Neutron::Port", network=ref("net"), fixed_ips=[{"subnet": ref("subnet")}]),
        "first": server(networks=[{"port": ref("port")}]),
        "second": server(user_data=addresses, user_data_format="RAW"),
        "address": {
            **resource("Neutron::FloatingIP", floating_network="public", port_id=ref("port")),
            "depends_on": ["second", "uplink"],
        },
    }


class HeatStack:
    def __init__(self, world, document, files=None, parameters=None, environment=None, name="old", **options):
        self.world, self.api, self.name = world, world.api, name
        self.files = {
            key: value if isinstance(value, str) else json.dumps(value)
            for key, value in (files or {}).items()
        }
        self.parameters, self.environment = parameters or {}, environment or {}
        made = self.api.post("heat", "stacks", {"stack_name": name, **self._body(document), **options})
        self.path = f"stacks/{name}/{made['stack']['id']}"
        self.wait("CREATE_COMPLETE")

    def _body(self, document):
        self.document = json.loads(json.dumps(document).replace("{unique}", self.world.unique))
        return {
            "template": self.document,
            "files": self.files,
            "parameters": self.parameters,
            "environment": self.environment,
        }

    def update(self, document):
        self.api.put("heat", self.path, self._body(document))
        self.wait("UPDATE_COMPLETE")

    def state(self, outputs=False):
        return self.api.get("heat", self.path, resolve_outputs=outputs)["stack"]

    def wait(self, status):
        eventually(lambda: not self.state()["stack_status"].endswith("IN_PROGRESS"), 900)
        assert self.state()["stack_status"] == status, self.state()["stack_status_reason"]

    def outputs(self):
        return {entry["output_key"]: entry["output_value"] for entry in self.state(True)["outputs"]}

    def id_of(self, name):
        return self.api.get("heat", f"{self.path}/resources/{name}")["resource"]["physical_resource_id"]

    def as_files(self, document=None):
        """The command line's inputs for the same stack, from files as its author keeps them."""
        folder = self.world.folder
        texts = {
            **self.files,
            "top.yaml": json.dumps(document or self.document),
            "env.yaml": json.dumps(self.environment),
        }
        for name, text in texts.items():
            (folder / name).write_text(text)
        values = [
            word for key, value in self.parameters.items() for word in ("--parameter", f"{key}={value}")
        ]
        return ["-t", folder / "top.yaml", "-e", folder / "env.yaml", *values]

    def clean_up(self):
        if self.state()["stack_status"] != "DELETE_COMPLETE":
            for entry in self.api.list("compute", "servers"):
                self.api.request("POST", "compute", f"servers/{entry['id']}/action", json={"unlock": None})
            self.api.request("DELETE", "heat", self.path)
            eventually(lambda: not self.state()["stack_status"].endswith("IN_PROGRESS"), 900)


def everything(world):
    """The id of each object of the project, and what has been done to each server."""
    api, project = world.api, world.project_id
    kinds = (
        "networks",
        "subnets",
        "routers",
        "ports",
        "floatingips",
        "security-groups",
        "security-group-rules",
    )
    found = {item["id"] for kind in kinds for item in api.list("network", kind, project_id=project)}
    found |= {(item["id"], item["status"]) for item in api.list("volume", "volumes/detail")}
    found |= {
        item["id"]
        for item in api.list("compute", "os-server-groups") + api.list("image", "images", owner=project)
    }
    found |= {item["keypair"]["fingerprint"] for item in api.list("compute", "os-keypairs")}
    for item in api.list("compute", "servers/detail"):
        done = {entry["action"] for entry in api.list("compute", f"servers/{item['id']}/os-instance-actions")}
        found.add((item["id"], item["status"], item["locked"], *sorted(done - {"lock", "unlock"})))
    return found
