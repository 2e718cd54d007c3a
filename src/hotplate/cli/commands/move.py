from typing import TYPE_CHECKING

import click

from .. import options
from ..terminal import Terminal

if TYPE_CHECKING:
    from hotplate import Stack

    from ..progress import Progress


@options.command("hotplate move web server app_server", "hotplate move web database backend/database")
@options.stack(writes=True)
@click.argument("old")
@click.argument("new")
@click.option("-y", "--yes", is_flag=True, help="Do not ask, even on a terminal.")
def command(terminal: Terminal, stack: "Stack", progress: "Progress", old: str, new: str, yes: bool) -> None:
    """Give a resource a new name, and keep its object.

    OLD may be a nested template or a group. Then apply the template that has the new name.
    """
    from hotplate.stacks.move import move

    from ..review import Review

    review = Review(terminal, progress, yes=False)
    result = move(
        stack, old, new, on_plan=review.on_plan, approve=review.ask if terminal.can_ask and not yes else None
    )
    progress.pause()
    terminal.notices(result.notices)
    if terminal.as_json:
        moved = {change.address: change.fields[0].after for change in result.changes if change.id}
        terminal.document({**result.to_json(), "moved": moved})
    else:
        terminal.say(f"Moved {old} to {new}. Next, apply the template that has the new name.")
