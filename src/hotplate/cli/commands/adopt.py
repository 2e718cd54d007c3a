from typing import TYPE_CHECKING, Any

import click

from .. import options
from ..terminal import Terminal

if TYPE_CHECKING:
    from hotplate import Stack
    from hotplate.stacks.from_heat.adopt import Adoption

    from ..progress import Progress


@options.command("hotplate adopt web --from-heat web --parameter-file db_password=password.txt")
@options.stack(writes=True)
@click.option("--from-heat", metavar="NAME", required=True, help="The name or id of Heat's stack.")
@options.parameters
@options.yes
def command(
    terminal: Terminal, stack: "Stack", progress: "Progress", from_heat: str, yes: bool, **given: Any
) -> None:
    """Take over a stack that Heat made, as it stands.

    Nothing is recreated or restarted. Parameters are only for the hidden ones that Heat does not reveal.
    Heat still has its stack afterwards, until `hotplate release`.
    """
    from hotplate.stacks.from_heat.adopt import adopt
    from hotplate.stacks.from_heat.preview import given_values

    from ..review import show_plan

    shown: set[str] = set()

    def ask(name: str) -> str:
        return terminal.ask_secret(f"Heat hides the parameter '{name}'. Its value")

    def approve(adoption: "Adoption") -> bool:
        rows = [
            (entry.address, entry.type.removeprefix("OS::"), entry.status) for entry in adoption.resources
        ]
        terminal.table(("Address", "Type", "Status"), rows)
        terminal.say()
        show_plan(
            terminal,
            adoption.drift,
            heading="The next apply would mend",
            when_empty="All are as the template declares.",
        )
        shown.update(adoption.drift.notices)
        return yes or terminal.confirm(f"Adopt these as stack '{stack.name}'?")

    adoption = adopt(stack, from_heat, given_values(**given), ask if terminal.can_ask else None, approve)
    warning = (
        f"Heat still has its stack '{adoption.heat_stack}'. Updating or deleting that would still change or destroy "
        f"these objects. To make Heat let go safely, run: hotplate release {adoption.heat_stack}"
    )
    terminal.notices(notice for notice in adoption.drift.notices if notice not in shown)
    terminal.say(("Adopted ", "bold"), f"{len(adoption.resources)} resources as stack '{stack.name}'.")
    terminal.say_all(terminal.wrapped("warning: ", "yellow", warning))
    if terminal.as_json:
        terminal.document({**adoption.to_json(), "warning": warning})
