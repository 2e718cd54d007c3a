"""A plan, as lines for people."""

import difflib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from hotplate.model.plan import Action, Change, FieldChange, Order, Plan
from hotplate.model.values import Secret, Unknown, map_leaves
from .terminal import Line

LOOKS = {
    Action.CREATE: ("+", "green", "created"),
    Action.UPDATE: ("~", "yellow", "updated"),
    Action.RESIZE: ("~", "magenta", "resized"),
    Action.REBUILD: ("!", "red", "rebuilt"),
    Action.REPLACE: ("!", "red", "replaced"),
    Action.DELETE: ("-", "red", "deleted"),
    Action.RETAIN: ("=", "cyan", "retained"),
    Action.MOVE: (">", "cyan", "moved"),
    Action.IMPORT: ("<", "cyan", "imported"),
    Action.SNAPSHOT: ("+", "green", "copied"),
    Action.SUSPEND: ("~", "yellow", "suspended"),
    Action.RESUME: ("~", "yellow", "resumed"),
}
ORDERS = {
    Order.CREATE_FIRST: "the new one is created first, then the old one is deleted",
    Order.RELEASE_FIRST: "the old one first frees what the new one needs, and is deleted last",
    Order.DELETE_FIRST: "the old one is deleted first, then the new one is created",
}
ID_LENGTH = 32  # a shorter id, as a flavor may have, could be any text
INDENT = " " * 4
NEW_TEXT_LINES = 12  # of a text that is merely new; a changed one shows every changed line


def plan_lines(plan: Plan, width: int) -> Iterator[Line]:
    for change in readable_changes(plan):
        yield from change_lines(change, width)
    for address in plan.deferred:
        yield [("? later ", "cyan"), (address, "bold")]
        yield [INDENT, ("its members are planned once its inputs are known", "dim")]
    groups = list(dict.fromkeys(batch.group for batch in plan.batches))
    shown = None
    for batch in sorted(plan.batches, key=lambda batch: groups.index(batch.group)):
        if shown != (shown := batch.group):
            yield [
                ("> roll ", "cyan"),
                (batch.group, "bold"),
                "  ",
                ("each batch must be healthy before the next", "dim"),
            ]
        why = (
            "temporary, to keep min_in_service; deleted after the last batch"
            if batch.temporary
            else batch.reason
        )
        yield [INDENT, f"{batch}: {', '.join(batch.members)}", (f"  ({why})" if why else "", "dim")]
    for pause in plan.pauses:
        yield [("? pause ", "cyan"), (pause.address, "bold"), "  ", (f"at its {pause.hook} hook", "dim")]


def readable_changes(plan: Plan) -> Iterator[Change]:
    """With words in place of the ids of the stack's own objects."""

    def in_words(leaf: Any) -> Any:
        address = plan._addresses.get(leaf) if isinstance(leaf, str) and len(leaf) >= ID_LENGTH else None
        return f"(id of {address})" if address else leaf

    for change in plan.changes:
        fields = (
            replace(field, before=map_leaves(field.before, in_words), after=map_leaves(field.after, in_words))
            for field in change.fields
        )
        yield replace(change, fields=tuple(fields))


def change_lines(change: Change, width: int) -> Iterator[Line]:
    symbol, style, _ = LOOKS[change.action]
    yield [(f"{symbol} {change.action} ", style), (change.address, "bold"), "  ", (change.type, "dim")]
    for write_marker, remark_style in _remarks(change):
        yield [INDENT, (write_marker, remark_style)]
    if change.action is not Action.DELETE:
        for field in change.fields:
            yield from _field_lines(field, change.action in (Action.CREATE, Action.IMPORT), width)
    elif name := next((field.before for field in change.fields if field.name == "name"), None):
        yield [INDENT, f"name: {show(name)}"]


def _remarks(change: Change) -> Iterator[tuple[str, str]]:
    if change.erases_data:
        yield f"ERASES ITS DATA: {change.loses}", "alarm"
    if change.action is Action.RESIZE:
        yield "it is down while it is resized", "magenta"
    if change.action is Action.RETAIN:
        yield "it leaves the stack and stays in the cloud", "dim"
    if change.reason:
        yield change.reason, "dim"
    if change.chain:
        yield f"because of {' -> '.join(change.chain)}", "dim"
    if change.conditional and change.action is not Action.UPDATE:
        yield "only if a value that is not known yet turns out to differ", "dim"
    if change.order and change.action is Action.REPLACE:
        yield ORDERS[change.order], "dim"


