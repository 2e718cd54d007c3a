"""The commands that change a stack's records, and leave its objects as they are."""

from functools import partial
from typing import Any

import click

import hotplate
from .. import options
from ..groups import root
from ..review import Review
from ..terminal import Terminal

EXPORT = "hotplate state export web web.json --remove"
IMPORT = "hotplate state import web web.json --state swift://hotplate"


@root.add("hotplate import web database 0b9a6c1e-5d2f-4c57-9a53-3f1e8c7d2b40 -t web.yaml")
@options.stack(writes=True, resolves_names=True)
@click.argument("address")
@click.argument("object_id", metavar="ID")
@options.template(required=True)
@options.inputs
@options.yes
def import_command(terminal: Terminal, stack: "hotplate.Stack", review: Review, **arguments: Any) -> None:
    """Take one existing object into a stack.

    It first shows how the object differs from the template. Only its marker is written; the next apply does the rest.
    """

    def approve(plan: "hotplate.Plan") -> bool:
        review.on_plan(
            plan, heading="The next apply would have", when_empty="It is as the template declares."
        )
        return review.yes or terminal.confirm("Import it? From then on, a destroy deletes it.")

    plan = stack.import_object(**arguments, approve=approve)
    review.new_notices(plan.notices)
    terminal.say(("Imported ", "bold"), f"{arguments['object_id']} as {arguments['address']}.")
    terminal.summary(plan.to_json())


@root.add(
    "hotplate move web server app_server",
    "hotplate move web database backend/database",
    "hotplate move web database --to data",
)
@options.stack(writes=True)
@click.argument("old")
@click.argument("new", required=False)
@click.option("--to", metavar="OTHER[:ADDRESS]", help="Hand it to another stack. OLD may then be a glob.")
@options.yes_on_terminal
def move_command(
    terminal: Terminal, stack: "hotplate.Stack", review: Review, old: str, new: str | None, to: str | None
) -> None:
    """Give a resource a new name or another stack, and keep its object.

    OLD may be a nested template or a group. Then apply the template that has the new name.
    """
    options.require_one({"NEW": new, "--to OTHER": to})
    if to and ":" in to:
        to, _, new = to.partition(":")
    approve = review.ask if terminal.can_ask and not review.yes else None
    result = stack.move(old, new, to=to, on_plan=review.on_plan, approve=approve)
    review.progress.pause()
    terminal.notices(result.notices)
    if terminal.as_json:
        moved = {change.address: change.fields[0].after for change in result.changes if change.id}
        terminal.document({**result.to_json(), "moved": moved})
    elif to:
        terminal.say(f"Moved {old} to stack {to}.")
    else:
        terminal.say(f"Moved {old} to {new}. Next, apply the template that has the new name.")


@root.add("hotplate forget web data_volume --os-cloud mycloud")
@options.stack(writes=True)
@click.argument("address")
@options.yes_on_terminal
@options.flag("--allow-data-loss", help="Also if the record is all that holds a secret.")
def forget_command(
    terminal: Terminal, stack: "hotplate.Stack", review: Review, address: str, allow_data_loss: bool
) -> None:
    """Drop a resource's record, and leave its object in the cloud."""
    operation = partial(stack.forget, address, allow_data_loss=allow_data_loss)
    review.yes |= not terminal.can_ask
    review.carry_out(operation)


state_group = root.add_group("state", "Back up a stack's state, or move it to another store.", EXPORT, IMPORT)


@state_group.add(EXPORT, name="export")
@options.stack(writes=True)
@click.argument("file", type=options.FILE)
@options.flag("--remove", help="Then take the stack out of this store, so that only one has it.")
def state_export(
    terminal: Terminal, stack: "hotplate.Stack", review: Review, file: str, remove: bool
) -> None:
    """Write a stack's state, secrets included, to a private file."""
    count = stack.export_state(file, remove=remove)
    _report(terminal, stack, count, f"written to {file}" + ", and removed from this store" * remove)


@state_group.add(IMPORT, name="import")
@options.stack(writes=True)
@click.argument("file", type=options.FILE)
@options.flag("--overwrite", help="Even if this store already has the stack.")
@options.flag("--allow-data-loss", help="Even if that has secrets which the file lacks.")
def state_import(
    terminal: Terminal, stack: "hotplate.Stack", review: Review, file: str, **consent: bool
) -> None:
    """Put an exported state into a store."""
    _report(terminal, stack, stack.import_state(file, **consent), "imported")


def _report(terminal: Terminal, stack: "hotplate.Stack", count: int, what: str) -> None:
    terminal.say(f"Stack {stack.name}: {count} record{'s' * (count != 1)} {what}.")
    terminal.summary({"stack": stack.name, "records": count})
