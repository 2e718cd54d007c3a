"""Everything that the command line prints goes through here."""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TextIO

import click

from hotplate.model.errors import HotplateError, OperationError, Problem, Refused
from hotplate.model.scrub import printable

# A line is pieces of text, each with a style from here or "". Text never carries escapes of its own.
Line = Sequence[str | tuple[str, str]]
STYLES: dict[str, dict[str, Any]] = {
    "bold": {"bold": True},
    "dim": {"dim": True},
    "alarm": {"bold": True, "fg": "red"},
    **{colour: {"fg": colour} for colour in ("red", "green", "yellow", "magenta", "cyan")},
}


class Terminal:
    """With `as_json`, standard output gets exactly one document and text goes to standard error."""

    def __init__(self, *, as_json: bool = False, debug: bool = False) -> None:
        self.as_json = as_json
        self.debug = debug
        self.on_failure: dict[str, Any] = {}  # what the JSON document holds besides `errors`

    @property
    def width(self) -> int:
        return shutil.get_terminal_size((100, 24)).columns

    def say(self, *line: str | tuple[str, str]) -> None:
        """A line of the command's answer."""
        self.say_all([line])

    def say_all(self, lines: Iterable[Line]) -> None:
        _write(sys.stderr if self.as_json else sys.stdout, lines)

    def aside(self, *line: str | tuple[str, str]) -> None:
        """A line that is not the answer, such as progress."""
        _write(sys.stderr, [line])

    def raw(self, text: str) -> None:
        """A value that was asked for. A pipe gets it unaltered."""
        _emit(sys.stdout, printable(text) if sys.stdout.isatty() else text)

    def document(self, document: Any) -> None:
        _emit(sys.stdout, json.dumps(document, indent=2) + "\n")

    def summary(self, document: Any) -> None:
        """What `--json` adds to a command that has said all in words."""
        if self.as_json:
            self.document(document)

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        cells = [[printable(cell).replace("\n", " ") for cell in row] for row in (header, *rows)]
        widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        self.say_all([[(lines[0], "bold")], *([line] for line in lines[1:])])

    def wrapped(self, label: str, style: str, text: str, stream: TextIO | None = None) -> Iterator[Line]:
        """Wrapped for a terminal, and left whole for a log, where people search for it."""
        lines = text.splitlines() or [""]
        if (stream or sys.stderr).isatty():
            width = max(self.width - len(label) - 1, 30)
            lines = [
                piece
                for line in lines
                for piece in textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False)
                or [""]
            ]
        for number, line in enumerate(lines):
            yield [(label, style) if number == 0 else " " * len(label), line]

    def notices(self, notices: Iterable[str]) -> None:
        self.say_all(
            line for notice in notices for line in self.wrapped("note: ", "cyan", notice, sys.stdout)
        )

    def _problems(self, label: str, style: str, problems: Iterable[Problem]) -> None:
        for problem in problems:
            text = ": ".join(part for part in (str(problem.place), problem.address, problem.message) if part)
            _write(sys.stderr, self.wrapped(f"{label}: ", style, text))
            if problem.hint:
                _write(sys.stderr, self.wrapped("hint: ".rjust(len(label) + 2), "dim", problem.hint))

    def warn(self, *problems: Problem) -> None:
        self._problems("warning", "yellow", problems)

    def errors(self, problems: Iterable[Problem]) -> None:
        self._problems("error", "alarm", problems)

    def fail(self, error: HotplateError) -> int:
        self._problems("note", "cyan", map(Problem, error.notices))
        self.errors(error.problems)
        notices = {"notices": list(error.notices)} if error.notices else {}
        if self.as_json:
            with suppress(OperationError):
                self.document(
                    {
                        **self.on_failure,
                        **notices,
                        "errors": [problem.to_json() for problem in error.problems],
                    }
                )
        return error.exit_code

    def trace(self, error: BaseException) -> None:
        if self.debug:
            import traceback

            _write(sys.stderr, ([line.rstrip()] for line in traceback.format_tb(error.__traceback__)))

    @property
    def can_ask(self) -> bool:
        return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()

    def confirm(self, question: str, *, in_full: bool = False) -> bool:
        """With `in_full`, only the whole word will do."""
        if not self.can_ask:
            raise Refused(
                "there is no terminal to ask on, so nothing was changed", hint="to approve, add --yes"
            )
        self.flush()
        _emit(sys.stderr, f"{question} " + ("Type 'yes' to go on: " if in_full else "[y/N] "))
        return sys.stdin.readline().strip().lower() in (("yes",) if in_full else ("y", "yes"))

    def ask_secret(self, question: str) -> str:
        import getpass

        return getpass.getpass(printable(f"{question}: "), sys.stderr)

    @contextmanager
    def logging(self) -> Iterator[None]:
        """Only our own loggers: those of the libraries can print credentials."""
        if not self.debug:
            yield
            return
        import logging

        terminal = self

        class Handler(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                terminal.aside((f"debug: {record.getMessage()}", "dim"))
                if record.exc_info and record.exc_info[1]:
                    terminal.trace(record.exc_info[1])

        logger, handler = logging.getLogger("hotplate"), Handler()
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG)
        try:
            yield
        finally:
            logger.removeHandler(handler)
            logger.setLevel(logging.NOTSET)

    @staticmethod
    def flush() -> None:
        for stream in (sys.stdout, sys.stderr):
            _emit(stream, "")


pass_terminal = click.make_pass_decorator(Terminal, ensure=True)


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def render(line: Line, colour: bool) -> str:
    pieces = ((piece, "") if isinstance(piece, str) else piece for piece in line)
    return "".join(
        click.style(printable(text), **STYLES[style]) if colour and style else printable(text)
        for text, style in pieces
    )


def _write(stream: TextIO, lines: Iterable[Line]) -> None:
    colour = has_colour(stream)
    _emit(stream, "".join(render(line, colour) + "\n" for line in lines))


def _emit(stream: TextIO, text: str) -> None:
    """Neither a reader that has gone away, as `head` does, nor a log that is full must stop an apply.

    But an answer that could not be written is a failure.
    """
    try:
        try:
            stream.write(text)
        except UnicodeEncodeError:
            stream.write(text.encode(stream.encoding, "backslashreplace").decode(stream.encoding))
        stream.flush()
    except OSError as error:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            raise OperationError(f"cannot write to standard output: {error.strerror}") from None
