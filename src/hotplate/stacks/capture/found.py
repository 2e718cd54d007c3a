"""One object on its way into the template."""

import re
from dataclasses import field

from hotplate.model.abilities import Capturable, Joining
from hotplate.model.classes import dataclass
from hotplate.model.fields import Kind
from hotplate.model.live import LiveObject
from hotplate.model.resource import AnyResource
from hotplate.model.values import Json, leaves


@dataclass(frozen=True)
class Reference:
    """Stands for an object's id among the properties."""

    kind: Kind
    id: str
    needs_id: bool  # Heat would not take a name there


@dataclass(eq=False)
class Found:
    type: type[AnyResource]
    live: LiveObject
    left_out: str | None = None  # why
    properties: Json = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    address: str = ""

    @property
    def id(self) -> str:
        return self.live.id

    @property
    def name(self) -> str:
        return str(self.live.found.get("name") or "")

    @property
    def noun(self) -> str:
        """Such as "floating ip"."""
        return re.sub("(?<=[a-z])(?=[A-Z])", " ", self.type.type_name.rpartition("::")[2]).lower()

    @property
    def is_link(self) -> bool:
        return issubclass(self.type, Joining)

    @property
    def hooks(self) -> Capturable:
        return Capturable.of(self.live.resource)

    def references(self, *, required: bool = False) -> list[Reference]:
        """In the order in which they are written."""
        values = [
            value
            for name, value in self.properties.items()
            if self.type.fields[name].required or not required
        ]
        return [leaf for leaf in leaves(values) if isinstance(leaf, Reference)][::-1]


class Index:
    """What references lead to."""

    def __init__(self, objects: list[Found]) -> None:
        self._by_reference = {(each.type.kind, each.id): each for each in objects}
        self.by_id = {each.id: each for each in objects}

    def target(self, reference: Reference) -> Found | None:
        return self._by_reference.get((reference.kind, reference.id))
