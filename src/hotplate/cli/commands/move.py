import click

import hotplate
from .. import options
from ..review import Review
from ..terminal import Terminal


@options.command("hotplate move web server app_server", "hotplate move web database backend/database")
@options.stack(writes=True)
@click.argument("old")
@click.argument("new")
@options.yes_on_terminal
def command(terminal: Terminal, stack: "hotplate.Stack", review: Review, old: str, new: str) -> None:
    """Give a resource a new name, and keep its object.

    OLD may be a nested template or a group. Then apply the template that has the new name.
    """
    from hotplate.stacks.move import move

    approve = review.ask if terminal.can_ask and not review.yes else None
    result = move(stack, old, new, on_plan=review.on_plan, approve=approve)
    review.progress.pause()
    terminal.notices(result.notices)
    if terminal.as_json:
        moved = {change.address: change.fields[0].after for change in result.changes if change.id}
        terminal.document({**result.to_json(), "moved": moved})
    else:
        terminal.say(f"Moved {old} to {new}. Next, apply the template that has the new name.")
