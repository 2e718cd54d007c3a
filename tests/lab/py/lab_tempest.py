"""Runs Heat's Tempest plugin, and prints a line of JSON for each test. Arguments: a regex and a number of workers.

`tempest run` would import and list every test once to choose, and again in each worker. This does it once, and forks.
"""

import ipaddress
import json
import multiprocessing
import os
import re
import sys
import time
import unittest
from pathlib import Path

PARTS = ("api", "functional")  # the scenarios ping and log in to their servers' addresses
JOBS = []


def keep_to_loopback(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    try:
        is_near = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_near = False
    if not is_near:
        raise PermissionError(f"{host} is not on loopback")


def report(**line):
    with LOCK:
        print(json.dumps(line), file=REPORT, flush=True)


class Result(unittest.TestResult):
    """A test's cleanups may add errors to it, so each is reported when it stops."""

    def startTest(self, test):
        self.began = time.monotonic()

    def stopTest(self, test):
        self.flush(test.id(), time.monotonic() - self.began)

    def flush(self, name, seconds):
        problems, reasons = self.errors + self.failures, self.skipped
        outcome = "failed" if problems else "skipped" if reasons else "passed"
        text = "\n".join(text for _, text in problems or reasons)
        report(id=name, outcome=outcome, seconds=round(seconds, 2), text=text)
        self.errors, self.failures, self.skipped = [], [], []


def jobs(suite, wanted):
    """The tests of one of gabbi's files depend on each other. Every other test stands alone."""
    from gabbi.suite import GabbiSuite

    for member in suite:
        if isinstance(member, GabbiSuite):
            member._tests = [test for test in member if wanted(test.id())]
            yield from [member] if member._tests else []
        elif isinstance(member, unittest.TestSuite):
            yield from jobs(member, wanted)
        elif wanted(member.id()):
            yield unittest.TestSuite([member])


def run(index):
    result, names = Result(), [test.id() for test in JOBS[index]]
    JOBS[index].run(result)
    if result.errors or result.skipped:  # of a class or a fixture, outside any test
        result.flush(names[0], 0)


def main(regex, workers):
    import heat_tempest_plugin

    package = Path(heat_tempest_plugin.__file__).parent
    loader = unittest.TestLoader()
    for part in PARTS:
        JOBS.extend(
            jobs(loader.discover(package / "tests" / part, top_level_dir=package.parent), regex.search)
        )
    if loader.errors:
        sys.exit("\n".join(loader.errors))
    report(chosen=[test.id() for job in JOBS for test in job])
    with multiprocessing.get_context("fork").Pool(max(1, min(workers, len(JOBS)))) as pool:
        pool.map(run, range(len(JOBS)), chunksize=1)


if __name__ == "__main__":
    LOCK, REPORT = multiprocessing.Lock(), os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # some tests print
    sys.addaudithook(keep_to_loopback)
    main(re.compile(sys.argv[1]), int(sys.argv[2]))
