"""Values that are not known yet, values that are secret, and ways to walk data that holds them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NoReturn

from .classes import dataclass

Json = dict[str, Any]
Path = tuple[str | int, ...]
EACH = "*"  # in the path of a secret: every item of a list


class NotKnownYet(Exception):
    """Code looked inside an Unknown. The engine runs that code again once the value is known."""


class Unknown:
    """A value that only an apply can tell.

    With an `origin` it is the id of the object that will be created at that address: it equals
    itself, and certainly differs from everything that exists now.
    """

    __slots__ = ("origin",)

    def __init__(self, origin: str | None = None) -> None:
        self.origin = origin

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Unknown) and other.origin == self.origin

    def __hash__(self) -> int:
        return hash((Unknown, self.origin))

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"(id of {self.origin})" if self.origin else "(known after apply)"

    def _refuse(self, *_: object) -> NoReturn:
        raise NotKnownYet

    __iter__ = __len__ = __getitem__ = __contains__ = __int__ = __float__ = _refuse
    __lt__ = __le__ = __gt__ = __ge__ = __add__ = __radd__ = __mul__ = __or__ = __ror__ = _refuse

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name) if name.startswith("__") else NotKnownYet


UNKNOWN = Unknown()


class GeneratedName(Unknown):
    """The name that a new object will be given."""

    def __init__(self, address: str) -> None:
        super().__init__(f"{address} name")

    def __repr__(self) -> str:
        return "(generated)"


@dataclass(frozen=True)
class Secret:
    """A value that is shown only where it was asked for by name."""

    value: Any

    def __repr__(self) -> str:
        return "(secret)"


class Described(str):
    """What `get_resource` gives for a config: its text, which also carries the rest for whoever asks.

    So it passes through parameters, outputs and groups, as an id would. `details` may be secret or unknown.
    """

    details: Json

    @classmethod
    def of(cls, text: str, details: Json) -> "Described":
        described = cls(text)
        described.details = details
        return described

    def replace(self, *arguments: Any) -> "Described":
        return self.of(super().replace(*arguments), self.details)


def details_of(value: Any) -> Any:
    plain = value.value if isinstance(value, Secret) else value
    return plain.details if isinstance(plain, Described) else value


def undescribed(value: Any) -> Any:
    """A copy with only plain text, which any library can write."""

    def plain(leaf: Any) -> Any:
        if isinstance(leaf, Secret):
            return Secret(undescribed(leaf.value))
        return str(leaf) if isinstance(leaf, Described) else leaf

    return map_leaves(value, plain)


def leaves(value: Any) -> Iterator[Any]:
    """Everything in `value` that is not a list or a map, looking inside secrets too."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending.extend(item.values())
        elif isinstance(item, list | tuple):
            pending.extend(item)
        elif isinstance(item, Secret):
            pending.append(item.value)
        else:
            yield item


def map_leaves(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy with `change` applied to everything that is not a list or a map."""
    if isinstance(value, dict):
        return {key: map_leaves(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_leaves(item, change) for item in value]
    return change(value)


def has_unknown(value: Any) -> bool:
    return any(isinstance(leaf, Unknown) for leaf in leaves(value))


def has_secret(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(has_secret, value.values()))
    if isinstance(value, list | tuple):
        return any(map(has_secret, value))
    return isinstance(value, Secret)


def reveal(value: Any) -> Any:
    """A copy without the Secret wrappers."""
    return map_leaves(value, lambda leaf: reveal(leaf.value) if isinstance(leaf, Secret) else leaf)


def conceal(value: Any) -> Any:
    """`value` as one secret. Nothing and Unknown have nothing to hide."""
    return value if value is None or isinstance(value, Unknown) else Secret(reveal(value))


def secret_paths(value: Any, prefix: tuple[str, ...] = ()) -> list[tuple[str, ...]]:
    """Where the secrets are. A list counts as a whole, because normalising may reorder it."""
    if isinstance(value, dict):
        return [path for key, item in value.items() for path in secret_paths(item, (*prefix, key))]
    return [prefix] if has_secret(value) else []


def conceal_paths(value: Any, paths: Iterable[Sequence[str]]) -> Any:
    """The reverse of `reveal`, given what `secret_paths` found."""
    for path in paths:
        if path and path[0] == EACH and isinstance(value, list):
            value = [conceal_paths(item, [path[1:]]) for item in value]
        elif not path or not isinstance(value, dict):
            return conceal(value)
        elif path[0] in value:
            value = {**value, path[0]: conceal_paths(value[path[0]], [path[1:]])}
    return value


def dig(value: Any, path: Sequence[Any]) -> Any:
    """Follow keys and indexes. A path that leads nowhere gives None, as Heat's attributes do."""
    for position, key in enumerate(path):
        if isinstance(value, Unknown):
            return UNKNOWN
        if isinstance(value, Secret):
            return conceal(dig(value.value, path[position:]))
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list | str):
            try:
                value = value[int(key)]
            except (ValueError, TypeError, IndexError):
                return None
        else:
            return None
    return value


def to_json(value: Any) -> Any:
    """The form that `--json` prints: no secret, and Unknown spelt out."""

    def spell(leaf: Any) -> Any:
        if isinstance(leaf, Secret):
            return {"secret": True}
        return {"unknown": True} if isinstance(leaf, Unknown) else leaf

    return map_leaves(value, spell)
