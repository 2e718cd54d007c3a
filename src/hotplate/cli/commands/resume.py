import hotplate
from .. import options
from ..review import Review
from ..terminal import Terminal


@options.command("hotplate resume web --os-cloud mycloud")
@options.stack(writes=True)
@options.yes
def command(terminal: Terminal, stack: "hotplate.Stack", review: Review) -> None:
    """Resume a stack's servers."""
    review.carry_out(stack.resume)
