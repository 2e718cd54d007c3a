import hotplate
from .. import options
from ..terminal import Terminal
from ..times import local_time, utc_time


@options.command("hotplate events web --os-cloud mycloud")
@options.stack()
def command(terminal: Terminal, stack: "hotplate.Stack") -> None:
    """Show what has happened to a stack, oldest first."""
    events = stack.events()
    if terminal.as_json:
        entries = [{**event.to_json(), "time": utc_time(event.time)} for event in events]
        terminal.document({"stack": stack.name, "events": entries})
        return
    rows = [
        (local_time(event.time), event.address or "(stack)", f"{event.action} {event.status}", event.message)
        for event in events
    ]
    terminal.table(("Time", "Address", "Event", ""), rows)
