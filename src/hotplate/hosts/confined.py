"""Runs a function in a child process that has little time and memory.

Jinja's sandbox keeps a template from files and code, but not from `'x' * 10**10` or loops inside loops.
A regular expression that backtracks without end holds the interpreter's lock, so not even Ctrl-C stops it.
"""

import os
import pickle
import resource
import signal
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, TypeVar

T = TypeVar("T")

SECONDS = 1.5  # of the processor's time, so a busy machine makes no difference
MEBIBYTES = 200


class OutOfTime(Exception):
    pass


def confined(work: Callable[[], T]) -> T:
    """`work` may meet OutOfTime and MemoryError. If it had to be killed, OutOfTime is raised here."""
    reader, writer = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about threads, which the child has no use for
        child = os.fork()
    if child == 0:
        _serve(work, writer)
    os.close(writer)
    try:
        with open(reader, "rb") as pipe:
            answer = pipe.read()
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    finally:
        _, status = os.waitpid(child, 0)
    if status != 0:
        raise OutOfTime
    result: T = pickle.loads(answer)
    return result


def _serve(work: Callable[[], object], writer: int) -> NoReturn:
    code = 1
    try:
        _limit()
        result = work()
        for timer in (signal.ITIMER_PROF, signal.ITIMER_VIRTUAL):
            signal.setitimer(timer, 0)
        with open(writer, "wb") as pipe:
            pipe.write(pickle.dumps(result))
        code = 0
    finally:
        os._exit(code)


def _limit() -> None:
    def out_of_time(*_: object) -> NoReturn:
        raise OutOfTime

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGVTALRM):
        signal.signal(number, signal.SIG_DFL)
    signal.signal(signal.SIGPROF, out_of_time)
    signal.setitimer(signal.ITIMER_PROF, SECONDS)
    # One long operation in C never gets to the handler, so a second timer kills.
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS + 0.15)
    with suppress(OSError, ValueError), open("/proc/self/statm") as sizes:
        in_use = int(sizes.read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + (MEBIBYTES << 20),) * 2)
