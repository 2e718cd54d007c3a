"""Values that depend on other resources, and the one evaluator that resolves them.

An expression is plain data with `Ref`, `Attr` and `Call` objects anywhere inside it.
"""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

from .classes import dataclass
from .errors import NOWHERE, InputError, Place
from .values import UNKNOWN, Path, Secret, Unknown, conceal, leaves, reveal


@dataclass(frozen=True)
class Ref:
    """What stands for the resource at `address`: usually its id."""

    address: str
    place: Place = NOWHERE


@dataclass(frozen=True)
class Attr:
    """An attribute, and a path into it. Without a name: a map of all attributes but `show`."""

    address: str
    name: str | None
    path: Path = ()
    place: Place = NOWHERE


@dataclass(frozen=True)
class Call:
    """A pure function of one argument, which sees plain values and raises ValueError on bad ones.

    A function that only rearranges its argument says how many levels of it it `inspects`.
    Whatever lies deeper passes through untouched, so it stays unknown or secret leaf by leaf.
    With a `depends` tuple, the call also waits for those addresses. It may return an expression.
    """

    name: str
    function: Callable[[Any], Any]
    argument: Any
    place: Place = NOWHERE
    inspects: int | None = None
    depends: tuple[str, ...] = ()


class Resolver(Protocol):
    def reference(self, ref: Ref) -> Any: ...

    def attribute(self, attr: Attr) -> Any: ...


def evaluate(expression: Any, resolver: Resolver) -> Any:
    """Plain data with Unknown and Secret leaves. Raises InputError."""
    if isinstance(expression, dict):
        return {key: evaluate(item, resolver) for key, item in expression.items()}
    if isinstance(expression, list | tuple):
        return [evaluate(item, resolver) for item in expression]
    if isinstance(expression, Ref):
        return resolver.reference(expression)
    if isinstance(expression, Attr):
        return resolver.attribute(expression)
    if isinstance(expression, Call):
        result = call(expression, evaluate(expression.argument, resolver))
        if not expression.depends:
            return result
        if isinstance(result, Secret):
            return conceal(evaluate(result.value, resolver))
        return evaluate(result, resolver)
    return expression


def call(function: Call, argument: Any) -> Any:
    """Apply a function to an evaluated argument, carrying Unknown and secrecy over to the result."""
    seen: set[type] = set()
    plain = _uncover(argument, function.inspects, seen)
    if Unknown in seen:
        return UNKNOWN
    try:
        result = function.function(plain)
    except ValueError as error:
        # The function's own words may quote any part of its argument.
        cause = "its argument, which holds a secret, is not valid" if Secret in seen else str(error)
        raise InputError(f"{function.name}: {cause}", place=function.place) from None
    return conceal(result) if Secret in seen else result


def _uncover(value: Any, levels: int | None, seen: set[type]) -> Any:
    if levels == 0:
        return value
    if isinstance(value, Secret):
        seen.add(Secret)
        return _uncover(reveal(value), levels, seen)
    deeper = None if levels is None else levels - 1
    if isinstance(value, dict):
        return {key: _uncover(item, deeper, seen) for key, item in value.items()}
    if isinstance(value, list):
        return [_uncover(item, deeper, seen) for item in value]
    if isinstance(value, Unknown):
        seen.add(Unknown)
    return value


def dependencies(expression: Any) -> Iterator[str]:
    """The addresses that an expression reads."""
    for leaf in leaves(expression):
        if isinstance(leaf, Ref | Attr):
            yield leaf.address
        elif isinstance(leaf, Call):
            yield from leaf.depends
            yield from dependencies(leaf.argument)


def is_constant(expression: Any) -> bool:
    return not any(isinstance(leaf, Ref | Attr | Call) for leaf in leaves(expression))
