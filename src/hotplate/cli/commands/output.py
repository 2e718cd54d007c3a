import click

import hotplate
from .. import options
from ..review import show_values
from ..terminal import Terminal


@options.command("hotplate output web", "ssh ubuntu@$(hotplate output web address)")
@options.stack()
@click.argument("key", required=False)
def command(terminal: Terminal, stack: "hotplate.Stack", key: str | None) -> None:
    """Print a stack's outputs, read live and unmasked.

    With KEY, only its value is printed: text as it is, and anything else as JSON.
    """
    from hotplate.stacks import queries
    from hotplate.stacks.stack import in_session

    values, faults = in_session(stack, lambda session: queries.outputs(session, key))
    terminal.problems("warning", "yellow", faults)
    if terminal.as_json:
        terminal.document(values)
    elif key is None:
        show_values(terminal, values)
    elif isinstance(values[key], str):
        terminal.raw(values[key].removesuffix("\n") + "\n")
    else:
        terminal.document(values[key])
