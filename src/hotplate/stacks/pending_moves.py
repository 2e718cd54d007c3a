"""A `move` holds until a template with the new name is applied, whichever others come first."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from hotplate import engine, hot
from hotplate.engine import Planner, survey
from .session import Session


def declares(planner: Planner, address: str) -> bool:
    return address in planner.items or any(engine.is_within(address, scope) for scope in planner.deferred)


def net_moves(source: "hot.Source") -> list[tuple[str, str]]:
    """Without the names that were only passed through."""
    aliases = engine.Aliases(source.moves)
    olds = dict.fromkeys(
        engine.Aliases(source.moves[:at]).to_template(old) for at, (old, _) in enumerate(source.moves)
    )
    return [(old, aliases.to_stored(old)) for old in olds if aliases.to_stored(old) != old]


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
