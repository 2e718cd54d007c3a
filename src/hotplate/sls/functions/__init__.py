"""The execution functions. Each takes the cloud, and then the arguments that users give."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from hotplate.cloud import Cloud
from hotplate.model.errors import InputError, closest
from . import glancev2, novav21

Function = Callable[..., Awaitable[Any]]

FUNCTIONS: dict[str, Function] = {
    f"{module.__name__.rpartition('.')[2]}.{name}": function
    for module in (glancev2, novav21)
    for name, function in vars(module).items()
    if inspect.iscoroutinefunction(function) and function.__module__ == module.__name__ and name[0] != "_"
}


def usage(name: str) -> str:
    parameters = list(inspect.signature(FUNCTIONS[name]).parameters.values())[1:]
    return f"{name}({', '.join(str(entry.replace(annotation=entry.empty)) for entry in parameters)})"


def bind(
    name: str, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[str | None, Callable[[Cloud], Awaitable[Any]]]:
    """The name of the cloud, and the call that is to be made on it."""
    if name not in FUNCTIONS:
        hint = closest(name, FUNCTIONS) or "`hotplate salt list` shows those that there are"
        raise InputError(f"there is no function '{name}'", hint=hint)
    function, keywords = FUNCTIONS[name], dict(keywords)
    cloud_name = keywords.pop("cloud_name", None)
    signature = inspect.signature(function)
    first = [*signature.parameters, ""][1]
    if name == "novav21.services_wait" and arguments and cloud_name is None:
        cloud_name, *arguments = arguments
    is_named = first in ("image", "server", "aggregate") and "name" in keywords
    if is_named and not arguments and first not in keywords:
        keywords[first] = keywords.pop("name")
    try:
        bound = signature.bind(None, *arguments, **keywords)
    except TypeError as error:
        raise InputError(f"{name}: {error}", hint=f"it is called as {usage(name)}") from None
    for key, value in bound.arguments.items():
        # Salt reads arguments as YAML, so an id such as 10 arrives as a number.
        wanted = signature.parameters[key].annotation
        if wanted in (str, str | None) and value is not None:
            bound.arguments[key] = str(value)
        elif wanted in (int, float, bool) and not isinstance(value, int | float):
            raise InputError(f"{name}: {key} must be {'true or false' if wanted is bool else 'a number'}")
    return cloud_name and str(cloud_name), lambda cloud: function(cloud, *bound.args[1:], **bound.kwargs)
