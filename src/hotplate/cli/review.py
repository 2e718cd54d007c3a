"""Showing a plan, asking for consent, and reporting what was done."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from hotplate.model.plan import Action, Plan

from .plan_view import block, plan_lines, show, summary_lines, tally
from .progress import Progress
from .terminal import Terminal

if TYPE_CHECKING:
    from hotplate import Result


def show_plan(
    terminal: Terminal, plan: Plan, *, heading: str = "Plan", when_empty: str = "No changes."
) -> None:
    terminal.say_all(plan_lines(plan, terminal.width))
    if not plan.empty:
        terminal.say()
    terminal.notices(plan.notices)
    terminal.say_all([[(when_empty, "green")]] if plan.empty else summary_lines(plan, heading))


class Review:
    """The callbacks that a writing operation takes."""

    def __init__(
        self, terminal: Terminal, progress: Progress, yes: bool, asks_about: Action | None = None
    ) -> None:
        """With `asks_about`, a plan that has no such action needs no consent."""
        self._asks_about = asks_about
        self._terminal = terminal
        self._progress = progress
        self._yes = yes
        self._noticed: set[str] = set()

    def on_plan(self, plan: Plan) -> None:
        self._progress.pause()
        self._progress.expect(len(plan.changes))
        self._noticed.update(plan.notices)
        show_plan(self._terminal, plan)

    def ask(self, plan: Plan) -> bool:
        if self._asks_about and all(change.action is not self._asks_about for change in plan.changes):
            return True
        erases = any(change.erases_data for change in plan.changes)
        return self._terminal.confirm("Go ahead?", in_full=erases)

    def carry_out(self, operation: Callable[..., "Result"], **arguments: Any) -> "Result":
        """Runs an operation of a Stack, and reports on it."""
        from hotplate import Incomplete

        terminal = self._terminal
        terminal.on_failure["changes"] = []
        try:
            result = operation(on_plan=self.on_plan, approve=None if self._yes else self.ask, **arguments)
        except Incomplete as error:
            self._progress.pause()
            terminal.on_failure = error.result.to_json()
            self._report(error.result, "Done so far")
            raise
        self._progress.pause()
        self._report(result, "Done")
        if terminal.as_json:
            terminal.document(result.to_json())
        return result

    def _report(self, result: "Result", heading: str) -> None:
        terminal = self._terminal
        terminal.notices(notice for notice in result.notices if notice not in self._noticed)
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
