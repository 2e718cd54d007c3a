from typing import TYPE_CHECKING, Any

import click

from .. import options
from ..terminal import Terminal

if TYPE_CHECKING:
    from hotplate.model.records import Event
    from hotplate.stacks.from_heat.release import Release


@options.command("hotplate release web --os-cloud mycloud")
@click.argument("name")
@options.os_cloud
@options.state
@options.parallel
@options.lock_timeout
@options.yes
def command(terminal: Terminal, name: str, yes: bool, **where: Any) -> None:
    """Make Heat let go of an adopted stack, and keep its objects.

    NAME is Heat's name for the stack. If this is interrupted, run it again, and leave Heat's stack alone meanwhile.
    """
    from hotplate.stacks.from_heat.release import release
    from hotplate.stacks.session import Settings

    def show(event: "Event") -> None:
        if event.status == "progress":
            terminal.aside(f"{event.address}: {event.message}")

    def approve(summary: "Release") -> bool:
        text = (
            f"This locks the servers, updates Heat's stack '{summary.heat_stack}' so that it retains everything, "
            f"deletes that stack, and checks that all {summary.objects} objects of '{summary.stack}' have survived."
        )
        terminal.say_all(terminal.wrapped("", "", text))
        if not summary.locks_hold:
            advice = (
                "a lock does not stop an administrator, as Heat will be for you; a member's release is safer"
            )
            terminal.say_all(terminal.wrapped("warning: ", "yellow", advice))
        return yes or terminal.confirm("Go ahead?", in_full=True)

    done = release(name, Settings(**where, on_event=show), approve)
    terminal.say(
        ("Released. ", "bold"),
        f"Heat no longer has '{done.heat_stack}', and '{done.stack}' has its {done.objects} objects.",
    )
    terminal.summary({"stack": done.stack, "heat_stack": done.heat_stack, "objects": done.objects})
