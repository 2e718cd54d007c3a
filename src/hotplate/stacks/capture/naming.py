"""Readable names for resources and parameters."""

import re
import unicodedata
from collections import Counter
from itertools import count

from .choice import Choice
from .found import Found

LONGEST = 60


def slug(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[a-z0-9]+", plain.lower()))[:LONGEST].rstrip("_")


def with_noun(stem: str, noun: str) -> str:
    """Such as `web_pool_member`, from `web_pool` and "pool member"."""
    words = stem.split("_") if stem else []
    return "_".join([*words, *(word for word in slug(noun).split("_") if word not in words)])


def unused(name: str, taken: set[str]) -> str:
    """It is then taken."""
    free = next(each for n in count(1) if (each := f"{name}_{n}" if n > 1 else name) not in taken)
    taken.add(free)
    return free


def give_addresses(choice: Choice) -> None:
    """An object's own name, with its noun if other types share that. One with no name is called after a neighbour."""
    named = {found: name for found in choice.chosen if (name := slug(found.name))}
    types_with = Counter(name for name, _ in {(name, found.type) for found, name in named.items()})
    taken: set[str] = set()
    for found, name in sorted(named.items(), key=lambda entry: types_with[entry[1]]):
        found.address = unused(with_noun(name, found.noun) if types_with[name] > 1 else name, taken)
    users: dict[Found, Found] = {}
    for found in named:
        for other in choice.targets(found.references()):
            users.setdefault(other, found)
    for found in choice.chosen:
        if found not in named:
            ends = choice.targets(found.references(required=not found.is_link))[::-1]
            neighbours = [users.get(found), *ends, *choice.targets(found.references())]
            stem = next((named[other] for other in neighbours if other in named), "")
            found.address = unused(with_noun(stem, found.noun), taken)
