"""The section `hotplate` of environment files."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from hotplate.files import place_of, plain
from hotplate.model.coerce import Coercion
from hotplate.model.directives import Directives
from hotplate.model.errors import Problem, closest
from hotplate.model.fields import Shape, matching, option
from hotplate.model.values import Json

SECTION = "hotplate"
# Each key, with its form and what it does.
KEYS = {
    "imports": ("{ADDRESS: ID}", "Existing objects to take into the stack."),
    "moved": ("{OLD: NEW}", "Resources that have another address, and keep their objects."),
    "protect": ("[PATTERN, ...]", "Resources that nothing may delete, replace or rebuild."),
    "ignore": ("{PATTERN: [PROPERTY, ...]}", "Properties that others manage after the create."),
    "clouds": ("{ADDRESS: NAME}", "Nested templates and groups that are on another entry of clouds.yaml."),
    "health_timeout": ("SECONDS", "How long a rollout waits for a monitor to report a pool member up."),
    "ssh": ("{PATTERN: {SETTING: VALUE}}", "Servers that get their software deployments over SSH."),
    "deployment_timeout": ("SECONDS", "How long a software deployment waits for its guest."),
}


class SshLogin(Shape):
    user: str = option(
        valid=matching(r"(?a)\w[\w.@-]*", "'{}' cannot be the name of a user"),
        doc="By default the server's admin_user, or what your SSH config says.",
    )
    host: str = option(
        valid=matching(r"(?a)\w[\w.-]*|[0-9a-fA-F:]+", "'{}' is not a host name or an address"),
        doc="By default the server's floating IP, or else its first address.",
    )
    network: str = option(excludes="host", doc="The name of the network whose address to use.")
    port: int = option(min=1, max=65535)
    sudo: bool = option(doc="Whether a user who is not root runs them through sudo. By default, yes.")


def _is_word(value: Any) -> bool:
    return isinstance(value, str | int) and not isinstance(value, bool) and value != ""


def _is_words(value: Any) -> bool:
    return isinstance(value, list) and all(map(_is_word, value))


def _map_of(is_value: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, dict) and all(map(is_value, value.values()))


_CHECKS: dict[str, Callable[[Any], bool]] = {
    "imports": _map_of(_is_word),
    "moved": _map_of(_is_word),
    "clouds": _map_of(_is_word),
    "protect": _is_words,
    "ignore": _map_of(_is_words),
    "health_timeout": lambda value: type(value) in (int, float) and 0 < value < math.inf,
    "ssh": _map_of(lambda value: isinstance(value, dict | None)),
    "deployment_timeout": lambda value: _is_word(value) and isinstance(value, int) and value > 0,
}


def merged(earlier: Directives, written: Any, problems: list[Problem], warnings: list[Problem]) -> Directives:
    """A later file adds to the maps, entry by entry. Its `protect` takes the place of an earlier one."""
    given: dict[str, Any] = {}
    places = dict(earlier.places)
    for key, value in written.items():
        place = place_of(written, [key])
        if key not in KEYS:
            hint = closest(key, KEYS) or f"it has {', '.join(KEYS)}"
            problems.append(Problem(f"the section '{SECTION}' has no key '{key}'", place, hint=hint))
        elif not _CHECKS[key](value):
            problems.append(Problem(f"{key} must be of the form {KEYS[key][0]}", place))
        elif key.endswith("_timeout"):
            given[key] = value
        elif key == "ssh":
            given[key] = {**earlier.ssh, **{str(name): _login(value, name, problems) for name in value}}
        elif key == "protect":
            given[key] = _texts(value)
            places |= {(key, str(pattern)): place_of(value, [at]) for at, pattern in enumerate(value)}
            if value and (dropped := [old for old in earlier.protect or () if old not in given[key]]):
                message = f"this protect takes the place of an earlier one, which had {', '.join(dropped)}"
                warnings.append(Problem(message, place))
        else:
            entries = {
                str(name): _texts(item) if key == "ignore" else str(item) for name, item in value.items()
            }
            given[key] = {**getattr(earlier, key), **entries}
            places |= {(key, str(name)): place_of(value, [name]) for name in value}
    return replace(earlier, places=places, **given)


def _login(written: Any, pattern: Any, problems: list[Problem]) -> Json:
    coercion = Coercion()
    login = coercion.shape(SshLogin, plain(written[pattern] or {}))
    for complaint in coercion.complaints:
        place = place_of(written, [pattern, *complaint.path])
        problems.append(Problem(f"ssh: {complaint}", place, hint=complaint.hint))
    return login


def _texts(words: Iterable[Any]) -> list[str]:
    return [str(word) for word in words]
