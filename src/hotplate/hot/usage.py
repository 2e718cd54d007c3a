"""What a template's text reads, found without evaluating it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

ANYTHING = "*"


def _calls(written: Any) -> Iterator[tuple[str, list[Any]]]:
    """Every map of one entry, with its value as a list."""
    pending = [written]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending.extend(value)
        elif isinstance(value, dict):
            pending.extend(value.values())
            if len(value) == 1:
                ((name, argument),) = value.items()
                yield name, argument if isinstance(argument, list) and argument else [argument]


def parameters_read(written: Any, conditions: dict[str, Any] | None = None) -> set[str]:
    """With ANYTHING if a function picks the name. Conditions that it names are followed."""
    found, followed, pending = set(), set(), [written]
    while pending:
        for function, arguments in _calls(pending.pop()):
            if function in ("get_param", "Ref"):
                found.add(arguments[0] if isinstance(arguments[0], str) else ANYTHING)
            elif conditions and function in ("if", "not", "and", "or"):
                for name in arguments[:1] if function == "if" else arguments:
                    if isinstance(name, str) and name in conditions and name not in followed:
                        followed.add(name)
                        pending.append(conditions[name])
    return found


def attributes_read(written: Any) -> dict[str, set[str]]:
    """By resource. Those of a nested template's or a group's member are under `resource.NAME`."""
    asked = defaultdict(set)
    for function, arguments in _calls(written):
        if function == "get_attr":
            name, attribute, inner, *_ = (
                each if isinstance(each, str) else ANYTHING for each in [*arguments, 0, 0]
            )
            asked[name].add(attribute)
            if attribute.startswith("resource."):
                _, member, inner, *_ = [*attribute.split(".", 2), inner]
                asked[f"resource.{member}"].add(inner)
    return asked
