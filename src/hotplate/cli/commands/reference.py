"""The commands that describe Hotplate to people, editors and shells."""

import textwrap
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from ..groups import root
from ..terminal import Terminal

if TYPE_CHECKING:
    from hotplate.hot.reference.catalog import TypeInfo

STYLES = {"update": "yellow", "resize": "magenta", "rebuild": "red", "replace": "red", "refused": "dim"}


def _complete(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    from hotplate.hot.reference.catalog import declarations

    return [name for name in declarations() if name.startswith(start)]


@root.add("hotplate types", "hotplate types OS::Nova::Server")
@click.argument("name", metavar="[TYPE]", required=False, shell_complete=_complete)
def types_command(terminal: Terminal, name: str | None) -> None:
    """List the resource types, or describe one."""
    from hotplate.hot.reference.catalog import describe, describe_all

    if name and terminal.as_json:
        terminal.document(asdict(describe(name)))
    elif name:
        _show(terminal, describe(name))
    elif terminal.as_json:
        terminal.document(
            {"types": [{"name": info.name, "summary": info.summary} for info in describe_all()]}
        )
    else:
        types = describe_all()
        room = max(terminal.width - max(len(info.name) for info in types) - 2, 30)
        terminal.table(
            ("Type", ""),
            [(info.name, textwrap.shorten(info.summary, room, placeholder="...")) for info in types],
        )


def _show(terminal: Terminal, info: "TypeInfo") -> None:
    def paragraph(text: str, indent: str, style: str = "") -> None:
        lines = textwrap.wrap(text, min(terminal.width, 100), initial_indent=indent, subsequent_indent=indent)
        terminal.say_all([(line, style)] for line in lines)

    terminal.say((info.name, "bold"))
    paragraph(" ".join(info.description.split()), "  ")
    terminal.say_all([[], [("Properties", "bold")]] if info.properties else [])
    for entry in info.properties:
        indent = "  " * (1 + 2 * entry.name.count("."))
        change = entry.change if entry.change in ("refused", "") else f"on change: {entry.change}"
        name = entry.name.rpartition(".")[2]
        terminal.say(
            indent, (name, "bold"), f" ({entry.type})", (f"  {change}".rstrip(), STYLES.get(entry.change, ""))
        )
        paragraph(entry.notes, indent + "  ", "dim")
    terminal.say_all([[], [("Attributes", "bold")]])
    for name, text in info.attributes.items():
        terminal.say("  ", (name, "bold"))
        paragraph(text, "    ", "dim")
    terminal.say_all([[], [("Example", "bold")], *([f"  {line}"] for line in info.example.splitlines())])


@root.add("hotplate schema > hot.schema.json", "hotplate schema --environment > environment.schema.json")
@click.option("--environment", is_flag=True, help="That of environment files.")
def schema_command(terminal: Terminal, environment: bool) -> None:
    """Print a JSON Schema of templates, for editors."""
    from hotplate.hot.reference.schema import environment_schema, template_schema

    terminal.document(environment_schema() if environment else template_schema())


@root.add('eval "$(hotplate completion bash)"', "hotplate completion fish | source")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion_command(terminal: Terminal, shell: str) -> None:
    """Print the script that turns on a shell's tab completion."""
    from click.shell_completion import get_completion_class

    completion = get_completion_class(shell)
    assert completion
    script = completion(root, {}, "hotplate", "_HOTPLATE_COMPLETE").source()
    if terminal.as_json:
        terminal.document({"script": script})
    else:
        terminal.raw(script + "\n")
