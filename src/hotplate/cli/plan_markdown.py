"""A plan as a comment for a pull request. Users' text appears only inside a fence, where it stays text."""

import re
from dataclasses import replace

from hotplate.model.plan import Action, Change, Plan
from .plan_view import INDENT, change_lines, plan_lines, readable_changes, resuming, tally
from .terminal import render

WIDTH = 110
DIFF_MARKS = {Action.CREATE: "+", Action.DELETE: "-"}


def markdown(plan: Plan) -> str:
    summary = tally(plan.changes) or ("some to plan later" if plan.deferred else resuming(plan))
    parts = [f"### Plan for `{plan.stack}`: {summary}"]
    if losses := [f"- {c.action} {c.address}: {c.loses}" for c in plan.changes if c.erases_data]:
        parts += ["> [!CAUTION]\n> This plan erases data.", fenced(losses)]
    if outages := [f"! {c.action} {c.address}" for c in plan.changes if c.goes_down]:
        parts += ["> [!WARNING]\n> This plan takes these down.", fenced(outages)]
    if plan.warnings:
        parts += [
            "> [!CAUTION]\n> This plan may interrupt a service.",
            fenced([f"! {w}" for w in plan.warnings]),
        ]
    lines = [line for change in readable_changes(plan) for line in _as_diff(change)]
    lines += [render(line, False) for line in plan_lines(replace(plan, changes=()), WIDTH)]
    if lines:
        parts.append(fenced(lines))
    if plan.notices:
        parts.append(fenced([render([f"note: {notice}"], False) for notice in plan.notices]))
    return "\n\n".join(parts) + "\n"


def _as_diff(change: Change) -> list[str]:
    """Diff highlighting goes by the first column."""
    first, *rest = (render(line, False) for line in change_lines(change, WIDTH))
    marked = (re.sub(rf"^{INDENT}  ([-+]) ", rf"\1{INDENT}   ", line) for line in rest)
    return [DIFF_MARKS.get(change.action, "!") + first[1:], *marked]


def fenced(lines: list[str]) -> str:
    text = render(["\n".join(lines)], False)
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}diff\n{text}\n{fence}"
