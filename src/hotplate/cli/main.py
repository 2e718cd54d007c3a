"""Runs a command, and turns whatever goes wrong into a message and an exit code."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from types import FrameType

import click

from hotplate.model.errors import HotplateError, InputError, OperationError
from hotplate.model.scrub import Scrubber
from .commands import root
from .terminal import Terminal


def run(arguments: Sequence[str]) -> int:
    ours = arguments[: arguments.index("--")] if "--" in arguments else arguments
    terminal = Terminal(as_json="--json" in ours, debug="--debug" in ours)
    try:
        with terminal.logging():
            code = root.main(list(arguments), "hotplate", standalone_mode=False, obj=terminal)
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
    os._exit(code)  # without taking the interpreter apart, or waiting for a request that hangs
