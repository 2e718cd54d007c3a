"""Check written values against declared fields, with the conversions that Heat allows."""

import copy
import sys
from collections.abc import Callable
from typing import Any

from .classes import dataclass
from .errors import closest
from .fields import GENERATED, UNSET, Field, Kind, Shape, Spec
from .values import Json, Path, Secret, Unknown, conceal, details_of, has_unknown, reveal

TYPE_WORDS = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "a map",
}


@dataclass(frozen=True)
class Complaint:
    """Something wrong with the value at `path`. The caller knows where that was written."""

    path: Path
    message: str
    hint: str | None = None

    def __str__(self) -> str:
        where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.path)
        return f"{where.removeprefix('.')}: {self.message}" if where else self.message


class Coercion:
    """One pass over a resource's inputs. Unknown and Secret values stay what they are."""

    def __init__(self, *, complete: bool = True) -> None:
        self._complete = complete  # whether required properties must be there
        self.complaints: list[Complaint] = []
        self.old_spellings: list[Complaint] = []

    def shape(self, shape: type[Shape], written: Json, path: Path = ()) -> Json:
        values: Json = {}
        given: dict[str, str] = {}
        for key, value in written.items():
            field = shape.spellings.get(key)
            if field is None:
                if shape.open_ended:
                    values[key] = value
                else:
                    self._complain((*path, key), "there is no such property", closest(key, shape.fields))
            elif not _is_blank(field, value):
                if field.name in given:
                    self._complain(
                        (*path, key), f"'{given[field.name]}' is another name for it; give only one"
                    )
                if key != field.name:
                    self.old_spellings.append(Complaint((*path, key), f"is an old name for '{field.name}'"))
                given[field.name] = key
                values[field.name] = self._field(field, value, (*path, key))
        for name, field in shape.fields.items():
            if field.refusal:
                values.pop(name, None)
            elif name not in given:
                if field.required and (self._complete or path):
                    self._complain(path, f"the property '{name}' is required")
                elif field.default is not UNSET and field.default is not GENERATED:
                    values[name] = copy.deepcopy(field.default)
        for field in shape.fields.values() if self._complete and not self.complaints else ():
            self._check_partners(field, values, path)
        return values

    def _check_partners(self, field: Field, values: Json, path: Path) -> None:
        def value(name: str) -> Any:
            return reveal(values.get(name))

        if field.unless and not (value(field.name) or value(field.unless)):
            self._complain(path, f"either '{field.name}' or '{field.unless}' is required")
        if field.needs and is_surely_given(value(field.name)) and not value(field.needs):
            self._complain((*path, field.name), f"needs '{field.needs}'")
        if field.excludes and is_surely_given(value(field.name)) and is_surely_given(value(field.excludes)):
            self._complain((*path, field.name), f"cannot be given with '{field.excludes}'")

    def _complain(self, path: Path, message: str, hint: str | None = None) -> None:
        self.complaints.append(Complaint(path, message, hint))

    def _field(self, field: Field, value: Any, path: Path) -> Any:
        if value is None:
            return None
        before = len(self.complaints)
        value = details_of(value) if field.described else value
        value = self._value(field, field.spec, conceal(value) if field.secret else value, path)
        plain = reveal(value)
        if len(self.complaints) > before or isinstance(plain, Unknown):
            return value
        if field.refusal and plain not in (field.default, "", [], {}):
            self._complain(path, f"is not supported: {field.refusal}")
        elif field.min is not None or field.max is not None:
            self._check_range(field, plain, path)
        return value

    def _check_range(self, field: Field, value: Any, path: Path) -> None:
        size, unit = (
            (value, "")
            if isinstance(value, int | float)
            else (len(value), " characters long" if isinstance(value, str) else " items long")
        )
        if field.min is not None and size < field.min:
            self._complain(path, f"must be at least {field.min}{unit}")
        elif field.max is not None and size > field.max:
            self._complain(path, f"must be at most {field.max}{unit}")

    def _value(self, field: Field, spec: Spec, value: Any, path: Path, hidden: bool = False) -> Any:
        if isinstance(value, Unknown):
            return value
        if isinstance(value, Secret):
            return conceal(self._value(field, spec, value.value, path, hidden=True))
        if spec.shape and isinstance(value, dict):
            inner = {key: conceal(item) for key, item in value.items()} if hidden else value
            return self.shape(spec.shape, inner, path)
        if spec.base in (list, dict) and value == "":
            return spec.base()
        if spec.item and spec.base is list and isinstance(value, list):
            # Heat's functions leave a null where `if` or a lookup gave nothing.
            items = [
                (at, item) for at, item in enumerate(value) if item is not None or spec.item.base is object
            ]
            return [self._value(field, spec.item, item, (*path, at), hidden) for at, item in items]
        if spec.item and spec.base is dict and isinstance(value, dict):
            return {
                str(key): self._value(field, spec.item, item, (*path, key), hidden)
                for key, item in value.items()
            }
        shown = "the secret value" if hidden else describe(value)
        try:
            value = convert(spec.base, value)
        except ValueError:
            self._complain(path, f"must be {TYPE_WORDS.get(spec.base, 'a map')}, not {shown}")
            return value
        if field.choices and value not in field.choices:
            hint = None if hidden else closest(str(value), map(str, field.choices))
            self._complain(path, f"must be one of {', '.join(map(str, field.choices))}, not {shown}", hint)
        elif field.valid and not has_unknown(value):
            try:
                field.valid(reveal(value))
            except ValueError as error:
                self._complain(path, "the secret value is not valid" if hidden else str(error))
        return value


def _is_blank(field: Field, value: Any) -> bool:
    """Templates give an optional name the default '', and Heat takes that as no name."""
    if isinstance(value, Secret):
        value = value.value
    if value is None:
        return not field.nullable
    return value == "" and (field.refers is not None or field.default is GENERATED)


def is_surely_given(value: Any) -> bool:
    """A value that is not known yet may turn out to be empty, unless it is a new object's id."""
    return bool(value.origin if isinstance(value, Unknown) else value)


def describe(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a map"
    text = "null" if value is None else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def convert(base: type, value: Any) -> Any:
    """A scalar as the wanted type. Raises ValueError."""
    if base is object:
        return value
    if base is str and (value is None or isinstance(value, str | int | float)):
        return "" if value is None else str(value)
    if base is bool and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    if base in (int, float) and isinstance(value, str | int | float) and not isinstance(value, bool):
        try:
            number = int(value) if isinstance(value, str) else value
        except ValueError:
            number = float(value)
        if abs(number) <= sys.float_info.max and (base is float or number == int(number)):
            return number if base is float else int(number)
    raise ValueError(value)


def map_references(shape: type[Shape], values: Json, change: Callable[[Kind, Any, Path], Any]) -> Json:
    """A copy of coerced values, with `change` applied to each that refers to another object."""

    def walk(field: Field, spec: Spec, value: Any, path: Path) -> Any:
        if isinstance(value, Secret):
            return conceal(walk(field, spec, value.value, path))
        if spec.shape and isinstance(value, dict):
            return walk_shape(spec.shape, value, path)
        if spec.item and isinstance(value, list):
            return [walk(field, spec.item, item, (*path, at)) for at, item in enumerate(value)]
        return change(field.refers, value, path) if field.refers and isinstance(value, str) else value

    def walk_shape(shape: type[Shape], values: Json, path: Path) -> Json:
        result = dict(values)
        for name, value in values.items():
            field = shape.fields.get(name)
            if field and field.is_referring:
                result[name] = walk(field, field.spec, value, (*path, name))
        return result

    return walk_shape(shape, values, ())
