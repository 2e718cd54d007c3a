"""The commands that only look at stacks."""

import sys
import time
from typing import Any

import click

import hotplate
from hotplate.model.values import to_json
from .. import options
from ..groups import root
from ..review import show_values
from ..terminal import Terminal

ADDRESSES_SHOWN = 3


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def utc_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


@root.add("hotplate list --os-cloud mycloud")
@options.os_cloud
@options.state
def list_command(terminal: Terminal, cloud: str | None, state: str | None) -> None:
    """List the stacks of the cloud's project."""
    stacks = hotplate.list_stacks(cloud=cloud, state=state)
    if terminal.as_json:
        entries = [
            {**vars(stack), "created": utc_time(stack.created), "updated": utc_time(stack.updated)}
            for stack in stacks
        ]
        terminal.document({"stacks": entries})
    elif stacks:
        rows = [
            (stack.name, stack.status, local_time(stack.updated), ",".join(stack.tags)) for stack in stacks
        ]
        terminal.table(("Stack", "Status", "Updated", "Tags"), rows)
    else:
        terminal.say("There are no stacks.")


@root.add("hotplate inputs web", "hotplate inputs web --run 12 --json")
@options.stack()
@click.option("--run", type=click.IntRange(1), metavar="RUN", help="Those of an earlier run.")
def inputs_command(terminal: Terminal, stack: "hotplate.Stack", run: int | None) -> None:
    """Print a stack's template, files and parameters, masked."""
    inputs = stack.inputs(run)
    if terminal.as_json:
        terminal.document({"stack": stack.name, **to_json(vars(inputs))})
        return
    roles = {inputs.template: "template", **dict.fromkeys(inputs.environments, "environment")}
    for name, role in (roles | {name: "file" for name in inputs.files if name not in roles}).items():
        terminal.say((f"# {role}: {name}", "bold"))
        terminal.say_all([line] for line in (*inputs.files[name].splitlines(), ""))
    for title, values in (("parameters", inputs.parameters), ("sizes from scale", inputs.sizes)):
        if values:
            terminal.say((f"# {title}", "bold"))
            show_values(terminal, dict(values))


def _show_one(terminal: Terminal, stack: "hotplate.Stack", address: str) -> None:
    found = stack.resource(address)
    if terminal.as_json:
        terminal.document({"stack": stack.name, **found.to_json()})
        return
    terminal.say((found.address, "bold"), "  ", (found.type, "dim"))
    about = {
        "id": found.id,
        "status": found.status,
        "in": found.where,
        "protect": found.protected,
        "ignore": list(found.ignored),
    }
    show_values(terminal, {key: value for key, value in about.items() if value}, "  ")
    for title, values in (("Properties", found.fields), ("Resource metadata", found.metadata)):
        if values:
            terminal.say((title, "bold"))
            show_values(terminal, dict(values), "  ")


@root.add("hotplate show web --os-cloud mycloud", "hotplate show web workers/0")
@options.stack()
@click.argument("address", required=False)
def show_command(terminal: Terminal, stack: "hotplate.Stack", address: str | None) -> None:
    """List a stack's resources, or show one with its live fields."""
    if address is not None:
        _show_one(terminal, stack, address)
        return
    resources = stack.resources()
    if terminal.as_json:
        terminal.document({"stack": stack.name, "resources": [resource.to_json() for resource in resources]})
        return
    rows = [
        (
            entry.address
            + ("" if entry.current else " (old)")
            + (f" (in {entry.where})" if entry.where else ""),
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


@root.add("hotplate output web", "ssh ubuntu@$(hotplate output web address)")
@options.stack()
@click.argument("key", required=False)
def output_command(terminal: Terminal, stack: "hotplate.Stack", key: str | None) -> None:
    """Print a stack's outputs, read live and unmasked.

    With KEY, only its value is printed: text as it is, and anything else as JSON.
    """
    from hotplate.stacks import queries
    from hotplate.stacks.stack import in_session

    values, faults = in_session(stack, lambda session: queries.outputs(session, key))
    terminal.warn(*faults)
    if terminal.as_json:
        terminal.document(values)
    elif key is None:
        show_values(terminal, values)
    elif isinstance(values[key], str):
        terminal.raw(values[key].removesuffix("\n") + "\n")
    else:
        terminal.document(values[key])


@root.add("hotplate events web --os-cloud mycloud")
@options.stack()
def events_command(terminal: Terminal, stack: "hotplate.Stack") -> None:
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


@root.add("hotplate history web --os-cloud mycloud")
@options.stack()
def history_command(terminal: Terminal, stack: "hotplate.Stack") -> None:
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
            f"{run['operation']} {run['template'] if run['operation'] == 'apply' else run.get('policy', '')}".strip(),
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
    if "protect" in run:
        parts.append(f"protect {', '.join(run['protect']) or 'nothing'}")
    if "ignore" in run:
        ignored = (f"{', '.join(names)} of {pattern}" for pattern, names in run["ignore"].items())
        parts.append(f"ignore {', '.join(ignored) or 'nothing'}")
    if "clouds" in run:
        placed = (f"{address} on {name}" for address, name in run["clouds"].items())
        parts.append(f"clouds: {', '.join(placed) or 'only its own'}")
    return ("planned: " if parts and not run["ended"] else "") + ("; ".join(parts) or "none")


@root.add("hotplate graph web", "hotplate graph web -t web.yaml --format html > web.html")
@options.stack(resolves_names=True)
@options.template()
@options.inputs
@options.output_format("mermaid", "html", help="By default, mermaid.")
def graph_command(terminal: Terminal, stack: "hotplate.Stack", form: str | None, **inputs: Any) -> None:
    """Draw a stack, coloured by what a plan would do.

    Without -t, the stack's own template is planned. Nothing is changed.
    """
    from ..diagrams.mermaid import mermaid
    from ..diagrams.page import page

    boxes = stack.graph(**inputs)
    if terminal.as_json:
        terminal.document({"stack": stack.name, "resources": [vars(box) for box in boxes]})
    else:
        terminal.raw(page(stack.name, boxes) if form == "html" else mermaid(boxes))
