"""Runs Hotplate in a forked child that is sent SIGKILL at a chosen point.

The points are the moments before and after each request to the cloud and each write to the journal.
"""

import os
import re
import signal
import threading
import traceback
import warnings
from contextlib import nullcontext, suppress
from functools import partial

import requests

from hotplate import HotplateError
from hotplate.sandbox.transport import Adapter
from hotplate.store.sqlite import _FileLock

# Just after a write is where a careless tool loses track.
WRITE = r"after (POST|PUT|PATCH|DELETE) (?!.*/auth/tokens)"


class _Killer:
    def __init__(self, world, report, at, counting, in_flight):
        self._world, self._report, self._at, self._in_flight = world, report, at, in_flight
        self._counting, self._passed = counting, 0
        self._turn = threading.RLock()

    def point(self, label):
        with self._turn:
            os.write(self._report, f"{label}\n".encode())
            if not re.match(self._counting, label):
                return
            if self._passed == self._at:
                os.kill(os.getpid(), signal.SIGKILL)
            self._passed += 1

    def install(self):
        adapter = requests.adapters.HTTPAdapter if self._world.real else Adapter
        send, write = adapter.send, _FileLock.write

        def sending(itself, request, **options):
            label = f"{request.method} {request.path_url.partition('?')[0]}"
            # On the sandbox nothing else moves meanwhile, so that "before" and "after" are exact.
            with nullcontext() if self._world.real else self._turn:
                self.point(f"before {label}")
                if self._in_flight and re.search(self._in_flight, label):
                    self._world.sandbox.fail(request.method, "", late=True)
                    with suppress(requests.ConnectionError):
                        send(itself, request, **options)
                    self._at = self._passed
                    self.point(f"during {label}")
                reply = send(itself, request, **options)
                self.point(f"after {label}")
                return reply

        async def writing(itself, *arguments, **options):
            self.point("before a journal write")
            await write(itself, *arguments, **options)
            self.point("after a journal write")

        adapter.send, _FileLock.write = sending, writing


def run_until(world, work, at=None, *, counting="", in_flight=None, may_fail=False):
    """Gives the labels of the points that it reached, and whether it was killed at the last.

    `at` counts the points whose labels match `counting`. `in_flight` kills it at the first request that matches, which lands at `world.sandbox.release()`.
    """
    reading, report = os.pipe()

    def doomed():
        _Killer(world, report, at, counting, in_flight).install()
        with suppress(HotplateError) if may_fail else nullcontext():
            work()

    child = _fork(doomed)
    os.close(report)
    with open(reading) as pipe:
        labels = pipe.read().splitlines()
    code = _wait(child)
    assert code in (0, -signal.SIGKILL), "it failed by itself: see its standard error"
    return labels, code != 0


def in_children(jobs):
    """Starts them all at the same moment, each in a process. Gives the small numbers that they return."""
    gate, opener = os.pipe()

    def once_open(job):
        os.close(opener)
        os.read(gate, 1)
        return job()

    children = [_fork(partial(once_open, job)) for job in jobs]
    os.close(opener)
    os.close(gate)
    return [_wait(child) for child in children]


def _fork(work):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # other threads are idle
        if child := os.fork():
            return child
    code = 255
    try:
        code = work() or 0
    except BaseException:
        os.write(2, traceback.format_exc().encode())
    finally:
        os._exit(code)


def _wait(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
