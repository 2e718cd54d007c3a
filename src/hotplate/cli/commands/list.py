from .. import options
from ..terminal import Terminal
from ..times import local_time, utc_time


@options.command("hotplate list --os-cloud mycloud")
@options.os_cloud
@options.state
def command(terminal: Terminal, cloud: str | None, state: str | None) -> None:
    """List the stacks of the cloud's project."""
    from hotplate import list_stacks

    stacks = list_stacks(cloud=cloud, state=state)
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
