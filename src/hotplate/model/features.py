"""Which features of its target a type, or a resource's inputs, cannot do without. See CONTRIBUTING.md."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from .declaration import Declaration
from .fields import Feature, Field, Shape
from .values import Json, Path, Unknown


def of_type(kind: type[Declaration]) -> list[Feature]:
    """What every object of the type needs, whatever its inputs."""
    referred = (field.refers.requires for field in kind.fields.values() if field.required and field.refers)
    return list(dict.fromkeys([*kind.features(), *(feature for each in referred for feature in each)]))


def of_inputs(
    shape: type[Shape], values: Json, only: Collection[str] | None = None, path: Path = ()
) -> Iterator[tuple[Path, Feature]]:
    """What these values need, each with the place that asks for it."""
    for name, value in values.items():
        field = shape.fields.get(name)
        if field is None or (only is not None and name not in only) or not _is_given(value):
            continue
        here = (*path, name)
        for feature in field.refers.requires if field.refers else ():
            yield here, feature
        if isinstance(field.requires, Mapping):
            items = value if isinstance(value, list) else [value]
            yield from ((here, field.requires[item]) for item in items if _is_among(item, field.requires))
        elif field.requires and not is_idle(field, value):
            yield here, field.requires
        if field.spec.shape and isinstance(value, dict):
            yield from of_inputs(field.spec.shape, value, None, here)
        elif field.spec.item and field.spec.item.shape and isinstance(value, list):
            for at, item in enumerate(value):
                if isinstance(item, dict):
                    yield from of_inputs(field.spec.item.shape, item, None, (*here, at))


def is_idle(field: Field, value: Any) -> bool:
    """Whether the value asks for no more than a target without the field's feature does anyway."""
    return not _is_given(value) or (not isinstance(value, Unknown) and value in (field.default, field.reset))


def _is_given(value: Any) -> bool:
    """What may yet turn out to be nothing is judged once it is known, before its own write."""
    if isinstance(value, Unknown):
        return bool(value.origin)
    return value not in (None, "", [], {})


def _is_among(item: Any, choices: Mapping[Any, Feature]) -> bool:
    return isinstance(item, str | int) and item in choices
