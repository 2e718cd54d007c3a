from collections.abc import Callable
from functools import partial
from typing import Any

import click

import hotplate
from .. import options
from ..review import Review
from ..terminal import Terminal


@options.command(
    "hotplate apply web -t web.yaml -e production.yaml --os-cloud mycloud",
    "hotplate apply web --existing --parameter flavor=m1.large --yes",
    "hotplate apply web --rollback",
)
@options.stack(writes=True, resolves_names=True)
@options.template()
@options.inputs
@options.selection
@click.option(
    "--plan", "saved", type=options.FILE, metavar="PLAN", help="Apply a plan saved by `plan --out`."
)
@click.option(
    "--rollback", is_flag=True, help="If it fails, go back to the last good template. By itself: go back now."
)
@options.recover
@options.quota_check
@options.yes
@options.consent_and_time
@click.option("--tags", metavar="A,B", help="Tags for the stack, which `list` shows.")
@click.option("--timings", is_flag=True, help="Show where the time went.")
def command(
    terminal: Terminal,
    stack: "hotplate.Stack",
    review: Review,
    template: str | None,
    existing: bool,
    saved: str | None,
    rollback: bool,
    check_quota: bool,
    allow_data_loss: bool,
    allow_data_loss_in: tuple[str, ...],
    timeout: float | None,
    tags: str | None,
    timings: bool,
    **inputs: Any,
) -> None:
    """Show the plan, ask, and make the cloud match a template."""
    labels = None if tags is None else [tag.strip() for tag in tags.split(",") if tag.strip()]
    operation: Callable[..., hotplate.Result]
    if rollback and not (template or existing or saved):
        if any(inputs.values()):
            raise click.UsageError("--rollback by itself takes the last good inputs, and no others")
        operation = stack.roll_back
    else:
        options.require_one({"-t FILE": template, "--existing": existing, "--plan PLAN": saved})
        if saved and any(inputs.values()):
            raise click.UsageError(
                "a saved plan has its own inputs, targets and --recover; give them to `plan --out`"
            )
        operation = partial(stack.apply_saved, saved) if saved else partial(stack.apply, template, **inputs)
        operation = partial(operation, rollback=rollback)
    result = review.carry_out(
        operation,
        allow_data_loss=allow_data_loss or allow_data_loss_in,
        check_quota=check_quota,
        timeout=timeout and timeout * 60,
        tags=labels,
    )
    if timings:
        _show_timings(terminal, result)


def _show_timings(terminal: Terminal, result: "hotplate.Result") -> None:
    terminal.say()
    terminal.table(
        ("Phase", "Seconds"), [(name, f"{seconds:.2f}") for name, seconds in result.phases.items()]
    )
    if result.critical_path:
        terminal.say()
        rows = [(f"{step.action} {step.address}", f"{step.seconds:.2f}") for step in result.critical_path]
        terminal.table(("Critical path", "Seconds"), rows)
    terminal.say()
    terminal.table(
        ("Service", "Requests"), [(name, str(count)) for name, count in sorted(result.requests.items())]
    )
