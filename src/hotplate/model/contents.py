"""What a type may know of the whole project, while that is being captured."""

from collections import defaultdict
from typing import Any

from .classes import dataclass
from .fields import Kind
from .values import Json

Key = Kind | type
CHOSEN: Any = object()  # in `Capturable.usual`: any value is one that the cloud chose


@dataclass(frozen=True)
class Part:
    """An object that another's resource answers for, such as a load balancer's port."""

    whole: str  # the id of that other
    attribute: str | None  # the attribute of it that gives the part's id, if there is one


class Contents:
    """Bodies go by their `Kind`, or by their type's class if that has none."""

    def __init__(self) -> None:
        self.owners: dict[str, str] = {}  # by id: the stack that has it, in words
        self.parts: dict[str, Part] = {}
        self.inside: set[str] = set()  # the ids of the template's objects; not known until the parts are
        self._bodies: dict[Key, dict[str, Json]] = defaultdict(dict)
        self._indexes: dict[tuple[Key, str], dict[Any, list[Json]]] = {}

    def add(self, kind: Key, object_id: str, body: Json) -> None:
        self._bodies[kind][object_id] = body

    def all(self, kind: Key) -> list[Json]:
        return list(self._bodies[kind].values())

    def get(self, kind: Key, object_id: str | None) -> Json:
        """Empty for one that is not the project's."""
        return self._bodies[kind].get(object_id or "", {})

    def where(self, kind: Key, key: str, value: Any) -> list[Json]:
        if (kind, key) not in self._indexes:
            index = self._indexes[kind, key] = defaultdict(list)
            for body in self.all(kind):
                index[body.get(key)].append(body)
        return self._indexes[kind, key].get(value, [])
