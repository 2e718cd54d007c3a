from typing import Any

import click

import hotplate
from .. import options
from ..review import show_plan
from ..terminal import Terminal


@options.command(
    "hotplate drift web --os-cloud mycloud", "hotplate drift --from-heat web --parameter password=secret"
)
@options.stack(or_heat=True)
@options.parameters
def command(terminal: Terminal, stack: "hotplate.Stack", from_heat: str | None, **hidden: Any) -> int:
    """Show what was changed from outside; exit 3 if anything was.

    Each difference is shown as the change that `apply --existing` would make to mend it.
    """
    terminal.on_failure["changes"] = []
    if from_heat:
        from hotplate.stacks.from_heat import preview

        found = preview.drift(stack, from_heat, **hidden)
    elif any(hidden.values()):
        raise click.UsageError("drift takes parameters only with --from-heat, for those that Heat hides")
    else:
        found = stack.drift()
    if terminal.as_json:
        terminal.document(found.to_json())
    else:
        show_plan(terminal, found, heading="To mend the drift", when_empty="No drift.")
    return 0 if found.empty else options.DIFFERENCES_FOUND
