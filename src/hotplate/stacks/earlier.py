"""The inputs that a stack had before, with the ids that their names had, for `--revert` and for snapshots.

Each set of inputs has a number, and a run that applied it in full has that under `inputs`.
"""

import hashlib
from collections.abc import Iterable

from hotplate import engine, hot
from hotplate.model.errors import InputError, Refused
from hotplate.model.records import Record, StackRecord
from hotplate.model.values import Json
from .session import Session

KEPT = 10
LAST = -1  # in place of a run's number
_APPLYING = ("apply", "scale", "rollback", "import", "adopt")


def good_source(stack: StackRecord) -> Json | None:
    return (stack.source if stack.last_good_source is None else stack.last_good_source) or None


def packed(session: Session, source: Json) -> Json:
    """With the present pins. Sets of inputs share most of their files, so `texts` has each once."""
    aliases, stored = engine.Aliases(source.get("moves", ())), session.tracker.journal.aliases.to_stored
    pins = {aliases.to_template(stored(r.address)): r.pins for r in session.records if r.current and r.pins}
    files = {
        name: hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
        for name, text in source["files"].items()
    }
    session.stack.texts |= {files[name]: text for name, text in source["files"].items()}
    entry = {"source": {**source, "files": files}, "pins": pins}
    note_given_away(session, [entry], [record for record in session.records if record.is_moved_away])
    return entry


def note_given_away(session: Session, entries: Iterable[Json], records: list[Record]) -> None:
    """Each entry gets the tokens of objects that went to another stack, by the address that its template has."""
    stored = session.tracker.journal.aliases.to_stored
    for entry in entries if records else ():
        there = engine.Aliases(entry["source"].get("moves", ())).to_template
        entry.setdefault("given_away", {}).update({there(stored(r.address)): r.token for r in records})


def prune(stack: StackRecord) -> None:
    used = {key for entry in (*stack.earlier, *stack.snapshots) for key in entry["source"]["files"].values()}
    stack.texts = {key: text for key, text in stack.texts.items() if key in used}


def _present(stack: StackRecord) -> int:
    return stack.earlier[-1]["number"] + 1 if stack.earlier else 1


def _was_applied(stack: StackRecord) -> bool:
    """Whether a run has applied the present number. If the stack is whole, one has, though it may not say so."""
    if any(run.get("inputs") == _present(stack) for run in stack.history):
        return True
    if stack.last_good_source is not None or not stack.history:
        return False
    applying = [run for run in stack.history if run["operation"] in _APPLYING and run["status"] == "done"]
    (applying or stack.history)[-1]["inputs"] = _present(stack)
    return True


def note_success(stack: StackRecord) -> None:
    stack.history[-1]["inputs"] = _present(stack)


def remember(session: Session, source: "hot.Source", work_plan: engine.WorkPlan) -> None:
    """Before a run that gives the stack other inputs, or a name another id."""
    stack = session.stack
    repins = any(
        before.record.pins.get(pin, pinned) != pinned
        for decision in work_plan.planner.changing
        if decision.wanted and (before := decision.keep or decision.old or decision.gone)
        for pin, pinned in decision.wanted.pins.items()
    )
    good = good_source(stack)
    if good and (repins or hot.Source.from_json(good) != source) and _was_applied(stack):
        stack.earlier = [*stack.earlier[1 - KEPT :], {"number": _present(stack), **packed(session, good)}]
        prune(stack)


def of_run(session: Session, number: int) -> tuple["hot.Source", Json]:
    """Its source and its entry. LAST means the inputs before the present ones, or after a failure the last good."""
    stack = session.stack
    entries = {entry["number"]: entry for entry in stack.earlier}
    good = good_source(stack) if _was_applied(stack) else None
    hint = f"`hotplate history {stack.name}` lists the runs"
    if number == LAST:
        wanted = _present(stack) - (not good or stack.last_good_source is None)
        if not wanted:
            raise Refused("there is nothing to revert to: no other inputs were ever applied in full")
    else:
        run = next((run for run in stack.history if run["number"] == number), None)
        if run is None:
            raise InputError(f"the stack has no run {number}", hint=hint)
        if not (wanted := run.get("inputs", 0)):
            raise InputError(f"run {number} did not apply a template in full, or kept no inputs", hint=hint)
    if good and wanted == _present(stack):
        return hot.Source.from_json(good), {}
    if wanted not in entries:
        raise Refused(f"the inputs of run {number} are gone: only the last {KEPT} sets are kept")
    return hot.Source.from_shared(entries[wanted]["source"], stack.texts), entries[wanted]
