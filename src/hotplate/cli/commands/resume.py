from typing import TYPE_CHECKING

from .. import options
from ..terminal import Terminal

if TYPE_CHECKING:
    from hotplate import Stack

    from ..progress import Progress


@options.command("hotplate resume web --os-cloud mycloud")
@options.stack(writes=True)
@options.yes
def command(terminal: Terminal, stack: "Stack", progress: "Progress", yes: bool) -> None:
    """Resume a stack's servers."""
    from ..review import Review

    Review(terminal, progress, yes).carry_out(stack.resume)
