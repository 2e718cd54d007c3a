"""A state is a declaration of its arguments, and of the resource type that they go to.

An argument's `wire` is that type's name for it, or None if it is not passed on as it is.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from hotplate.cloud.lookup import is_uuid
from hotplate.hot import type_index
from hotplate.model.coerce import Complaint
from hotplate.model.fields import UNSET, Shape, option
from hotplate.model.graph import Ownership
from hotplate.model.resource import AnyResource
from hotplate.model.values import Json
from ..targets import Surroundings, Target

# What a state touches: a kind of thing, and which one. None is all of them.
Thing = tuple[str, str | None]
# Logging in depends on these, so every state that uses a cloud does.
ACCESS: list[Thing] = [("domain", None), ("user", None), ("project", None), ("grant", None)]
STATES: dict[str, type["State"]] = {}


def thing(kind: str, name: str | None) -> Thing:
    """An id may stand for any name, and NAME{DOMAIN} stands for NAME."""
    return kind, None if name is None or is_uuid(name) else name.partition("{")[0].casefold()


def qualified(name: str, home: str | None) -> str:
    """How to refer to an object of a given domain or project."""
    return f"{name}{{{home}}}" if home and not is_uuid(name) and "{" not in name else name


class State(Shape):
    noun: ClassVar[str]
    resource: ClassVar[str | type[AnyResource]]
    ownership: ClassVar[Ownership]  # its name in an SLS file tells
    title: ClassVar[str] = "{noun} {name}"  # what comments call its object, from its arguments
    fixed: ClassVar[Json] = {}  # inputs that it always gives
    defaults: ClassVar[Json] = {}  # inputs that only a new object gets
    stands_alone: ClassVar[bool] = False  # it may affect, or depend on, any other state
    uses: ClassVar[Sequence[str]] = ()  # the kinds of thing that it may refer to
    settings: ClassVar[Sequence[str]] = ()  # if given, all its other inputs only tell which object it is
    is_quota: ClassVar[bool] = False
    may_replace: ClassVar[bool] = True  # if not, only an argument `replace` allows it
    replace_hint: ClassVar[str | None] = None
    name_from: ClassVar[str | None] = None  # an argument that takes the place of `name`

    name: str = option(required=True, min=1)

    def __init_subclass__(cls, call: str = "") -> None:
        super().__init_subclass__()
        if call:
            STATES[call] = cls
            cls.ownership = Ownership.ABSENT if call.endswith(("absent", "unassign")) else Ownership.PRESENT

    @classmethod
    def usage(cls, call: str) -> str:
        taken = (field for field in cls.fields.values() if not field.refusal)
        words = [field.name if field.default is UNSET else f"{field.name}={field.default}" for field in taken]
        return f"{call}({', '.join([*words, *filter(None, [cls.name_from])])})"

    def resource_type(self) -> type[AnyResource]:
        found = type_index.find_type(self.resource) if isinstance(self.resource, str) else self.resource
        assert found, self.resource
        return found

    def check(self) -> Iterable[Complaint]:
        return ()

    def target(self, around: Surroundings) -> Target:
        raise NotImplementedError

    def inputs(self, around: Surroundings) -> Json:
        passed = {wire: value for key, value in self.raw.items() if (wire := self.fields[key].wire)}
        return {**passed, **self.fixed}

    def names(self) -> Sequence[str]:
        """What later states may call its object, if not just its name."""
        return ()

    def argument_for(self, field: Any) -> Any:
        """The argument that gave one of the type's fields."""
        named = (key for key in self.raw if self.fields[key].wire == field)
        return next(named, field)

    def path_for(self, path: tuple[Any, ...]) -> tuple[Any, ...]:
        return (self.argument_for(path[0]), *path[1:]) if path else path

    def in_own_words(self, message: str) -> str:
        """A message that starts with a field's name."""
        return re.sub(r"^\w+(?=[:.\[])", lambda match: str(self.argument_for(match[0])), message)

    @property
    def subject(self) -> str:
        return self.title.format(noun=self.noun, **self.raw)

    @property
    def remarks(self) -> list[str]:
        return []

    def changes(self) -> Iterable[Thing]:
        return [thing(self.noun.lower(), self.name)]

    def looks_at(self) -> Iterable[Thing]:
        return [*ACCESS, *((kind, None) for kind in self.uses)]


class CloudState(State):
    cloud_name: str | None = option(wire=None)
    profile: str | None = option(wire=None, excludes="cloud_name")
    endpoint_type: str | None = option(wire=None, needs="profile")

    def target(self, around: Surroundings) -> Target:
        if self.profile:
            return around.profile(self.profile, self.endpoint_type)
        return around.named_cloud(self.cloud_name)


class ProfileState(State):
    profile: str | None = option(wire=None)
    endpoint_type: str | None = option(wire=None)

    def target(self, around: Surroundings) -> Target:
        return around.profile(self.profile, self.endpoint_type)
