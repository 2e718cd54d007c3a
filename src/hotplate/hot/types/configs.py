"""Configuration for servers. `get_resource` gives the text itself, the same for the same inputs."""

import json
from collections.abc import Iterable
from typing import Any

from hotplate.model.abilities import Describable
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import attribute
from hotplate.model.fields import Shape, option, updates
from hotplate.model.values import Json, undescribed
from ..limits import oversize
from .local import LocalResource

VALUE_TYPES = ("String", "Number", "CommaDelimitedList", "Json", "Boolean")
UNGROUPED, COMPONENT = "Heat::Ungrouped", "component"
GROUP = "For a deployment: the hook in the guest that runs it, such as script."


class Config(LocalResource, Describable):
    reference_attribute = "config"

    def check(self) -> Iterable[Complaint]:
        return oversize(self.raw)

    def render(self) -> Any:
        return self.raw.get("config")

    def details(self, text: Any, address: str) -> Json:
        """What a deployment needs. `from` only names it."""
        given = {name: self.raw[name] for name in ("inputs", "outputs", "options") if self.raw.get(name)}
        return {"from": address, "group": self.raw.get("group") or UNGROUPED, "config": text, **given}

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
        data = undescribed(self.cloud_config or {})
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
    options: dict[str, Any] = updates(doc="For a deployment: settings of the hook.")
    inputs: list[Input] = updates(doc="What a deployment gives it.")
    outputs: list[Output] = updates(doc="What it sends back, as attributes of the deployment.")


class SoftwareConfig(Deployable, name="OS::Heat::SoftwareConfig"):
    """A script or other text for a server's user data, or for a software deployment."""

    example = 'config: "#!/bin/sh\\necho hello"'

    group: str = updates(UNGROUPED, doc=GROUP)
    config: str = updates("")


class StructuredConfig(Deployable, name="OS::Heat::StructuredConfig"):
    """A map for a software deployment, or for a server's user data, which gets it as JSON."""

    reference_attribute = "text"
    example = "config: {role: web}"

    group: str = updates(UNGROUPED, doc=GROUP)
    config: dict[str, Any] = updates({}, affects=["text"])

    def details(self, text: Any, address: str) -> Json:
        return super().details(self.config, address)

    @attribute("text", from_inputs=True)
    def text(self) -> Any:
        """The configuration as JSON."""
        return json.dumps(self.config, sort_keys=True)


class Stage(Shape):
    actions: list[str] = option(["CREATE", "UPDATE"], min=1, doc="When it runs.")
    config: str = option("")
    tool: str = option(required=True, doc="The hook in the guest that runs it, such as script.")


class SoftwareComponent(Deployable, name="OS::Heat::SoftwareComponent"):
    """Configs for the several actions of one software deployment, which then ignores its own `actions`."""

    reference_attribute = "text"
    example = 'configs:\n  - {actions: [CREATE], tool: script, config: "#!/bin/sh\\necho hello"}'

    configs: list[Stage] = updates(required=True, min=1, affects=["config", "text"])

    def check(self) -> Iterable[Complaint]:
        yield from super().check()
        taken: set[str] = set()
        for at, stage in enumerate(self.configs):
            if twice := sorted(taken.intersection(stage.actions)):
                yield Complaint(("configs", at, "actions"), f"an earlier config has {twice[0]} too")
            taken.update(action for action in stage.actions if isinstance(action, str))

    def render(self) -> Any:
        return {"configs": self.raw["configs"]}

    def details(self, text: Any, address: str) -> Json:
        return {**super().details(self.render(), address), "group": COMPONENT}

    @attribute("configs", from_inputs=True)
    def stages(self) -> Any:
        """Its configs."""
        return self.raw["configs"]

    @attribute("text", from_inputs=True)
    def text(self) -> Any:
        """Its configs as JSON."""
        return json.dumps(self.render(), sort_keys=True)
