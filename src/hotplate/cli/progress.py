"""Progress: a live display on a terminal, and plain lines anywhere else."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from hotplate.model.scrub import printable
from .plan_view import LOOKS
from .terminal import Line, Terminal, has_colour, render

if TYPE_CHECKING:
    from hotplate.model.records import Event

MOST_ROWS = 10
PAST = {action.value: looks[2] for action, looks in LOOKS.items()}


class Progress:
    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._running: dict[tuple[str, str], tuple[float, str]] = {}
        self._lock = threading.Lock()
        self._live: Any = None
        self._finished = 0
        self._total = 0
        self._held: list[Event] | None = None
        self._showing = threading.RLock()

    def expect(self, changes: int) -> None:
        self._total = self._finished + changes

    def pause(self) -> None:
        """Take the display down, before anything else is printed. The next event brings it back."""
        if self._live:
            self._live.stop()
            self._live = None

    @contextmanager
    def held(self) -> Iterator[None]:
        """While a question is on the screen, other steps go on, and what they tell is shown afterwards."""
        with self._showing:
            self.pause()
            self._held = events = list["Event"]()
        try:
            yield
        finally:
            with self._showing:
                self._held = None
                for event in events:
                    self._show(event)

    def show(self, event: "Event") -> None:
        with self._showing:
            if event.address:
                (self._show if self._held is None else self._held.append)(event)

    def _show(self, event: "Event") -> None:
        with self._lock:
            seconds = self._track(event)
        is_live = sys.stderr.isatty() and not self._terminal.debug
        if is_live and self._live is None:
            self._start()
        if is_live and event.status in ("started", "progress"):
            return
        line = _describe(event, seconds)
        if self._live:
            from rich.text import Text

            self._live.console.print(Text.from_ansi(render(line, has_colour(sys.stderr))), soft_wrap=True)
        else:
            self._terminal.aside(*line)

    def _track(self, event: "Event") -> float | None:
        key = (event.address, event.action)
        if event.status == "started":
            self._running[key] = event.time, ""
        elif event.status == "progress":
            for other in [other for other in self._running if other[0] == event.address]:
                self._running[other] = self._running[other][0], event.message
        else:
            self._finished += 1
            if key in self._running:
                return event.time - self._running.pop(key)[0]
        return None

    def _start(self) -> None:
        from rich.console import Console
        from rich.live import Live

        console = Console(file=sys.stderr, highlight=False)
        self._live = Live(
            console=console,
            get_renderable=self._frame,
            transient=True,
            refresh_per_second=8,
            redirect_stdout=False,
        )
        self._live.start()

    def _frame(self) -> Any:
        from rich.text import Text

        with self._lock:
            running = list(self._running.items())
        now = time.time()
        spinner = "|/-\\"[int(now * 8) % 4]
        rows = [
            f"{spinner} {action} {address}  {now - since:.0f} s  {message}".replace("\n", " ")
            for (address, action), (since, message) in running[:MOST_ROWS]
        ]
        if len(running) > MOST_ROWS:
            rows.append(f"  and {len(running) - MOST_ROWS} more")
        if self._total:
            rows.append(f"{min(self._finished, self._total)} of {self._total} done")
        return Text(printable("\n".join(rows)), no_wrap=True, overflow="ellipsis")


def _describe(event: "Event", seconds: float | None) -> Line:
    took = f" in {seconds:.1f} s" if seconds is not None else ""
    name = f"{event.address}: "
    if event.status == "started":
        return [name, f"{event.action} started", f": {event.message}" if event.message else ""]
    if event.status == "done":
        return [name, (PAST.get(event.action, f"{event.action} done"), "green"), (took, "dim")]
    if event.status == "failed":  # the cause is given once, at the end
        return [name, (f"{event.action} failed", "alarm")]
    if event.status == "skipped":
        return [name, (f"{event.action} skipped: {event.message}", "dim")]
    return [name, event.message]
