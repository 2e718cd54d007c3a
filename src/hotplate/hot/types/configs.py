"""Configuration for servers. `get_resource` gives the text itself, the same for the same inputs."""

import json
from collections.abc import Iterable
from typing import Any

from hotplate.model.coerce import Complaint
from hotplate.model.declaration import attribute
from hotplate.model.fields import Shape, option, updates
from hotplate.model.values import map_leaves
from ..limits import oversize
from .local import LocalResource

VALUE_TYPES = ("String", "Number", "CommaDelimitedList", "Json", "Boolean")
FOR_DEPLOYMENTS = "Only a software deployment would read this."


class Config(LocalResource):
    reference_attribute = "config"

    def check(self) -> Iterable[Complaint]:
        return oversize(self.raw)

    def render(self) -> Any:
        return self.raw.get("config")

    @attribute("config", from_inputs=True)
    def rendered(self) -> Any:
        """The configuration."""
        return self.render()


class CloudConfig(Config, name="OS::Heat::CloudConfig"):
    """A cloud-config document for a server's user data."""

    example = "cloud_config:\n  packages: [nginx]"

    cloud_config: dict[str, Any] = updates(affects=["config"])

    def render(self) -> Any:
        import yaml

        # The copy shares no parts, so no anchors are written.
        data = map_leaves(self.cloud_config or {}, lambda leaf: leaf)
        return "#cloud-config\n" + yaml.dump(data, Dumper=yaml.CSafeDumper)


class Slot(Shape):
    name: str = option(required=True)
    description: str = option()
    type: str = option("String", choices=VALUE_TYPES)


class Input(Slot):
    default: Any = option()
    replace_on_change: bool = option(False)


class Output(Slot):
    error_output: bool = option(False)


class Deployable(Config):
    group: str = updates("Heat::Ungrouped", doc=FOR_DEPLOYMENTS)
    options: dict[str, Any] = updates(doc=FOR_DEPLOYMENTS)
    inputs: list[Input] = updates(doc=FOR_DEPLOYMENTS)
    outputs: list[Output] = updates(doc=FOR_DEPLOYMENTS)


class SoftwareConfig(Deployable, name="OS::Heat::SoftwareConfig"):
    """A script or other text for a server's user data."""

    example = 'config: "#!/bin/sh\\necho hello"'

    config: str = updates("")


class StructuredConfig(Deployable, name="OS::Heat::StructuredConfig"):
    """A map for a server's user data, which gets it as JSON."""

    reference_attribute = "text"
    example = "config: {role: web}"

    config: dict[str, Any] = updates({}, affects=["text"])

    @attribute("text", from_inputs=True)
    def text(self) -> Any:
        """The configuration as JSON."""
        return json.dumps(self.config, sort_keys=True)
