from functools import partial
from typing import Any

import click

import hotplate
from .. import options
from ..groups import root
from ..review import Review
from ..terminal import Terminal
from .looking import local_time, utc_time

CREATE = "hotplate snapshot create web before-upgrade"
RESTORE = "hotplate snapshot restore web before-upgrade"

group = root.add_group("snapshot", "Copy a stack's disks and volumes, and go back to them.", CREATE, RESTORE)


@group.add(CREATE)
@options.stack(writes=True)
@click.argument("name", required=False)
@options.yes_on_terminal
def create_command(terminal: Terminal, stack: "hotplate.Stack", review: Review, name: str | None) -> None:
    """Copy its servers' disks and its volumes, while they run."""
    review.yes |= not terminal.can_ask
    review.carry_out(partial(stack.create_snapshot, name))


@group.add("hotplate snapshot list web")
@options.stack()
def list_command(terminal: Terminal, stack: "hotplate.Stack") -> None:
    """List a stack's snapshots, oldest first."""
    found = stack.snapshots()
    if terminal.as_json:
        entries = [{**vars(entry), "created": utc_time(entry.created)} for entry in found]
        terminal.document({"stack": stack.name, "snapshots": entries})
    elif found:
        rows = [
            (e.name, local_time(e.created), "complete" if e.complete else "incomplete", ", ".join(e.copies))
            for e in found
        ]
        terminal.table(("Snapshot", "Created", "Status", "Of"), rows)
    else:
        terminal.say("There are no snapshots.")


@group.add(RESTORE)
@options.stack(writes=True, resolves_names=True)
@click.argument("name")
@options.together(options.snapshot, options.quota_check, options.yes, options.consent_and_time)
def restore_command(
    terminal: Terminal, stack: "hotplate.Stack", review: Review, name: str, **given: Any
) -> None:
    """Show the plan, ask, and go back to a snapshot's data and inputs."""
    limits = options.take_consent_and_time(given)
    review.carry_out(partial(stack.restore_snapshot, name), **limits, **given)


@group.add("hotplate snapshot delete web before-upgrade")
@options.stack(writes=True)
@click.argument("name")
@options.yes
def delete_command(terminal: Terminal, stack: "hotplate.Stack", review: Review, name: str) -> None:
    """Delete a snapshot's copies."""
    review.carry_out(partial(stack.delete_snapshot, name))
