from typing import TYPE_CHECKING

from .. import options
from ..terminal import Terminal

if TYPE_CHECKING:
    from hotplate import Stack

    from ..progress import Progress


@options.command("hotplate destroy web --os-cloud mycloud")
@options.stack(writes=True)
@options.recover
@options.yes
def command(terminal: Terminal, stack: "Stack", progress: "Progress", recover: bool, yes: bool) -> None:
    """Delete a stack's objects, but for those that it retains."""
    from ..review import Review

    Review(terminal, progress, yes).carry_out(stack.destroy, recover=recover)
