from functools import partial

import click

import hotplate
from .. import options
from ..review import Review
from ..terminal import Terminal


@options.command("hotplate forget web data_volume --os-cloud mycloud")
@options.stack(writes=True)
@click.argument("address")
@options.yes_on_terminal
@click.option("--allow-data-loss", is_flag=True, help="Also if the record is all that holds a secret.")
def command(
    terminal: Terminal, stack: "hotplate.Stack", review: Review, address: str, allow_data_loss: bool
) -> None:
    """Drop a resource's record, and leave its object in the cloud."""
    from hotplate.stacks.forget import forget

    operation = partial(forget, stack, address, allow_data_loss=allow_data_loss)
    review.yes |= not terminal.can_ask
    review.carry_out(operation)
