"""A `move` holds until a template with the new name is applied, whichever others come first."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from hotplate import engine, hot
from hotplate.engine import Planner, survey
from hotplate.model.errors import InputError
from hotplate.model.graph import matches
from .session import Session


def declares(planner: Planner, address: str) -> bool:
    return address in planner.items or any(engine.is_within(address, scope) for scope in planner.deferred)


def net_moves(source: "hot.Source") -> list[tuple[str, str]]:
    return engine.Aliases(source.moves).net_moves()


async def carried_over(session: Session, source: "hot.Source") -> "hot.Source":
    """For a template that is newly given."""
    if not (session.source and (moves := net_moves(session.source))):
        return source
    await session.tracker.observe()
    planner = await survey(session.tracker, session.graph(source))
    waiting = (move for move in moves if declares(planner, move[0]) and not declares(planner, move[1]))
    return replace(source, moves=tuple(waiting))


def in_its_terms(source: "hot.Source", options: engine.PlanOptions) -> engine.PlanOptions:
    """An option may use the new name, as `show` does."""
    aliases, moves = engine.Aliases(source.moves), net_moves(source)

    def known(addresses: Collection[str]) -> list[str]:
        return [
            aliases.to_template(address)
            if any(engine.is_within(address, new) for _, new in moves)
            else address
            for address in addresses
        ]

    lists = {
        name: known(getattr(options, name)) for name in ("replace", "targets", "delete_first", "excludes")
    }
    return replace(options, **lists)  # type: ignore[arg-type]


def refuse_ambiguous(session: Session, source: "hot.Source") -> None:
    """A new pattern may use either name, but not one that the template and `show` give to different objects."""
    if not (source.moves and session.source):
        return
    before, now, aliases = (
        hot.directives_of(session.source),
        hot.directives_of(source),
        engine.Aliases(source.moves),
    )
    shown = {r.address: aliases.to_stored(r.address) for r in session.records}
    contested = [name for name in shown.values() if shown.get(name, name) != name]
    patterns = [
        ("protect", pattern) for pattern in now.protect or () if pattern not in (before.protect or ())
    ]
    patterns += [("ignore", key) for key in now.ignore if now.ignore[key] != before.ignore.get(key)]
    for section, pattern in patterns:
        for name in contested:
            others = aliases.to_template(name), shown[name]
            if matches(name, pattern) and not all(matches(other, pattern) for other in others):
                message = (
                    f"since a move, '{name}' is one object in the stack's template and another in `show`"
                )
                raise InputError(
                    now.problem(section, pattern, message, "give it with a template that has the new names")
                )


def follow_back(session: Session, moves: Sequence[tuple[str, str]]) -> None:
    """The records have gone back through these moves, and every stored template is to mean the same objects."""
    stack = session.stack
    kept = (entry["source"] for entry in (*stack.earlier, *stack.snapshots))
    # After a failure, the first two may be one document.
    sources = {id(each): each for each in (stack.source, stack.last_good_source, *kept) if each}
    for source in sources.values():
        trail = tuple(map(tuple, source.get("moves", ())))
        for old, new in reversed(moves):
            trail = _after(trail, new, old)
        source.update(format=2, moves=list(map(list, trail)))


async def follower(session: Session) -> Callable[[str, str], None]:
    """Gives what to call for each move, so that the stored templates go on meaning the same objects by their old names."""
    stack, tracker = session.stack, session.tracker
    planners = {
        key: await survey(tracker, session.graph(hot.Source.from_json(stored)))
        for key in ("source", "last_good_source")
        if (stored := getattr(stack, key))
    }
    tracker.see_as(engine.Aliases())

    def follow(old: str, new: str) -> None:
        for key, planner in planners.items():
            source = hot.Source.from_json(getattr(stack, key))
            if declares(planner, engine.Aliases(source.moves).to_template(old)):
                setattr(stack, key, replace(source, moves=_after(source.moves, old, new)).to_json())
        for entry in (*stack.earlier, *stack.snapshots):
            entry["source"]["moves"] = _after([*map(tuple, entry["source"].get("moves", ()))], old, new)

    return follow


def _after(moves: Sequence[tuple[str, str]], old: str, new: str) -> tuple[tuple[str, str], ...]:
    return tuple(moves[:-1]) if moves and moves[-1] == (new, old) else (*moves, (old, new))
