"""Against a real sshd."""

import asyncio

import pytest

from hotplate.hosts import Hosts, TimedOut, Unreachable
from hotplate.model.errors import Uncertain
from tests.support.sshd import sshd  # noqa: F401

pytestmark = pytest.mark.real


def with_host(server, work, **options):
    async def main():
        async with Hosts() as hosts:
            return await work(hosts.get(server.target, **options))

    return asyncio.run(main())


def test_many_commands_share_one_connection(sshd):  # noqa: F811
    (sshd.folder / ".bashrc").write_text("echo Welcome\n")
    words = [f"{number} '$(x)\" \n*" for number in range(20)]

    async def work(host):
        echo = ["sh", "-c", 'cat; printf %s "$0"; exit 255']
        results = await asyncio.gather(*(host.run([*echo, word], stdin=b"\xff") for word in words))
        with pytest.raises(TimedOut):
            await host.run(["sleep", "600"], timeout=1)
        return [(done.code, done.stdout) for done in results]

    assert with_host(sshd, work) == [(255, b"\xff" + word.encode()) for word in words]
    assert sshd.logins == 1


def test_a_host_that_comes_back_in_time_is_used(sshd):  # noqa: F811
    sshd.stop()
    with pytest.raises(Unreachable, match="Connection refused"):
        with_host(sshd, lambda host: host.run(["true"]), patience=1)

    async def work(host):
        asyncio.get_running_loop().call_later(1, sshd.start)
        return await host.run(["echo", "back"])

    assert with_host(sshd, work, patience=120).text == "back\n"


def test_a_refused_login_is_not_tried_again(sshd):  # noqa: F811
    (sshd.folder / "user.pub").write_text("")
    with pytest.raises(Unreachable, match="Permission denied"):
        with_host(sshd, lambda host: host.run(["true"]), patience=600)


def test_a_connection_that_is_lost_is_no_exit_code(sshd):  # noqa: F811
    async def work(host):
        # The parent of the command's `timeout` is sshd's process for this connection.
        with pytest.raises(Uncertain, match="was lost"):
            await host.run(["sh", "-c", 'kill "$(cut -d" " -f4 /proc/$PPID/stat)"; cat >/dev/null'])
        return await host.run(["echo", "again"])

    assert with_host(sshd, work).text == "again\n" and sshd.logins == 2
