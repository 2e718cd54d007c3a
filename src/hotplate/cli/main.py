"""Finds the command, runs it, and turns whatever goes wrong into a message and an exit code."""

import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

import click

from hotplate import __version__
from hotplate.model.errors import HotplateError, InputError, OperationError, closest
from hotplate.model.scrub import Scrubber
from .terminal import Terminal

SECTIONS = {
    "Stacks": ("validate", "plan", "apply", "destroy", "drift", "suspend", "resume", "scale"),
    "Looking at a stack": ("list", "show", "output", "events", "history", "graph", "inventory"),
    "Taking over and mending": ("adopt", "release", "import", "move", "forget", "state"),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        files = (Path(__file__).parent / "commands").glob("[a-z]*.py")
        return sorted(file.stem.rstrip("_") for file in files)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = f"{cmd_name}_" if cmd_name == "import" else cmd_name
        command: click.Command = importlib.import_module(f"{__package__}.commands.{module}").command
        command.name = cmd_name
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        known = self.list_commands(ctx)
        if args[0] not in known and not args[0].startswith("-") and not ctx.resilient_parsing:
            raise InputError(
                f"there is no command '{args[0]}'", hint=closest(args[0], known) or "see hotplate --help"
            )
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        names = self.list_commands(ctx)
        rest = [name for name in names if not any(name in section for section in SECTIONS.values())]
        for title, section in {**SECTIONS, "More": rest}.items():
            commands = [(name, self.get_command(ctx, name)) for name in section if name in names]
            if commands:
                with formatter.section(title):
                    formatter.write_dl([(f"{n:9}", c.get_short_help_str(64)) for n, c in commands if c])


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="\b\nExample:\n  hotplate apply web -t web.yaml --os-cloud sandbox",
)
@click.version_option(__version__, prog_name="hotplate", message="%(prog)s %(version)s")
def hotplate() -> None:
    """Apply Heat templates, Salt states and LXC profiles straight to a cloud or a host."""


def run(arguments: Sequence[str]) -> int:
    ours = arguments[: arguments.index("--")] if "--" in arguments else arguments
    terminal = Terminal(as_json="--json" in ours, debug="--debug" in ours)
    try:
        with terminal.logging():
            code = hotplate.main(list(arguments), "hotplate", standalone_mode=False, obj=terminal)
        return code if isinstance(code, int) else 0
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return InputError.exit_code
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f"see {context.command_path} --help" if context else None
        return terminal.fail(InputError(Scrubber().text(error.format_message()), hint=hint))
    except HotplateError as error:
        return terminal.fail(error)
    except (KeyboardInterrupt, click.Abort):
        return terminal.fail(OperationError("interrupted"))
    except Exception as error:
        hint = "this is a fault in Hotplate" + ("" if terminal.debug else "; --debug shows where")
        # Its text and its locals may hold secrets, so only its type and its place are shown.
        terminal.trace(error)
        return terminal.fail(OperationError(f"unexpected {type(error).__name__}", hint=hint))


def main() -> None:
    interrupted = False

    def say(text: bytes) -> None:
        with suppress(OSError):
            os.write(2, text)

    def on_signal(number: int, frame: FrameType | None) -> None:
        nonlocal interrupted
        if interrupted:
            say(
                b"\x1b[?25h\n" * os.isatty(2)
                + b"Stopped at once. The next run finds whatever was in flight.\n"
            )
            os._exit(OperationError.exit_code)
        interrupted = True
        say(b"\nStopping, and recording what is in flight. Ctrl-C again exits at once.\n")
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, on_signal)
    signal.signal(signal.SIGTERM, on_signal)
    # A run builds large graphs and frees next to nothing, so frequent collections are wasted.
    gc.set_threshold(100_000, 20, 100)
    code = run(sys.argv[1:])
    Terminal.flush()
    if interrupted:
        os._exit(code)  # without waiting for a request that hangs
    gc.freeze()
    sys.exit(code)
