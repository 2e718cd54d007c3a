"""The commands that check a template, plan it, and change a stack."""

import json
import shlex
from collections.abc import Callable
from functools import partial
from typing import Any

import click

import hotplate
from .. import options
from ..groups import root
from ..plan_markdown import markdown
from ..review import Review, show_plan
from ..terminal import Terminal


@root.add("hotplate validate -t web.yaml -e production.yaml")
@options.template(required=True)
@options.inputs
def validate_command(terminal: Terminal, template: str, **inputs: Any) -> None:
    """Check a template, without a cloud.

    A parameter that has no value counts as not known yet.
    """
    terminal.on_failure = {"valid": False}
    warnings = hotplate.validate(template, **inputs)
    terminal.warn(*warnings)
    if terminal.as_json:
        terminal.document({"valid": True, "warnings": [warning.to_json() for warning in warnings]})
    else:
        terminal.say((f"{template} is valid.", "green"))


@root.add(
    "hotplate plan web -t web.yaml --parameter flavor=m1.small --os-cloud sandbox",
    "hotplate plan --from-heat web -t new.yaml",
)
@options.stack(resolves_names=True, or_heat=True)
@options.template()
@options.inputs
@options.selection
@options.recover
@options.quota_check
@options.flag("--destroy", help="Show what a destroy would do.")
@options.flag("--check", help="Exit 3 if there is anything to change.")
@options.file("--out", metavar="PLAN", help="Save the plan, for `apply --plan`.")
@options.output_format("text", "markdown", help="Markdown is for a pull request.")
def plan_command(
    terminal: Terminal,
    stack: "hotplate.Stack",
    template: str | None,
    existing: bool,
    destroy: bool,
    check: bool,
    form: str | None,
    from_heat: str | None,
    **arguments: Any,
) -> int:
    """Show what an apply would do, and change nothing."""
    options.require_one(
        {"-t FILE": template, "--existing": existing, "--revert": arguments["revert"], "--destroy": destroy}
    )
    terminal.on_failure["changes"] = []
    if destroy:
        recover, _ = arguments.pop("recover"), arguments.pop("check_quota")
        if from_heat or any(arguments.values()):
            raise click.UsageError(
                "--destroy plans the whole stack as it is, and takes no inputs, limits or --out"
            )
        plan = stack.plan_destroy(recover=recover)
    elif from_heat:
        from hotplate.stacks.from_heat import preview

        if any([arguments.pop("out"), arguments.pop("recover"), arguments["revert"]]):
            raise click.UsageError(
                "--out, --recover and --revert do not go with --from-heat; adopt the stack first"
            )
        plan = preview.plan(stack, from_heat, template, **arguments)
    else:
        plan = stack.plan(template, **arguments)
    if terminal.as_json:
        terminal.document(plan.to_json())
    elif form == "markdown":
        terminal.raw(markdown(plan))
    else:
        show_plan(terminal, plan)
    return options.DIFFERENCES_FOUND if check and not plan.empty else 0


@root.add(
    "hotplate apply web -t web.yaml -e production.yaml --os-cloud mycloud",
    "hotplate apply web --existing --parameter flavor=m1.large --yes",
    "hotplate apply web --rollback",
    "hotplate apply web --revert 12",
)
@options.stack(writes=True, resolves_names=True)
@options.template()
@options.inputs
@options.selection
@options.file("--plan", "saved", metavar="PLAN", help="Apply a plan saved by `plan --out`.")
@options.flag("--rollback", help="If it fails, go back to the last good template. By itself: go back now.")
@options.snapshot
@options.recover
@options.quota_check
@options.yes
@options.consent_and_time
@click.option("--tags", metavar="A,B", help="Tags for the stack, which `list` shows.")
@options.flag("--timings", help="Show where the time went.")
def apply_command(
    terminal: Terminal,
    stack: "hotplate.Stack",
    review: Review,
    template: str | None,
    existing: bool,
    saved: str | None,
    rollback: bool,
    snapshot: bool,
    check_quota: bool,
    tags: str | None,
    timings: bool,
    **inputs: Any,
) -> None:
    """Show the plan, ask, and make the cloud match a template."""
    limits = options.take_consent_and_time(inputs)
    labels = None if tags is None else [tag.strip() for tag in tags.split(",") if tag.strip()]
    operation: Callable[..., hotplate.Result]
    if rollback and not (template or existing or saved or inputs["revert"]):
        if snapshot or any(inputs.values()):
            raise click.UsageError("--rollback by itself takes the last good inputs, and no others")
        operation = stack.roll_back
    else:
        options.require_one(
            {"-t FILE": template, "--existing": existing, "--revert": inputs["revert"], "--plan PLAN": saved}
        )
        if saved and any(inputs.values()):
            raise click.UsageError(
                "a saved plan has its own inputs, targets and --recover; give them to `plan --out`"
            )
        operation = partial(stack.apply_saved, saved) if saved else partial(stack.apply, template, **inputs)
        operation = partial(operation, rollback=rollback, snapshot=snapshot)
    result = review.carry_out(operation, check_quota=check_quota, tags=labels, **limits)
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


