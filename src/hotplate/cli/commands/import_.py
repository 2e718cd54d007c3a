from typing import TYPE_CHECKING, Any

import click

from .. import options
from ..terminal import Terminal

if TYPE_CHECKING:
    from hotplate import Plan, Stack

    from ..progress import Progress


@options.command("hotplate import web database 0b9a6c1e-5d2f-4c57-9a53-3f1e8c7d2b40 -t web.yaml")
@options.stack(writes=True, resolves_names=True)
@click.argument("address")
@click.argument("object_id", metavar="ID")
@options.template(required=True)
@options.inputs
@options.yes
def command(terminal: Terminal, stack: "Stack", progress: "Progress", yes: bool, **arguments: Any) -> None:
    """Take one existing object into a stack.

    It first shows how the object differs from the template. Only its marker is written; the next apply does the rest.
    """
    from hotplate.stacks.import_ import import_object

    from ..review import show_plan

    shown: set[str] = set()

    def approve(plan: "Plan") -> bool:
        show_plan(
            terminal, plan, heading="The next apply would have", when_empty="It is as the template declares."
        )
        shown.update(plan.notices)
        return yes or terminal.confirm("Import it? From then on, a destroy deletes it.")

    plan = import_object(stack, **arguments, approve=approve)
    terminal.notices(notice for notice in plan.notices if notice not in shown)
    terminal.say(("Imported ", "bold"), f"{arguments['object_id']} as {arguments['address']}.")
    if terminal.as_json:
        terminal.document(plan.to_json())
