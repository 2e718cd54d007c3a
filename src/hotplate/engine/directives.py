"""Which resources `protect` and `ignore` mean, and whether each of their patterns means any."""

from collections.abc import Collection, Iterator

from hotplate.model.directives import Directives
from hotplate.model.errors import Problem, closest
from hotplate.model.graph import SEPARATOR, Node, matches, matches_any
from hotplate.model.records import Record
from .aliases import Aliases
from .decision import Decision, Expanded
from .resolver import Resolver


def is_protected(directives: Directives, aliases: Aliases, address: str, record: Record | None) -> bool:
    if directives.protect is None:
        return bool(record and record.protected)
    return any(matches_any(name, directives.protect) for name in aliases.names(address))


def ignored_fields(directives: Directives, aliases: Aliases, node: Node) -> list[str]:
    named = (names for pattern, names in directives.ignore.items() if _means(pattern, aliases, node.address))
    spellings = node.type.spellings
    return sorted({spellings[name].name for names in named for name in names if name in spellings})


def faults(directives: Directives, resolver: Resolver) -> Iterator[Problem]:
    items, aliases = resolver.items, resolver.tracker.journal.aliases
    known = [name for address in (*items, *resolver.tracker.objects) for name in aliases.names(address)]
    # A group may be empty just now, and offline its size may be a guess.
    open_scopes = [
        address
        for address, item in items.items()
        if isinstance(item, Expanded) and (resolver.offline or not (item.expansion and item.expansion.items))
    ]
    for section, patterns in (("protect", directives.protect or ()), ("ignore", directives.ignore)):
        for pattern in patterns:
            if not (any(matches(address, pattern) for address in known) or _may_be_in(open_scopes, pattern)):
                hint = closest(pattern, known) or "correct it, or remove it"
                yield directives.problem(section, pattern, f"'{pattern}' matches no resource", hint)
    scopes = [address for address, item in items.items() if isinstance(item, Expanded)]
    unopened = [at for at, item in items.items() if isinstance(item, Expanded) and not item.expansion]
    for address in directives.clouds:
        if address in scopes or _may_be_in(open_scopes if resolver.offline else unopened, address):
            continue
        hint = closest(address, scopes) or "correct it, or remove it"
        hint = "put it into a nested template" if address in items else hint
        message = f"'{address}' is not the address of a nested template or a group"
        yield directives.problem("clouds", address, message, hint)
    for pattern, names in directives.ignore.items():
        meant = (item for item in items.values() if _means(pattern, aliases, item.address))
        fields = {name for item in meant if isinstance(item, Decision) for name in item.node.type.spellings}
        for name in names if fields and not _may_be_in(open_scopes, pattern) else ():
            if name not in fields:
                message = f"nothing that '{pattern}' matches has the property '{name}'"
                yield directives.problem("ignore", pattern, message, closest(name, fields))


def _means(pattern: str, aliases: Aliases, address: str) -> bool:
    return any(matches(name, pattern) for name in aliases.names(address))


def _may_be_in(scopes: Collection[str], pattern: str) -> bool:
    words = pattern.split(SEPARATOR)
    return any(
        len(words) > (depth := scope.count(SEPARATOR) + 1) and matches(scope, SEPARATOR.join(words[:depth]))
        for scope in scopes
    )
