"""Options from several places, merged as salt-cloud merges them, each remembering where it was written."""

from collections.abc import Mapping, Sequence
from typing import Any

from hotplate.files import merge, place_of, plain
from hotplate.model.errors import NOWHERE, Place
from hotplate.model.values import Path

Layer = Mapping[Any, Any]
ALIASES = {
    "clone": "clone_from",
    "from_container": "clone_from",
    "container_profile": "lxc_profile",
    "config": "minion",
    "map_minion": "minion",
    "map_grains": "grains",
    "map_requires": "requires",
}
# To name one source is to drop what the layers beneath said about another.
_SOURCES = {
    "template": ("image", "clone_from", "snapshot"),
    "image": ("template", "clone_from", "snapshot"),
    "clone_from": ("template", "image", "options"),
}


class Settings:
    """Later layers win. A null takes an option away."""

    def __init__(self, layers: Sequence[Layer], place: Place = NOWHERE) -> None:
        self.layers, self._place = layers, place
        values: dict[Any, Any] = {}
        for layer in layers:
            for source in filter(layer.get, layer):
                for other in _SOURCES.get(ALIASES.get(source, source), ()):
                    values.pop(other, None)
            for key, value in layer.items():
                name = ALIASES.get(key, key)
                lower = values.get(name)
                if name in ("lxc_profile", "network_profile") and isinstance(lower, str):
                    lower = {"name": lower}
                values[name] = merge(lower, plain(value))
        self.values = {key: value for key, value in values.items() if value is not None}

    def get(self, key: str, default: Any = None) -> Any:
        return self.values.get(key, default)

    def written(self, key: str) -> list[Any]:
        """Its values in each layer, with their places."""
        return [
            value for layer in self.layers for name, value in layer.items() if ALIASES.get(name, name) == key
        ]

    def locate(self, path: Path) -> Place:
        best, deepest = self._place, 0
        for layer in self.layers:
            for key in layer:
                if (
                    path
                    and ALIASES.get(key, key) == path[0]
                    and (depth := _depth(layer[key], path[1:])) >= deepest
                ):
                    best, deepest = place_of(layer, (key, *path[1:]), self._place), depth
        return best


def _depth(value: Any, path: tuple[Any, ...]) -> int:
    try:
        return 1 + _depth(value[path[0]], path[1:]) if isinstance(value, dict | list) else 0
    except (LookupError, TypeError):
        return 0
