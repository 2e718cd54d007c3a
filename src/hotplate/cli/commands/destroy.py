import hotplate
from .. import options
from ..review import Review
from ..terminal import Terminal


@options.command("hotplate destroy web --os-cloud mycloud")
@options.stack(writes=True)
@options.recover
@options.yes
def command(terminal: Terminal, stack: "hotplate.Stack", review: Review, recover: bool) -> None:
    """Delete a stack's objects, but for those that it retains."""
    review.carry_out(stack.destroy, recover=recover)
