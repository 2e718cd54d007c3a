from typing import TYPE_CHECKING

import click

from .. import options
from ..terminal import Terminal

if TYPE_CHECKING:
    from ... import Stack
    from ..progress import Progress


@options.command("hotplate move web server app_server", "hotplate move web database backend/database")
@options.stack(writes=True)
@click.argument("old")
@click.argument("new")
def command(terminal: Terminal, stack: "Stack", progress: "Progress", old: str, new: str) -> None:
    """Give a resource a new name, and keep its object.

    OLD may be a nested template or a group. Then apply the template that has the new name.
    """
    from ...api.moving import move

    moved, notices = move(stack, old, new)
    progress.pause()
    terminal.notices(notices)
    if terminal.as_json:
        terminal.document({"stack": stack.name, "moved": moved, "notices": notices})
    else:
        terminal.say(f"Moved {old} to {new}. Next, apply the template that has the new name.")