def _field_lines(field: FieldChange, is_new: bool, width: int) -> Iterator[Line]:
    cause = [(f"  (causes the {field.causes})", LOOKS[field.causes][1])] if field.causes else []
    label = f"{INDENT}{field.name}: "
    before, after = show(field.before), show(field.after)
    one_line: Line = [(after, "")] if is_new else [(before, "dim"), " -> ", (after, "bold")]
    length = (
        len(label) + len(after) + (0 if is_new else len(before) + 4) + sum(len(text) for text, _ in cause)
    )
    if length <= width and not _is_text(field.before) and not _is_text(field.after):
        yield [label, *one_line, *cause]
        return
    yield [label.rstrip(), *cause]
    room = width - 2 * len(INDENT)
    new = block(field.after, room)
    if is_new:
        hidden = len(new) - NEW_TEXT_LINES if isinstance(field.after, str) else 0
        yield from ([INDENT, "  ", line] for line in (new[:NEW_TEXT_LINES] if hidden > 1 else new))
        if hidden > 1:
            yield [INDENT, "  ", (f"... and {hidden} more lines", "dim")]
    else:
        yield from _diff_lines(block(field.before, room), new)


def _diff_lines(before: list[str], after: list[str]) -> Iterator[Line]:
    groups = list(difflib.SequenceMatcher(None, before, after).get_grouped_opcodes(2))
    if not groups:  # they differ only where they are masked, or in their last line end
        groups = [[("replace", 0, len(before), 0, len(after))]]
    for group in groups:
        if group[0][1]:
            yield [INDENT, ("    ...", "dim")]
        for tag, start, end, new_start, new_end in group:
            if tag == "equal":
                yield from ((INDENT, (f"    {line}", "dim")) for line in before[start:end])
            else:
                yield from ((INDENT, (f"  - {line}", "red")) for line in before[start:end])
                yield from ((INDENT, (f"  + {line}", "green")) for line in after[new_start:new_end])


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and "\n" in value.strip("\n")


def show(value: Any) -> str:
    """On one line, much as YAML would have it."""
    if isinstance(value, Secret | Unknown):
        return repr(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {show(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(show, value)) + "]"
    if value is None:
        return "(none)"
    is_plain = (
        isinstance(value, str)
        and value.isprintable()
        and value == value.strip()
        and value
        and "," not in value
    )
    return value if is_plain else json.dumps(value, ensure_ascii=False)


def block(value: Any, width: int) -> list[str]:
    """On as many lines as it takes."""
    if value is None:
        return []
    if isinstance(value, str):
        return value.removesuffix("\n").split("\n")
    if isinstance(value, dict) and value:
        lines = []
        for key in sorted(value, key=str):
            short = f"{key}: {show(value[key])}"
            fits = (len(short) <= width or not isinstance(value[key], list | dict)) and not _is_text(
                value[key]
            )
            lines += [short] if fits else [f"{key}:", *(f"  {line}" for line in block(value[key], width - 2))]
        return lines
    if isinstance(value, list) and value:
        items = ([show(item)] if len(show(item)) <= width - 2 else block(item, width - 2) for item in value)
        return [f"{' ' if number else '*'} {line}" for item in items for number, line in enumerate(item)]
    return [show(value)]


def tally(changes: Sequence[Change], *, done: bool = False) -> str:
    counts = Counter(change.action for change in changes)
    return ", ".join(
        f"{counts[action]} {LOOKS[action][2]}" if done else f"{counts[action]} to {action}"
        for action in Action
        if counts[action]
    )


def resuming(plan: Plan) -> str:
    """For a plan with no change."""
    return "no changes" if plan.empty else "to go on where the last run stopped"


def summary_lines(plan: Plan, heading: str = "Plan") -> Iterator[Line]:
    later = f"{len(plan.deferred)} to plan later" if plan.deferred else ""
    yield [
        (f"{heading}: ", "bold"),
        ", ".join(filter(None, (tally(plan.changes), later))) or resuming(plan),
        ".",
    ]
    yield from ([(f"Warning: {warning}.", "alarm")] for warning in plan.warnings)
    if outages := [change.address for change in plan.changes if change.goes_down]:
        yield [(f"This takes down {_some(outages)}.", "magenta")]
    if losses := [change.address for change in plan.changes if change.erases_data]:
        yield [(f"This erases the data of {_some(losses)}.", "alarm")]


def _some(addresses: Sequence[str]) -> str:
    return ", ".join(addresses[:5]) + (f" and {len(addresses) - 5} more" if len(addresses) > 5 else "")
