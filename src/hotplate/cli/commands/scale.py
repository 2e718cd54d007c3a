from functools import partial

import click

import hotplate
from .. import options
from ..review import Review
from ..terminal import Terminal


@options.command("hotplate scale web workers 5", "hotplate scale web workers 2 --yes --allow-data-loss")
@options.stack(writes=True, resolves_names=True)
@click.argument("address")
@click.argument("size", metavar="N", type=click.IntRange(0))
@options.yes
@options.consent_and_time
def command(
    terminal: Terminal,
    stack: "hotplate.Stack",
    review: Review,
    address: str,
    size: int,
    allow_data_loss: bool,
    allow_data_loss_in: tuple[str, ...],
    timeout: float | None,
) -> None:
    """Give a group of a stack N members.

    The next apply of a template returns it to the size written there, if there is one.
    """
    from hotplate.stacks.scale import scale

    review.carry_out(
        partial(scale, stack, address, size),
        allow_data_loss=allow_data_loss or allow_data_loss_in,
        timeout=timeout and timeout * 60,
    )
