"""What a dialect is made of: rules that rewrite a request and its reply, whoever answers it."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from hotplate.model.classes import dataclass
from ..store import Doc
from ..web import Refusal, Reply


@dataclass
class Request:
    service: str  # its type in the catalog
    method: str
    path: str  # what follows the API's version and the project, without a slash at either end
    query: dict[str, list[str]]
    headers: dict[str, str]  # names in lower case
    body: Any  # None unless it is JSON
    is_admin: bool

    def at(self, service: str, path: str, methods: str = "") -> bool:
        """`path` is a pattern for the whole of it. With no `methods`, any will do."""
        return (
            self.service == service
            and (not methods or self.method in methods.split())
            and re.fullmatch(path, self.path) is not None
        )


# Gives the cloud's reply. A body that is JSON comes parsed, and is the rule's to alter.
Forward = Callable[[Request], Reply]
# May alter the request, and raise Refusal in place of forwarding it.
Rule = Callable[[Request, Forward], Reply]


@dataclass(frozen=True)
class Dialect:
    summary: str
    rules: Sequence[Rule]
    is_policy: bool = False  # it does not bind an administrator


def objects(body: Any, *keys: str) -> Iterator[Doc]:
    """The maps under these keys, each of which has one or a list."""
    for key in keys if isinstance(body, dict) else ():
        found = body.get(key)
        yield from (
            item for item in (found if isinstance(found, list) else [found]) if isinstance(item, dict)
        )


def drop(doc: Doc, keys: Collection[str]) -> None:
    for key in keys:
        doc.pop(key, None)


def not_found() -> Refusal:
    return Refusal(404, "The resource could not be found.")


def forbidding(rules: Mapping[str, Callable[[Request], bool]]) -> Rule:
    """Each key is the name of a policy's rule."""

    def rule(request: Request, forward: Forward) -> Reply:
        for name, applies in rules.items():
            if applies(request):
                raise Refusal(403, f"Policy doesn't allow {name} to be performed.", "PolicyNotAuthorized")
        return forward(request)

    return rule
