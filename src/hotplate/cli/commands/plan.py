from typing import Any

import click

import hotplate
from .. import options
from ..plan_markdown import markdown
from ..review import show_plan
from ..terminal import Terminal


@options.command(
    "hotplate plan web -t web.yaml --parameter flavor=m1.small --os-cloud sandbox",
    "hotplate plan --from-heat web -t new.yaml",
)
@options.stack(resolves_names=True, or_heat=True)
@options.template()
@options.inputs
@options.selection
@options.recover
@options.quota_check
@click.option("--check", is_flag=True, help="Exit 3 if there is anything to change.")
@click.option("--out", type=options.FILE, metavar="PLAN", help="Save the plan, for `apply --plan`.")
@options.output_format("text", "markdown", help="Markdown is for a pull request.")
def command(
    terminal: Terminal,
    stack: "hotplate.Stack",
    template: str | None,
    existing: bool,
    check: bool,
    form: str | None,
    from_heat: str | None,
    **arguments: Any,
) -> int:
    """Show what an apply would do, and change nothing."""
    options.require_one({"-t FILE": template, "--existing": existing})
    terminal.on_failure["changes"] = []
    if from_heat:
        from hotplate.stacks.from_heat import preview

        if any([arguments.pop("out"), arguments.pop("recover")]):
            raise click.UsageError("--out and --recover do not go with --from-heat; adopt the stack first")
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
