"""Runs a function in a worker process that gives it little time and memory.

Jinja's sandbox keeps a template from files and code, but not from `'x' * 10**10` or loops inside loops.
A regular expression that backtracks without end holds the interpreter's lock, so not even Ctrl-C stops it.

The worker is a new interpreter: a fork would inherit the locks that our other threads hold, and
`multiprocessing` would run the user's script again. It starts on first use, and ends when we do.
"""

import atexit
import os
import pkgutil
import resource
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

from hotplate.model.errors import OperationError

SECONDS = 1.5  # of the processor's time, so a busy machine makes no difference
MEBIBYTES = 200
_MAIN = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"


class OutOfTime(Exception):
    pass


class _Worker:
    def __init__(self) -> None:
        import subprocess
        from multiprocessing.connection import Pipe

        self.user = os.geteuid()
        self.pipe, theirs = Pipe()
        argv = [sys.executable, "-c", _MAIN, *map(str, sys.path), str(Path(__file__).parents[2])]
        quiet = subprocess.DEVNULL
        with theirs:  # In a session of its own, so that Ctrl-C reaches only us.
            self.process = subprocess.Popen(
                argv, stdin=theirs.fileno(), stdout=quiet, stderr=quiet, start_new_session=True
            )


_worker: _Worker | None = None
_lock = threading.Lock()


def confined(function: str, *arguments: Any) -> Any:
    """Calls `module:name`, which only the worker need import. Gives its result, or raises its exception.

    It may meet OutOfTime and MemoryError. If it had to be killed, OutOfTime is raised here.
    """
    global _worker
    folder = "/"
    with suppress(OSError):
        folder = os.getcwd()
    with _lock:
        if _worker and (_worker.process.poll() is not None or _worker.user != os.geteuid()):
            _stop()
        try:
            _worker = _worker or _Worker()
            _worker.pipe.send((function, arguments, folder, SECONDS))
            result, error = _worker.pipe.recv()
        except (EOFError, OSError) as failure:
            code = _worker and _worker.process.wait()
            _stop()
            if code == -signal.SIGVTALRM:
                raise OutOfTime from None
            cause = failure if code is None else f"it ended with the code {code}"
            raise OperationError(f"the worker process '{sys.executable}' failed: {cause}") from None
        except BaseException:
            _stop()
            raise
    if error:
        raise error
    return result


@atexit.register
def _stop() -> None:
    global _worker
    if worker := _worker:
        _worker = None
        worker.process.kill()
        worker.process.wait()
        worker.pipe.close()


def _disown() -> None:
    """Salt forks, and its child must neither use our worker nor keep it alive."""
    global _worker, _lock
    if _worker:
        _worker.pipe.close()
        _worker.process.poll()  # which finds that it is not this process's to wait for
    _worker, _lock = None, threading.Lock()


os.register_at_fork(after_in_child=_disown)


def serve() -> None:
    """The worker's side. It ends with EOFError."""
    from multiprocessing.connection import Connection

    pipe: Connection[Any, Any] = Connection(0)
    while True:
        name, arguments, folder, seconds = pipe.recv()
        function = pkgutil.resolve_name(name)
        with suppress(OSError):
            os.chdir(folder)
        try:
            with _limited(seconds):
                answer: tuple[Any, Exception | None] = function(*arguments), None
        except Exception as error:
            answer = None, error.with_traceback(None)
        pipe.send(answer)


@contextmanager
def _limited(seconds: float) -> Iterator[None]:
    def out_of_time(*_: object) -> NoReturn:
        raise OutOfTime

    usual = resource.getrlimit(resource.RLIMIT_AS)
    with suppress(OSError, ValueError), open("/proc/self/statm") as sizes:
        in_use = int(sizes.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + (MEBIBYTES << 20), usual[1]))
    signal.signal(signal.SIGPROF, out_of_time)
    signal.signal(signal.SIGVTALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    # One long operation in C never gets to the handler, so a second timer kills.
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds + 0.15)
    try:
        yield
    finally:
        for timer in (signal.ITIMER_VIRTUAL, signal.ITIMER_PROF):
            signal.setitimer(timer, 0)
        resource.setrlimit(resource.RLIMIT_AS, usual)
