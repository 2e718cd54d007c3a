import click

from .. import options
from ..terminal import Terminal


@options.command('eval "$(hotplate completion bash)"', "hotplate completion fish | source")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def command(terminal: Terminal, shell: str) -> None:
    """Print the script that turns on a shell's tab completion."""
    from click.shell_completion import get_completion_class

    completion = get_completion_class(shell)
    assert completion
    root = click.get_current_context().find_root().command
    script = completion(root, {}, "hotplate", "_HOTPLATE_COMPLETE").source()
    if terminal.as_json:
        terminal.document({"script": script})
    else:
        terminal.raw(script + "\n")
