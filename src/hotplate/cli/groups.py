"""The root command, and what makes a function a command. Click drops `_command` from a name."""

from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import click

from hotplate import __version__
from hotplate.model.errors import InputError, closest
from .terminal import pass_terminal

SECTIONS = {
    "Stacks": (
        "validate",
        "plan",
        "apply",
        "proceed",
        "destroy",
        "drift",
        "suspend",
        "resume",
        "scale",
        "signal",
        "snapshot",
    ),
    "Looking at a stack": ("list", "show", "output", "inputs", "events", "history", "graph", "inventory"),
    "Taking over and mending": ("capture", "adopt", "release", "import", "move", "forget", "state"),
}
# `main.run` looks for these itself, since they also say how to report a faulty command line.
_EVERYWHERE = {"--json": "Print one JSON document.", "--debug": "Show each request, and tracebacks."}


def _epilog(*examples: str) -> str:
    return f"\b\nExample{'s' * (len(examples) > 1)}:\n" + "\n".join(f"  {example}" for example in examples)


class Group(click.Group):
    def add(self, *examples: str, name: str | None = None) -> Callable[[Callable[..., Any]], None]:
        """A command with `--json` and `--debug`. Its function gets the Terminal first, and may give an exit code."""

        def register(function: Callable[..., Any]) -> None:
            made = self.command(name, epilog=_epilog(*examples))(pass_terminal(function))
            for flag, text in _EVERYWHERE.items():
                made.params.append(click.Option([flag], is_flag=True, expose_value=False, help=text))

        return register

    def add_group(self, name: str, summary: str, *examples: str) -> "Group":
        self.add_command(group := Group(name, help=summary, epilog=_epilog(*examples)))
        return group


def _modules(command: str = "") -> Iterator[str]:
    """Every module of commands, after those that are likeliest to have this one."""
    package = f"{__package__}.commands"
    if command.isalpha() and find_spec(f"{package}.{command}"):
        yield f"{package}.{command}"
    yield f"{package}.stacks"
    from pkgutil import iter_modules

    yield from (found.name for found in iter_modules(import_module(package).__path__, f"{package}."))


class _Root(Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        modules = _modules(cmd_name)
        while cmd_name not in self.commands and (module := next(modules, None)):
            import_module(module)
        return self.commands.get(cmd_name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        for module in _modules():
            import_module(module)
        return sorted(self.commands)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if not self.get_command(ctx, args[0]) and not args[0].startswith("-") and not ctx.resilient_parsing:
            hint = closest(args[0], self.commands) or "see hotplate --help"
            raise InputError(f"there is no command '{args[0]}'", hint=hint)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        rest = sorted(set(self.list_commands(ctx)).difference(*SECTIONS.values()))
        for title, names in {**SECTIONS, "More": rest}.items():
            with formatter.section(title):
                formatter.write_dl([(f"{n:9}", self.commands[n].get_short_help_str(64)) for n in names])


@click.group(
    "hotplate",
    cls=_Root,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=_epilog("hotplate apply web -t web.yaml --os-cloud sandbox"),
)
@click.version_option(__version__, prog_name="hotplate", message="%(prog)s %(version)s")
def root() -> None:
    """Apply Heat templates, Salt states and LXC profiles straight to a cloud or a host."""
