from typing import Any

import hotplate
from .. import options
from ..terminal import Terminal
from ..times import local_time, utc_time

ADDRESSES_SHOWN = 3


@options.command("hotplate history web --os-cloud mycloud")
@options.stack()
def command(terminal: Terminal, stack: "hotplate.Stack") -> None:
    """List the runs that wrote to a stack: who, when and what."""
    from hotplate.stacks import history
    from hotplate.stacks.stack import in_session

    runs = in_session(stack, history.runs)
    if terminal.as_json:
        entries = [
            {**run, "started": utc_time(run["started"]), "ended": run["ended"] and utc_time(run["ended"])}
            for run in runs
        ]
        terminal.document({"stack": stack.name, "runs": entries})
        return
    rows = [
        (
            str(run["number"]),
            local_time(run["started"]),
            f"{run['by'].partition(' (')[0]} as {run['user']}",
            run["operation"] + (f" {run['template']}" if run["operation"] == "apply" else ""),
            run["status"],
            _changes(run),
        )
        for run in runs
    ]
    terminal.table(("Run", "Started", "By", "Command", "Result", "Changes"), rows)


def _changes(run: dict[str, Any]) -> str:
    parts = []
    for action, count in run["counts"].items():
        addresses = [change["address"] for change in run["changes"] if change["action"] == action]
        is_short = count == len(addresses) <= ADDRESSES_SHOWN
        parts.append(f"{action} {', '.join(addresses) if is_short else f'{count} resources'}")
    return ("planned: " if parts and not run["ended"] else "") + ("; ".join(parts) or "none")
