from typing import TYPE_CHECKING

import click

from .. import options
from ..terminal import Terminal

if TYPE_CHECKING:
    from ... import Stack


@options.command("hotplate output web", "ssh ubuntu@$(hotplate output web address)")
@options.stack()
@click.argument("key", required=False)
def command(terminal: Terminal, stack: "Stack", key: str | None) -> None:
    """Print a stack's outputs, read live and unmasked.

    With KEY, only its value is printed: text as it is, and anything else as JSON.
    """
    from ..review import show_values

    values = stack.outputs() if key is None else {key: stack.output(key)}
    if terminal.as_json:
        terminal.document(values)
    elif key is None:
        show_values(terminal, values)
    elif isinstance(values[key], str):
        terminal.raw(values[key].removesuffix("\n") + "\n")
    else:
        terminal.document(values[key])
