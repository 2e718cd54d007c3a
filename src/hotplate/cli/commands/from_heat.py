"""The commands that take a stack over from Heat."""

from typing import TYPE_CHECKING, Any

import click

import hotplate
from .. import options
from ..groups import root
from ..review import Review
from ..terminal import Terminal

if TYPE_CHECKING:
    from hotplate.model.records import Event
    from hotplate.stacks.from_heat.release import Release


@root.add("hotplate adopt web --from-heat web --parameter-file db_password=password.txt")
@options.stack(writes=True)
@options.from_heat(required=True, help="The name or id of Heat's stack.")
@options.parameters
@options.yes
def adopt_command(
    terminal: Terminal, stack: "hotplate.Stack", review: Review, from_heat: str, **given: Any
) -> None:
    """Take over a stack that Heat made, as it stands.

    Nothing is recreated or restarted. Parameters are only for the hidden ones that Heat does not reveal.
    Heat still has its stack afterwards, until `hotplate release`.
    """
    from hotplate.stacks.from_heat.adopt import Adoption, adopt
    from hotplate.stacks.from_heat.preview import given_values

    def ask(name: str) -> str:
        return terminal.ask_secret(f"Heat hides the parameter '{name}'. Its value")

    def approve(adoption: Adoption) -> bool:
        rows = [
            (entry.address, entry.type.removeprefix("OS::"), entry.status) for entry in adoption.resources
        ]
        terminal.table(("Address", "Type", "Status"), rows)
        terminal.say()
        review.on_plan(
            adoption.drift,
            heading="The next apply would mend",
            when_empty="All are as the template declares.",
        )
        return review.yes or terminal.confirm(f"Adopt these as stack '{stack.name}'?")

    adoption = adopt(stack, from_heat, given_values(**given), ask if terminal.can_ask else None, approve)
    warning = (
        f"Heat still has its stack '{adoption.heat_stack}'. Updating or deleting that would still change or destroy "
        f"these objects. To make Heat let go safely, run: hotplate release {adoption.heat_stack}"
    )
    review.new_notices(adoption.drift.notices)
    terminal.say(("Adopted ", "bold"), f"{len(adoption.resources)} resources as stack '{stack.name}'.")
    terminal.say_all(terminal.wrapped("warning: ", "yellow", warning))
    terminal.summary({**adoption.to_json(), "warning": warning})


@root.add("hotplate release web --os-cloud mycloud")
@click.argument("name")
@options.os_cloud
@options.state
@options.parallel
@options.lock_timeout
@options.yes
def release_command(terminal: Terminal, name: str, yes: bool, **where: Any) -> None:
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
