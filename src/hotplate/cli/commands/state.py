import click

import hotplate
from .. import options
from ..review import Review
from ..terminal import Terminal

EXPORT = "hotplate state export web web.json --remove"
IMPORT = "hotplate state import web web.json --state swift://hotplate"


@click.group(epilog=options.epilog(EXPORT, IMPORT))
def command() -> None:
    """Back up a stack's state, or move it to another store."""


@command.add_command
@options.command(EXPORT, name="export")
@options.stack(writes=True)
@click.argument("file", type=options.FILE)
@click.option(
    "--remove", is_flag=True, help="Then take the stack out of this store, so that only one has it."
)
def export(terminal: Terminal, stack: "hotplate.Stack", review: Review, file: str, remove: bool) -> None:
    """Write a stack's state, secrets included, to a private file."""
    from hotplate.stacks.transfer import export_state

    count = export_state(stack, file, remove=remove)
    _report(terminal, stack, count, f"written to {file}" + ", and removed from this store" * remove)


@command.add_command
@options.command(IMPORT, name="import")
@options.stack(writes=True)
@click.argument("file", type=options.FILE)
@click.option("--overwrite", is_flag=True, help="Even if this store already has the stack.")
@click.option("--allow-data-loss", is_flag=True, help="Even if that has secrets which the file lacks.")
def import_(terminal: Terminal, stack: "hotplate.Stack", review: Review, file: str, **consent: bool) -> None:
    """Put an exported state into a store."""
    from hotplate.stacks.transfer import import_state

    _report(terminal, stack, import_state(stack, file, **consent), "imported")


def _report(terminal: Terminal, stack: "hotplate.Stack", count: int, what: str) -> None:
    terminal.say(f"Stack {stack.name}: {count} record{'s' * (count != 1)} {what}.")
    terminal.summary({"stack": stack.name, "records": count})
