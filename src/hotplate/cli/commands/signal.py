"""The command that fires a scaling policy."""

import click

import hotplate
from .. import options
from ..groups import root
from ..review import Review
from ..terminal import Terminal

IGNORED = 3


@root.add("hotplate signal web scale_up --os-cloud mycloud")
@options.stack(resolves_names=True)
@click.argument("address")
def signal_command(terminal: Terminal, stack: "hotplate.Stack", address: str) -> int:
    """Fire a scaling policy, as an alarm would.

    It asks nothing, and waits for no other run. It exits with 3 if the group stays as it is, as in a cooldown.
    """
    with Review(terminal) as review:
        outcome = stack.signal(address, on_event=review.progress.show, on_plan=review.on_plan)
    result = outcome.result or hotplate.Result(stack.name)
    review.new_notices(result.notices)
    if outcome.scaled:
        terminal.say(("Scaled ", "bold"), f"{outcome.group} from {outcome.before} to {outcome.after}.")
    else:
        terminal.say(
            ("Ignored: ", "bold"), f"{outcome.reason}. The size of {outcome.group} is {outcome.before}."
        )
    told = {key: value for key, value in vars(outcome).items() if key != "result"}
    terminal.summary({**result.to_json(), **told})
    return 0 if outcome.scaled else IGNORED
