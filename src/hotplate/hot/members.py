"""The members of a group: making them, ordering their changes, and reading their attributes."""

import itertools
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError
from hotplate.model.expressions import Attr, Ref
from hotplate.model.graph import SEPARATOR, Item, Rolling, child_address
from hotplate.model.values import UNKNOWN, Json, Path, map_leaves, reveal
from . import limits
from .body import Body
from .budget import within_limit
from .compiler import unless_placeholder
from .nested import of_member
from .scopes import Opaque, Opening
from .template import Template

# Heat writes the members into a template of this version, whose functions then work there.
MEMBER_VERSION = "2015-04-30"
# A batch waits for all of the one before, which takes edges by the square of its size.
LARGEST_STRICT_BATCH = 20


@dataclass(frozen=True)
class Pace:
    """How some of the members take their turns."""

    names: Sequence[str]
    batch: int
    pause: float


class Members:
    def __init__(
        self, opening: Opening, names: Sequence[str], certain: bool = True, unused: Collection[str] = ()
    ) -> None:
        """If not `certain`, the size is not known, and the one member stands for them all.

        Temporary members are in none of the group's attributes. Those that an earlier run left are used again.
        Others get the next numbers, but for the `unused` and those of real members that are leaving.
        """
        state, group, taken = opening.state, opening.use.address, {*names, *unused}
        left = sorted((n for at in state.members if (n := at.rpartition(SEPARATOR)[2]).isdecimal()), key=int)
        fresh = (name for name in map(str, itertools.count()) if name not in left)
        free = (
            name
            for name in itertools.chain(left, fresh)
            if name not in taken and child_address(group, name) not in state.real
        )
        self._spares = list(itertools.islice(free, state.spares))
        self.rolling: Rolling | None = None
        self.opening, self.names, self.certain = opening, names, certain
        self.addresses = {name: child_address(opening.use.address, name) for name in names}
        self.items: list[Item] = []

    def recorded(self) -> list[str]:
        return [name for name, address in self.addresses.items() if address in self.opening.state.members]

    def roll(self, names: Sequence[str], policy: Json | None) -> None:
        """These members change in this order, in the batches of a `rolling_update`."""
        if policy and names:
            self.rolling = Rolling(
                [self.addresses[name] for name in names],
                policy["max_batch_size"],
                policy["pause_time"],
                policy.get("min_in_service", 0),
                [child_address(self.opening.use.address, name) for name in self._spares],
            )

    def make(
        self,
        define: Callable[[str], Json],
        where: Path,
        paces: Sequence[Pace] = (),
        nulls: Iterable[str] = (),
    ) -> None:
        opening = self.opening
        frame = opening.frame()
        frame = frame.but(doubtful=frame.doubtful or not self.certain, nulls=frozenset(nulls))
        waits, pausing = {}, {}
        for pace in paces:
            paused = frame.but(pause=pace.pause or frame.pause)
            for at in range(pace.batch, len(pace.names)):
                start = at - at % pace.batch - pace.batch
                strict = pace.batch <= LARGEST_STRICT_BATCH
                waits[pace.names[at]] = (
                    pace.names[start : start + pace.batch] if strict else [pace.names[at - pace.batch]]
                )
                pausing[pace.names[at]] = paused

        resources = {}
        names = [*self.names, *self._spares]
        for name in names:
            definition = define(name) if self.certain else map_leaves(define(name), unless_placeholder)
            resources[name] = {**definition, "type": reveal(definition["type"]), "depends_on": []}
        template = Template("", MEMBER_VERSION, resources=resources)
        findings, before = opening.findings, len(opening.findings.problems)
        body = Body(
            frame,
            template,
            {},
            findings,
            locate=lambda path: opening.use.locate((*where, *path)),
            trace=lambda path: opening.use.trace((*where, *path)),
            adjust=lambda name: pausing.get(name, frame),
        )
        self.items = body.items()
        # One definition's fault is said once, not for every member.
        distinct = {
            (problem.message, problem.place): problem for problem in reversed(findings.problems[before:])
        }
        findings.problems[before:] = reversed(distinct.values())
        if len(self.items) < len(names):
            raise Opaque
        for name, item in zip(names, self.items, strict=True):
            item.temporary = name in self._spares
            item.follows = [self.addresses[other] for other in waits.get(name, ())]

    def each(self, attr: Attr, words: tuple[Any, ...] = ()) -> dict[str, Ref | Attr]:
        return {name: of_member(address, words, attr) for name, address in self.addresses.items()}

    def one(self, attr: Attr, by_position: bool = False) -> Any:
        """The attribute `resource.N`, or `resource.N.ATTRIBUTE`."""
        name, *words = str(attr.name).split(".", 2)[1:]
        if not self.certain:
            name = self.names[0]
        elif by_position and name.isdecimal() and len(name) < 9 and int(name) < len(self.names):
            name = self.names[int(name)]
        if name in self.addresses:
            return of_member(self.addresses[name], (*words, *attr.path), attr)
        if self.opening.offline and self.opening.use.outer.doubtful:
            return UNKNOWN
        hint = f"its size is {len(self.names)}"
        raise InputError(
            f"get_attr: '{self.opening.use.name}' has no member {name}", place=attr.place, hint=hint
        )


def check_size(opening: Opening, size: int, definition: Any, *path: str) -> None:
    """Before anything of that size is made."""
    frame = opening.use.outer.but(address=opening.use.address)
    if not within_limit(frame, [definition], size, opening.use.locate(path), opening.findings):
        raise Opaque
    try:
        limits.check_size(definition, size * frame.copies, limits.GROUP_SCALE)
    except ValueError as error:
        opening.complain(f"the group is too large: {error}", *path)
        raise Opaque from None
