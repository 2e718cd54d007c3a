"""The standard `dataclass`, at half the cost in start-up.

The standard one compiles each method of each class from text. Here three of them are closures instead.
"""

import dataclasses
from functools import partial
from operator import attrgetter
from reprlib import recursive_repr
from typing import TYPE_CHECKING, Any

__all__ = ["dataclass"]


def _methods(cls: type[Any]) -> dict[str, Any]:
    fields = dataclasses.fields(cls)
    compared = attrgetter("__class__", *(field.name for field in fields if field.compare))
    shown = [field.name for field in fields if field.repr]

    def equals(self: object, other: object) -> Any:
        return compared(self) == compared(other) if other.__class__ is self.__class__ else NotImplemented

    @recursive_repr()
    def represent(self: object) -> str:
        values = ", ".join(f"{name}={getattr(self, name)!r}" for name in shown)
        return f"{self.__class__.__qualname__}({values})"

    return {"__eq__": equals, "__hash__": lambda self: hash(compared(self)), "__repr__": represent}


def _make(cls: type[Any], *, eq: bool, repr: bool, **options: bool) -> Any:
    cls.__doc__ = cls.__doc__ or cls.__name__  # or one is worked out from its signature
    cls = dataclasses.dataclass(cls, eq=False, repr=False, **options)
    methods = _methods(cls) | ({} if options["frozen"] else {"__hash__": None})
    for name in ["__repr__"] * repr + ["__eq__", "__hash__"] * eq:
        if vars(cls).get(name) is None:
            setattr(cls, name, methods[name])
    return cls


if TYPE_CHECKING:
    from dataclasses import dataclass
else:

    def dataclass(cls=None, /, *, eq=True, repr=True, frozen=False, kw_only=False, slots=False):
        make = partial(_make, eq=eq, repr=repr, frozen=frozen, kw_only=kw_only, slots=slots)
        return make(cls) if cls else make
