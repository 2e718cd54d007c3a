import hotplate
from .. import options
from ..review import Review
from ..terminal import Terminal


@options.command("hotplate suspend web --os-cloud mycloud")
@options.stack(writes=True)
@options.yes
def command(terminal: Terminal, stack: "hotplate.Stack", review: Review) -> None:
    """Suspend a stack's servers."""
    review.carry_out(stack.suspend)
