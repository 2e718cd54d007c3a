import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hotplate import OperationError
from hotplate.files import confined as module
from hotplate.files.confined import OutOfTime, confined


def script(tmp_path, text):
    """With no `__main__` guard. It gives the words that were printed."""
    (tmp_path / "script.py").write_text("import os\nfrom hotplate.files.confined import confined\n" + text)
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=60
    )
    assert done.stderr == ""
    return done.stdout.split()


def has_ended(pid):
    for _ in range(200):
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
        if state.strip()[:1] in ("", "Z"):
            return True
        time.sleep(0.05)
    return False


def test_a_lock_that_another_thread_holds_does_not_block_the_work(tmp_path):
    text = """
import threading
from hotplate.hot import yaql_function
holder = threading.Thread(target=yaql_function._lock.acquire)
holder.start()
holder.join()
print(confined("hotplate.hot.yaql_function:evaluate", {"expression": "1 + 2"}))
"""
    assert script(tmp_path, text) == ["3"]


@pytest.mark.parametrize("ending", ["", "os.kill(os.getpid(), 9)"])
def test_one_worker_serves_a_script_and_ends_with_it(tmp_path, ending):
    first, second = script(tmp_path, "print(confined('os:getpid'), flush=True)\n" * 2 + ending)
    assert first == second and has_ended(first)


def test_a_fork_has_a_worker_of_its_own(tmp_path):
    text = """
print(confined("os:getpid"), flush=True)
if not os.fork():
    print(confined("os:getpid"), flush=True)
    os._exit(0)
os.wait()
print(confined("os:getpid"))
"""
    before, in_child, after = script(tmp_path, text)
    assert before == after != in_child and has_ended(in_child)


def test_each_thread_gets_its_own_answer():
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda n: confined("operator:neg", -n), range(200))) == list(range(200))


def test_the_work_is_done_in_the_current_folder(tmp_path, monkeypatch):
    confined("os:getcwd")
    monkeypatch.chdir(tmp_path)
    assert confined("os:getcwd") == os.getcwd()


def test_work_goes_on_after_each_kind_of_failure(monkeypatch):
    monkeypatch.setattr(module, "SECONDS", 0.1)
    for error, call in [
        (OutOfTime, ("re:match", "(a+)+$", "a" * 60 + "!")),
        (OutOfTime, ("builtins:sum", range(10**15))),
        (MemoryError, ("builtins:bytearray", 300 << 20)),
        (ValueError, ("builtins:int", "x")),
        (OperationError, ("signal:raise_signal", signal.SIGKILL)),
    ]:
        with pytest.raises(error):
            confined(*call)
        assert confined("operator:add", 1, 2) == 3
