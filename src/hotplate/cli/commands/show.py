import sys

import hotplate
from .. import options
from ..terminal import Terminal


@options.command("hotplate show web --os-cloud mycloud")
@options.stack()
def command(terminal: Terminal, stack: "hotplate.Stack") -> None:
    """List a stack's resources, with their ids and live status."""
    resources = stack.resources()
    if terminal.as_json:
        terminal.document({"stack": stack.name, "resources": [resource.to_json() for resource in resources]})
        return
    rows = [
        (
            entry.address + ("" if entry.current else " (old)"),
            entry.type.removeprefix("OS::"),
            entry.status,
            entry.id or "-",
        )
        for entry in resources
    ]
    header = ("Address", "Type", "Status", "Id")
    width = sum(max(map(len, column)) + 2 for column in zip(header, *rows, strict=True)) - 2
    if sys.stdout.isatty() and width > terminal.width:
        terminal.table(header, [(*row[:3], row[3][:8] + "..." * (len(row[3]) > 8)) for row in rows])
        terminal.say(("Ids are shortened to fit; --json or a pipe gives them whole.", "dim"))
    else:
        terminal.table(header, rows)