@root.add("hotplate proceed web", "hotplate proceed web database")
@options.stack()
@click.argument("addresses", metavar="[ADDRESS]...", nargs=-1)
def proceed_command(terminal: Terminal, stack: "hotplate.Stack", addresses: tuple[str, ...]) -> None:
    """Let the next run pass the hooks at which the last one stopped."""
    cleared = stack.proceed(*addresses)
    if terminal.as_json:
        terminal.document({"stack": stack.name, "pauses": [pause.to_json() for pause in cleared]})
        return
    for pause in cleared:
        terminal.say((pause.address, "bold"), f" may pass its {pause.hook} hook.")
    terminal.say("Run the command that stopped again.")


@root.add("hotplate destroy web --os-cloud mycloud")
@options.stack(writes=True)
@options.recover
@options.yes
def destroy_command(terminal: Terminal, stack: "hotplate.Stack", review: Review, recover: bool) -> None:
    """Delete a stack's objects, but for those that it retains."""
    review.carry_out(stack.destroy, recover=recover)


@root.add(
    "hotplate drift web --os-cloud mycloud", "hotplate drift --from-heat web --parameter password=secret"
)
@options.stack(or_heat=True)
@options.parameters
@options.flag("--accept", help="Print the edit that would make the template match the cloud.")
def drift_command(
    terminal: Terminal, stack: "hotplate.Stack", from_heat: str | None, accept: bool, **hidden: Any
) -> int:
    """Show what was changed from outside; exit 3 if anything was.

    Each difference is shown as the change that `apply --existing` would make to mend it.
    """
    terminal.on_failure["changes"] = []
    if accept:
        if from_heat or any(hidden.values()):
            raise click.UsageError("--accept takes neither --from-heat nor parameters")
        return _show_edit(terminal, stack)
    if from_heat:
        from hotplate.stacks.from_heat import preview

        found = preview.drift(stack, from_heat, preview.given_values(**hidden))
    elif any(hidden.values()):
        raise click.UsageError("drift takes parameters only with --from-heat, for those that Heat hides")
    else:
        found = stack.drift()
    if terminal.as_json:
        terminal.document(found.to_json())
    else:
        show_plan(terminal, found, heading="To mend the drift", when_empty="No drift.")
    return 0 if found.empty else options.DIFFERENCES_FOUND


def _show_edit(terminal: Terminal, stack: "hotplate.Stack") -> int:
    """Standard output has only the patch, so that it can be piped."""
    edit = stack.drift_edit()
    if terminal.as_json:
        terminal.document({"stack": stack.name, **vars(edit)})
    else:
        terminal.raw(edit.patch)
        for key, value in edit.parameters.items():
            given = f"{key}={value if isinstance(value, str) else json.dumps(value)}"
            terminal.aside(("note: ", "cyan"), f"give --parameter {shlex.quote(given)}")
        for notice in edit.notices:
            terminal.aside(("note: ", "cyan"), notice)
        if edit.empty:
            terminal.aside(("No drift.", "green"))
    return 0 if edit.empty else options.DIFFERENCES_FOUND


@root.add("hotplate suspend web --os-cloud mycloud")
@options.stack(writes=True)
@options.yes
def suspend_command(terminal: Terminal, stack: "hotplate.Stack", review: Review) -> None:
    """Suspend a stack's servers."""
    review.carry_out(stack.suspend)


@root.add("hotplate resume web --os-cloud mycloud")
@options.stack(writes=True)
@options.yes
def resume_command(terminal: Terminal, stack: "hotplate.Stack", review: Review) -> None:
    """Resume a stack's servers."""
    review.carry_out(stack.resume)


@root.add("hotplate scale web workers 5", "hotplate scale web workers 2 --yes --allow-data-loss")
@options.stack(writes=True, resolves_names=True)
@click.argument("address")
@click.argument("size", metavar="N", type=click.IntRange(0))
@options.yes
@options.consent_and_time
def scale_command(
    terminal: Terminal, stack: "hotplate.Stack", review: Review, address: str, size: int, **given: Any
) -> None:
    """Give a group of a stack N members.

    The next apply of a template returns it to the size written there, if there is one.
    """
    review.carry_out(partial(stack.scale, address, size), **options.take_consent_and_time(given))
