import asyncio
import os
import subprocess

import pytest

from hotplate.hosts import Hosts, TimedOut, Unreachable, check_target
from hotplate.hosts.keys import Keys, fingerprint
from hotplate.hosts.minion import MinionHost
from hotplate.hosts.ssh import ssh_arguments
from hotplate.model.errors import InputError, OperationError, Refused

AWKWARD = ["a b", "'$(x)`y`\"", "", "-n", "\\n\n*", "é"]
PRINT_EACH = ["sh", "-c", "cat; printf '<%s>' \"$@\" >&2; exit 3", "sh"]


def run_on(target, *argv, **options):
    async def main():
        async with Hosts() as hosts:
            return await hosts.get(target).run(argv, **options)

    return asyncio.run(main())


def test_arguments_input_and_the_exit_code_pass_unaltered():
    done = run_on("local", *PRINT_EACH, *AWKWARD, stdin=b"\0\xff")
    assert (done.code, done.stdout) == (3, b"\0\xff")
    assert done.stderr.decode() == "".join(f"<{word}>" for word in AWKWARD)
    assert run_on("local", "no-such-program").code == 127


def test_a_command_that_overruns_is_stopped():
    with pytest.raises(TimedOut, match="the nap did not finish within 1 s on local"):
        run_on("local", "sleep", "600", timeout=1, what="the nap")
    assert run_on("local", "sh", "-c", "exit 124").code == 124


def test_a_host_runs_only_so_many_at_once(tmp_path):
    count = ["sh", "-c", 'mkdir "$0/$$"; sleep 0.05; ls "$0" | wc -l; rmdir "$0/$$"', str(tmp_path / "at")]
    (tmp_path / "at").mkdir()

    async def main():
        async with Hosts(at_once=2) as hosts:
            return await asyncio.gather(*(hosts.get("local").run(count) for _ in range(6)))

    assert {int(done.text) for done in asyncio.run(main())} <= {1, 2}


@pytest.mark.parametrize(
    "target",
    [
        "",
        "web*",
        "a,b",
        "../x",
        "http://host",
        "ssh://",
        "ssh://-oProxyCommand=x",
        "ssh://a b",
        "ssh://h:99999",
    ],
)
def test_what_is_no_target_is_refused(target):
    with pytest.raises(InputError):
        check_target(target)


def test_ssh_targets():
    assert ssh_arguments("ssh://me@[::1]:2222") == ["-l", "me", "-p", "2222", "--", "::1"]
    assert ssh_arguments("ssh://alias") == ["--", "alias"]
    with pytest.raises(InputError, match="cannot hold a password") as caught:
        check_target("ssh://me:hunter2@host")
    assert "hunter2" not in str(caught.value)


def test_a_minion_needs_a_master(tmp_path, monkeypatch):
    monkeypatch.setenv("SALT_MASTER_CONFIG", str(tmp_path / "master"))
    with pytest.raises(Unreachable, match=f"{tmp_path}/master: that file cannot be read"):
        run_on("minion1", "true")


class Loopback:
    """Stands in for a master whose minion is this machine, and keeps all that passes."""

    def __init__(self, reply=None):
        self.traffic, self._reply = [], reply

    async def answers(self, minion, seconds):
        return True

    async def call(self, minion, function, arguments, **_):
        (job,) = arguments
        done = subprocess.run(job["cmd"], input=job["stdin"], capture_output=True, text=True)
        self.traffic += [job["stdin"], done.stdout]
        return self._reply or {
            "retcode": done.returncode,
            "stdout": done.stdout.rstrip(),
            "stderr": done.stderr,
        }


def through(master, *argv, **options):
    async def main():
        return await MinionHost("m", master, sudo=False, at_once=1, patience=5).run(argv, **options)

    return asyncio.run(main())


@pytest.mark.parametrize("secret", [False, True])
def test_a_secret_travels_sealed_and_leaves_nothing_behind(secret, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    master = Loopback()
    done = through(master, *PRINT_EACH, *AWKWARD, stdin=b"hunter2!!\xff", secret=secret)
    assert (done.code, done.stdout) == (3, b"hunter2!!\xff") and done.stderr.startswith(b"<a b>")
    assert sum("aHVudGVyMiEh" in text for text in master.traffic) == (0 if secret else 2)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize("reply", ["ERROR: the minion is confused", {"retcode": 0, "stdout": "nonsense"}])
def test_a_minions_own_error_is_never_taken_for_output(reply):
    with pytest.raises(OperationError, match="the minion 'm'"):
        through(Loopback(reply), "true")


def test_only_the_very_key_is_removed(tmp_path):
    with pytest.raises(Refused):
        Keys(tmp_path, "localfs_key")
    for folder in ("minions", "minions_pre"):
        (tmp_path / folder).mkdir()
    (tmp_path / "minions_pre/web").write_text("pending")
    keys = Keys(tmp_path, "localfs_key")
    keys.accept("web", "AAAA\nBBBB\n")
    keys.remove("web", fingerprint("another"))
    assert keys.accepted("web") == "AAAA\nBBBB\n" and not (tmp_path / "minions_pre/web").exists()
    keys.remove("web", fingerprint("AAAABBBB"))
    assert keys.accepted("web") is None
