from typing import Any

import click

import hotplate
from .. import options
from ..review import Review
from ..terminal import Terminal


@options.command("hotplate adopt web --from-heat web --parameter-file db_password=password.txt")
@options.stack(writes=True)
@click.option("--from-heat", metavar="NAME", required=True, help="The name or id of Heat's stack.")
@options.parameters
@options.yes
def command(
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
