from typing import Any

import click

import hotplate
from .. import options
from ..review import Review
from ..terminal import Terminal


@options.command("hotplate import web database 0b9a6c1e-5d2f-4c57-9a53-3f1e8c7d2b40 -t web.yaml")
@options.stack(writes=True, resolves_names=True)
@click.argument("address")
@click.argument("object_id", metavar="ID")
@options.template(required=True)
@options.inputs
@options.yes
def command(terminal: Terminal, stack: "hotplate.Stack", review: Review, **arguments: Any) -> None:
    """Take one existing object into a stack.

    It first shows how the object differs from the template. Only its marker is written; the next apply does the rest.
    """
    from hotplate.stacks.import_ import import_object

    def approve(plan: "hotplate.Plan") -> bool:
        review.on_plan(
            plan, heading="The next apply would have", when_empty="It is as the template declares."
        )
        return review.yes or terminal.confirm("Import it? From then on, a destroy deletes it.")

    plan = import_object(stack, **arguments, approve=approve)
    review.new_notices(plan.notices)
    terminal.say(("Imported ", "bold"), f"{arguments['object_id']} as {arguments['address']}.")
    terminal.summary(plan.to_json())
