"""`moved` and `imports`: what a run does to the records before its first step."""

from collections.abc import Collection
from dataclasses import field, replace

from hotplate import engine, hot
from hotplate.engine import Decision, Tracked
from hotplate.model.classes import dataclass
from hotplate.model.directives import Directives
from hotplate.model.errors import InputError, Problem, Refused, closest
from hotplate.model.graph import Graph, matches_any
from hotplate.model.plan import Action, Change, FieldChange
from . import pending_moves
from .session import Session


@dataclass
class Bookwork:
    """All of it is in memory until the run's first commit. An entry that the last run had is done with."""

    session: Session
    changes: list[Change] = field(default_factory=list)
    imported: list[Tracked] = field(default_factory=list)
    _unmarked: list[Tracked] = field(default_factory=list)
    _moves: dict[str, str] = field(default_factory=dict)
    _is_protect_new: bool = False

    @property
    def _last(self) -> Directives:
        source = self.session.source
        return hot.directives_of(source) if source else Directives()

    async def move(self, source: "hot.Source") -> None:
        directives, tracker = hot.directives_of(source), self.session.tracker
        done = self._last.moved if directives.moved else {}
        new_entries = {old: new for old, new in directives.moved.items() if done.get(old) != new}
        if not (new_entries and self.session.records):
            self._moves = new_entries
            return
        await tracker.observe()
        follow = await pending_moves.follower(self.session)
        tracker.journal.hold()
        for old, new in new_entries.items():
            known = [*tracker.objects, *tracker.scopes]
            if old in known:
                try:
                    self.changes += engine.plan_move(tracker, old, new)
                except InputError as error:
                    raise InputError(
                        directives.problem("moved", old, p.message, p.hint) for p in error.problems
                    ) from None
                self._unmarked += engine.move(tracker, old, new)
                self._moves[old] = new
                follow(old, new)
            elif not any(end in known for end in _onwards(new, directives)):
                hint = closest(old, known) or "correct it, or remove it"
                raise InputError(directives.problem("moved", old, f"the stack has no resource '{old}'", hint))

    async def move_back(self, source: "hot.Source") -> "hot.Source":
        """Gives the records the addresses that an old source has for them."""
        if not source.moves:
            return source
        tracker, moved = self.session.tracker, engine.Aliases(source.moves).to_template
        await tracker.load()
        await tracker.journal.flush()
        tracker.see_as(engine.Aliases())
        tracker.journal.hold()
        self.changes += engine.plan_moves(tracker, moved)
        self._unmarked += engine.move_all(tracker, moved)
        pending_moves.follow_back(self.session, source.moves)
        return replace(source, moves=())

    def has_other_moves(self, source: "hot.Source") -> bool:
        return hot.directives_of(source).moved != self._last.moved

    def note_protect(self, source: "hot.Source") -> None:
        if any(record.unclaimed for record in self.session.records):
            stored = self.session.source
            added = tuple(
                name for name in source.environments if not stored or name not in stored.environments
            )
            self._is_protect_new = (
                hot.directives_of(replace(source, environments=added)).protect is not None
                or hot.directives_of(source).protect != self._last.protect
            )

    def protect_unclaimed(self, planner: engine.Planner) -> None:
        """What came from another stack keeps the protection that it had there, until a `protect` is given anew."""
        directives = planner.graph.directives
        for record in (tracked.record for tracked in planner.unclaimed if self._is_protect_new):
            wanted = engine.is_protected(directives, planner.tracker.journal.aliases, record.address, record)
            if wanted != record.protected:
                fields = (FieldChange("protect", record.protected, wanted),)
                self.changes.append(Change(record.address, record.type, Action.UPDATE, fields))
                record.protected = wanted
                self.session.unsaved.append(record)

    async def take(self, graph: Graph) -> None:
        if not graph.directives.imports:
            return
        from . import imports

        session, tracker = self.session, self.session.tracker
        await tracker.observe()
        if (
            session.stack.last_good_source is not None
        ):  # the last run may have ended before it had marked them
            for tracked in filter(None, map(tracker.current, graph.directives.imports)):
                if tracked.lacks_marker:
                    self.changes.append(
                        imports.change_for(session, tracked, "its marker is yet to be written")
                    )
                    self._unmarked.append(tracked)
        if wanted := await imports.pending(session, graph, self._last.imports):
            self.imported = await imports.Import(session, graph, wanted).run()
            self.changes += [imports.change_for(session, tracked) for tracked in self.imported]
            self._unmarked += self.imported

    def check(self, work_plan: engine.WorkPlan, to_replace: Collection[str]) -> None:
        """Neither is meant to cost an object."""
        planner, directives = work_plan.planner, work_plan.planner.graph.directives
        for old, new in self._moves.items():
            if not any(pending_moves.declares(planner, end) for end in _onwards(new, directives)):
                hint = closest(new, planner.items) or "declare it there, or remove this entry"
                raise InputError(
                    directives.problem("moved", old, f"the template has no resource '{new}'", hint)
                )
        problems = []
        for tracked in self.imported:
            item = planner.items[tracked.record.address]
            is_grave = isinstance(item, Decision) and item.action in (Action.REBUILD, Action.REPLACE)
            if isinstance(item, Decision) and is_grave and not matches_any(item.address, to_replace):
                names = [
                    name for name, diff in item.diffs.items() if diff.effect.name == str(item.action).upper()
                ]
                why = f"it differs in {', '.join(names)}" if names else item.reason
                message = f"importing it would {item.action} it, since {why}"
                hint = "declare it as it is, or `ignore` that property, and change it once it is in the stack"
                problems.append(Problem(message, item.node.locate(()), item.address, hint))
        if problems:
            raise Refused(problems)

    async def mark(self, work_plan: engine.WorkPlan) -> None:
        """Once the records are stored."""
        await engine.mark(self.session.tracker, dict.fromkeys(self._unmarked))
        if self._unmarked and work_plan.changes:  # an update would write back the old marker
            await self.session.tracker.observe()


def _onwards(address: str, directives: Directives) -> list[str]:
    """With each address that later entries give it."""
    trail = [address]
    for old, new in directives.moved.items():
        if engine.is_within(trail[-1], old):
            trail.append(new + trail[-1][len(old) :])
    return trail
