"""How a type declares its fields. Validation, diffs, docs and the editor schema all read this."""

import enum
import inspect
import re
import types
import typing
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Concatenate, ParamSpec

from .classes import dataclass
from .values import Json

P = ParamSpec("P")


class Effect(enum.IntEnum):
    """What changing a field takes, from the mildest to the gravest."""

    NONE = 0
    UPDATE = 1
    RESIZE = 2
    REBUILD = 3
    REPLACE = 4


class _Special(enum.Enum):
    UNSET = "unset"
    GENERATED = "generated"


UNSET: Any = _Special.UNSET
GENERATED: Any = _Special.GENERATED  # as a default: a name made from the stack and the address


@dataclass(frozen=True, eq=False)
class Feature:
    """Something that not every target has, such as a service or an extension of one.

    `lack(target)` gives None, or a sentence that says what is missing. It raises if the target is failing.
    """

    name: str
    lack: Callable[[Any], Awaitable[str | None]]


@dataclass(frozen=True)
class Kind:
    """Something that a field can refer to by name or id, such as a network.

    `resolve(target, text)` gives the one id, or raises InputError. `names(target)` gives each name by
    its id, or None where that name would not resolve to it. `name_of(target, id)` gives one, or else the id.
    """

    name: str
    resolve: Callable[[Any, str], Awaitable[str]]
    names: Callable[[Any], Awaitable[dict[str, str | None]]] | None = None
    name_of: Callable[[Any, str], Awaitable[str]] | None = None
    requires: Sequence[Feature] = ()  # without these, the target has no such objects


@dataclass(frozen=True)
class Spec:
    """A field's annotation, taken apart. `base` is `object` where any value will do."""

    base: type
    item: "Spec | None" = None

    @classmethod
    def of(cls, annotation: Any) -> "Spec":
        origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
        if origin in (types.UnionType, typing.Union):
            options = [option for option in arguments if option is not type(None)]
            return cls.of(options[0]) if len(options) == 1 else cls(object)
        if origin in (list, dict):
            return cls(origin, cls.of(arguments[-1]))
        if annotation in (list, dict):
            return cls(annotation, cls(object))
        return cls(object if annotation is Any else annotation)

    @property
    def shape(self) -> "type[Shape] | None":
        return self.base if issubclass(self.base, Shape) else None

    def view(self, value: Any) -> Any:
        """`value`, with a Shape around each map that has one declared."""
        if self.shape and isinstance(value, dict):
            return self.shape(value)
        if self.item and self.item.shape and isinstance(value, list):
            return [self.item.view(item) for item in value]
        return value


@dataclass(eq=False)
class Field:
    effect: Effect
    default: Any = UNSET
    doc: str = ""
    required: bool = False
    name: str = ""  # as users write it, where that is not a Python name
    aliases: Sequence[str] = ()  # old spellings
    formerly: str = ""  # an old spelling that is still the key in the API

    # In a list of scalars, `choices`, `valid` and `refers` apply to each item.
    choices: Sequence[Any] = ()
    min: float | None = None  # of a number, or of a length
    max: float | None = None
    valid: Callable[[Any], object] | None = None  # raises ValueError
    nullable: bool = False  # an explicit null means something; otherwise it counts as unset
    secret: bool = False
    path: bool = False  # may name a local file, which a front end makes relative to where it was written
    described: bool = False  # it takes `get_resource` of a config, and the type sees that one's details
    refers: Kind | None = None  # a name is resolved, and the type sees the id
    unique: bool = False  # two objects of this type cannot share the value
    refusal: str | None = None  # why any value is refused
    unless: str = ""  # it is required, unless this other field is given
    needs: str = ""  # another field that it cannot be given without
    excludes: str = ""  # another field that it cannot be given with
    requires: Feature | Mapping[Any, Feature] | None = None  # of the target: for any value, or for some

    wire: str | None = ""  # the key in the API, if it differs; None if there is none
    read: Callable[[Json], Any] | None = None  # gives it from the body, if it is not simply under that key
    readable: bool = True  # if not, it is compared with the recorded input
    with_create: bool = False  # goes into the create request even though it has a `@sets` method
    normal: Callable[[Any], Any] | None = None  # applied to both sides before they are compared
    reset: Any = UNSET  # what it returns to once no longer declared; by default, empty
    shared: bool = False  # a map that others write to as well: keys that we never set are left alone
    affects: Sequence[str] = ()  # attributes that a change alters, besides its namesake and `show`

    spec: Spec = Spec(object)

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.name = self.name or attribute
        if self.formerly:
            self.aliases = [self.formerly]
        if self.wire == "":
            self.wire = self.formerly or self.name

    @property
    def is_referring(self) -> bool:
        """Whether it refers to other objects, or holds fields that may."""
        return bool(self.refers or (self.spec.item or self.spec).shape)

    def __get__(self, instance: "Shape | None", owner: type) -> Any:
        return self if instance is None else self.spec.view(instance.raw.get(self.name))


def _declaring(field: Callable[Concatenate[Effect, P], Field], effect: Effect) -> Callable[P, Any]:
    return partial(field, effect)


# Each takes a default, and then the options of a Field.
updates = _declaring(Field, Effect.UPDATE)  # it changes in place
resizes = _declaring(Field, Effect.RESIZE)  # its change means downtime
rebuilds = _declaring(Field, Effect.REBUILD)  # its change erases the object's data but keeps its id
replaces = _declaring(Field, Effect.REPLACE)  # its change needs a new object
option = _declaring(Field, Effect.NONE)  # of a nested Shape, or it only steers the type, as a policy does


def refused(why: str, default: Any = UNSET) -> Any:
    """A field that files may name but that cannot be honoured. Only its default or nothing passes."""
    return Field(Effect.NONE, default, refusal=why)


class Shape:
    """A typed view of a map with declared fields. A field that is not set reads as None."""

    fields: ClassVar[dict[str, Field]] = {}
    spellings: ClassVar[dict[str, Field]] = {}
    open_ended: ClassVar[bool] = False  # keys that are not declared are kept rather than refused

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.fields = {}
        for base in reversed(cls.__mro__[1:]):
            cls.fields.update(vars(base).get("fields", {}))
        for attribute, annotation in inspect.get_annotations(cls, eval_str=True).items():
            if isinstance(field := vars(cls).get(attribute), Field):
                field.spec = Spec.of(annotation)
                cls.fields[field.name] = field
        cls.spellings = {
            name: field for field in cls.fields.values() for name in (field.name, *field.aliases)
        }

    def __init__(self, raw: Json) -> None:
        self.raw = raw

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self.raw)})"


def unordered(items: Iterable[Any]) -> list[Any]:
    """Without repeats, in a fixed order. Maps become text, so they are good only for comparing."""
    return sorted({repr(sorted(item.items())) if isinstance(item, dict) else item for item in items})


def matching(pattern: str, complaint: str) -> Callable[[str], None]:
    """A `valid` for text. In the complaint, `{}` stands for the text."""

    def valid(text: str) -> None:
        if not re.fullmatch(pattern, text):
            raise ValueError(complaint.format(text))

    return valid
