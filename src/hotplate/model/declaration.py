"""What a type declares besides its fields, and how the engine reads and sets what is declared."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, ClassVar, TypeVar

from .classes import dataclass
from .fields import Feature, Kind, Shape
from .live import LiveObject

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Attribute:
    doc: str = ""
    secret: bool = False
    key: str | None = None  # where it is in the body, unless a method gives it
    method: str | None = None
    from_inputs: bool = False  # the method is a plain function of the inputs, so a plan can call it


@cache
def _tagged_in(base: type) -> list[tuple[str, Any, str, str]]:
    """Each role of a class's own methods, with its detail, the method's name and its doc."""
    return [
        (role, detail, name, method.__doc__ or "")
        for name, method in vars(base).items()
        for role, detail in getattr(method, "roles", ())
    ]


def _tag(role: str, detail: Any) -> Callable[[F], F]:
    def decorate(method: F) -> F:
        vars(method).setdefault("roles", []).append((role, detail))
        return method

    return decorate


def sets(*fields: str) -> Callable[[F], F]:
    """`async (self, live, diff)` changes a field; for several fields it gets a map of those that differ.

    Setters run in the order they are written, and also straight after a create.
    """
    return _tag("sets", fields)


def reads(field: str) -> Callable[[F], F]:
    """`(self, live)` gives a field's present value, in the shape and detail that `self` declares it.

    It may return UNSET for "cannot tell", and the field is then compared with the recorded input.
    """
    return _tag("reads", field)


def attribute(name: str, *, secret: bool = False, from_inputs: bool = False) -> Callable[[F], F]:
    """`async (self, live)` gives an attribute, or with `from_inputs` just `(self)`. The docstring is its doc."""
    return _tag("attribute", (name, secret, from_inputs))


class Declaration(Shape):
    """The facts of a type. Its behaviour is in `Resource`, and in the abilities that it has."""

    type_name: ClassVar[str] = ""
    live_class: ClassVar[type[LiveObject]] = LiveObject
    kind: ClassVar[Kind | None] = None  # lets others refer to it by its `name`, even before it exists
    requires: ClassVar[Sequence[Feature]] = ()  # what the target must have for any such object
    holds: ClassVar[str | None] = None  # what goes with it and cannot be made again, such as "its contents"
    holds_in_state: ClassVar[bool] = False  # that is in its record, so keeping the object does not save it
    # It serves only together with the other new objects of such types that refer to it, as a pool does.
    is_part: ClassVar[bool] = False
    # Attributes of an object that it refers to. A change to one may undo it, so it is then read again.
    undone_by: ClassVar[Mapping[str, str]] = {}  # each with what the plan says of that
    busy_while_used: ClassVar[bool] = True  # it cannot be deleted while another object uses it
    claims_may_repeat: ClassVar[bool] = False  # only an existing object can tell whether a claim is exclusive
    is_picked: ClassVar[bool] = False  # the cloud may give it to whoever `needs` one but names none
    marker_is_permanent: ClassVar[bool] = False  # it keeps its marker even after it has left the stack
    is_markable: ClassVar[bool] = False  # its objects carry the marker, so that `Recoverable.scan` finds them
    helpers_take: ClassVar[Sequence[str]] = ()  # the quotas that count its helpers, which can outlive it
    local: ClassVar[bool] = False  # it exists only in the state
    external_noun: ClassVar[str] = ""  # what an `external_id` names, if that is not an object of this type
    is_read_afresh: ClassVar[bool] = False  # whoever consumes its attributes follows each change to them
    reference_attribute: ClassVar[str | None] = None  # what `get_resource` gives, if not the id
    exposes: ClassVar[Mapping[str, str | Attribute]] = {}  # attributes straight from the body: name -> doc
    # A field that the front end fills with the sorted names of the attributes that are asked of it, or "*".
    usage_field: ClassVar[str | None] = None
    # An attribute of an object that it refers to -> those of its own that change along with it.
    mirrors: ClassVar[Mapping[str, Sequence[str]]] = {}
    any_attribute: ClassVar[bool] = False  # attributes that are not declared read as null
    example: ClassVar[str] = ""  # properties, as YAML, for `hotplate types`

    attributes: ClassVar[dict[str, Attribute]] = {}
    setters: ClassVar[dict[str, tuple[str, ...]]] = {}
    readers: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls, name: str = "") -> None:
        super().__init_subclass__()
        cls.type_name = name
        cls.attributes = {"show": Attribute("Everything that is known about it.")}
        cls.setters, cls.readers = {}, {}
        for base in reversed(cls.__mro__):
            for key, entry in vars(base).get("exposes", {}).items():
                cls.attributes[key] = Attribute(entry, key=key) if isinstance(entry, str) else entry
            for tagged in _tagged_in(base):
                cls._register(*tagged)

    @classmethod
    def features(cls) -> Sequence[Feature]:
        """`requires`, and what follows from the rest of the declaration."""
        return cls.requires

    @classmethod
    def _register(cls, role: str, detail: Any, method: str, doc: str) -> None:
        if role == "sets":
            cls.setters[method] = detail
        elif role == "reads":
            cls.readers[detail] = method
        else:
            name, secret, from_inputs = detail
            cls.attributes[name] = Attribute(doc, secret, method=method, from_inputs=from_inputs)
