"""Showing a plan, asking for consent, and reporting what was done."""

from collections.abc import Callable, Iterable
from typing import Any

import hotplate
from hotplate.model.plan import Change, Pause, Plan
from hotplate.model.scrub import printable
from .plan_view import block, plan_lines, show, summary_lines, tally
from .progress import Progress
from .terminal import Terminal


def show_plan(
    terminal: Terminal, plan: Plan, *, heading: str = "Plan", when_empty: str = "No changes."
) -> None:
    terminal.say_all(plan_lines(plan, terminal.width))
    if not plan.empty:
        terminal.say()
    terminal.notices(plan.notices)
    terminal.say_all([[(when_empty, "green")]] if plan.empty else summary_lines(plan, heading))


class Review:
    """The callbacks that a writing operation takes. Leaving the `with` takes its progress display down."""

    def __init__(
        self, terminal: Terminal, yes: bool = False, asks_about: Callable[[Change], bool] | None = None
    ) -> None:
        """With `asks_about`, a plan that has no such change needs no consent."""
        self.yes, self.progress = yes, Progress(terminal)
        self._terminal, self._asks_about = terminal, asks_about
        self._noticed: set[str] = set()

    def __enter__(self) -> "Review":
        return self

    def __exit__(self, *_: object) -> None:
        self.progress.pause()

    def on_plan(self, plan: Plan, **wording: str) -> None:
        self.progress.pause()
        self.progress.expect(len(plan.changes) + len(plan.batches))
        self._noticed.update(plan.notices)
        show_plan(self._terminal, plan, **wording)

    def new_notices(self, notices: Iterable[str]) -> None:
        self._terminal.notices(notice for notice in notices if notice not in self._noticed)

    def ask(self, plan: Plan) -> bool:
        if self._asks_about and not any(map(self._asks_about, plan.changes)):
            return True
        erases = any(change.erases_data for change in plan.changes)
        return self._terminal.confirm("Go ahead?", in_full=erases)

    def on_pause(self, pause: Pause) -> bool:
        """`--yes` approves the plan, and not what a hook is there to have checked."""
        if not self._terminal.can_ask:
            return False
        with self.progress.held():
            return self._terminal.confirm(printable(f"{pause.address} is at its {pause.hook} hook. Go on?"))

    def carry_out(self, operation: Callable[..., "hotplate.Result"], **arguments: Any) -> "hotplate.Result":
        """Runs an operation of a Stack, and reports on it."""
        terminal = self._terminal
        terminal.on_failure["changes"] = []
        try:
            result = operation(on_plan=self.on_plan, approve=None if self.yes else self.ask, **arguments)
        except hotplate.Incomplete as error:
            self.progress.pause()
            terminal.on_failure = error.result.to_json()
            self._report(error.result, "Done so far")
            raise
        self.progress.pause()
        self._report(result, "Done")
        terminal.summary(result.to_json())
        return result

    def _report(self, result: "hotplate.Result", heading: str) -> None:
        terminal = self._terminal
        self.new_notices(result.notices)
        if result.changes:
            terminal.say((f"{heading}: ", "bold"), tally(result.changes, done=True), ".")
        if result.outputs and not terminal.as_json:
            terminal.say()
            terminal.say(("Outputs", "bold"))
            show_values(terminal, dict(result.outputs), indent="  ")


def show_values(terminal: Terminal, values: dict[str, Any], indent: str = "") -> None:
    for key, value in values.items():
        lines = block(value, terminal.width - len(indent) - 2)
        if len(lines) <= 1 or len(f"{indent}{key}: {show(value)}") <= terminal.width:
            terminal.say(f"{indent}{key}: {show(value)}")
        else:
            terminal.say_all([[f"{indent}{key}:"], *([f"{indent}  {line}"] for line in lines)])
