from functools import partial
from typing import TYPE_CHECKING

import click

from .. import options
from ..terminal import Terminal

if TYPE_CHECKING:
    from hotplate import Stack

    from ..progress import Progress


@options.command("hotplate forget web data_volume --os-cloud mycloud")
@options.stack(writes=True)
@click.argument("address")
@click.option("-y", "--yes", is_flag=True, help="Do not ask, even on a terminal.")
@click.option("--allow-data-loss", is_flag=True, help="Also if the record is all that holds a secret.")
def command(
    terminal: Terminal, stack: "Stack", progress: "Progress", address: str, yes: bool, allow_data_loss: bool
) -> None:
    """Drop a resource's record, and leave its object in the cloud."""
    from hotplate.stacks.forget import forget

    from ..review import Review

    operation = partial(forget, stack, address, allow_data_loss=allow_data_loss)
    Review(terminal, progress, yes or not terminal.can_ask).carry_out(operation)
