"""One LXC profile and then another must give the container that both together give afresh.

Together, since a profile leaves alone what it does not mention. But `lxc_conf` goes with it, and `autostart` has a default.
"""

import itertools
import re

import pytest

from tests.pairs import census
from tests.pairs.genes import walk
from tests.support.lxc import Lxc
from tests.support.lxc_config import Cloud

pytestmark = pytest.mark.real
LINES = [
    {"lxc.mount.entry": "tmpfs mnt tmpfs size=1m 0 0"},
    {"lxc.mount.entry": "tmpfs srv tmpfs create=dir 0 0"},
    {"lxc.environment": "COLOUR=red"},
    {"lxc.uts.name": "other"},
    {"lxc.start.delay": 2},
    {"lxc.cap.drop": "mknod"},
]
INSIDE = """hostname; cat /etc/resolv.conf; cut -d: -f1 /etc/passwd | sort; grep tmpfs /proc/mounts | cut -d' ' -f2 | sort
ip -o link | cut -d' ' -f2,5 | sed 's/@.*:/:/'; ip -4 -o addr | cut -d' ' -f2,7; ip route | cut -d' ' -f1-5 | sort
nproc; grep CapBnd /proc/1/status; tr '\\0' '\\n' </proc/1/environ | sort"""


def draw(genes):
    bridge = genes("bridge", 0, 1)
    profile = genes.maybe(
        "profile",
        memory=[0, 32, 64],
        cpuset=["0", "0-1"],
        cpushare=[0, 512, 2048],
        autostart=[True, False],
        mac=["52:54:00:10:20:31", "52:54:00:10:20:32"],
        dnsservers=[["10.77.0.1"], ["10.77.0.2", "10.77.0.1"]],
        searchdomains=[["a.test"], ["b.test", "a.test"]],
        password=["one", "two words"],
        users=[["ann"], ["ann", "bob"]],
        additional_ips=[[{"ip": f"11.0.0.{n}", "netmask": "255.255.255.0", "link": "br2"}] for n in (1, 2)],
        nic_opts=[{"eth0": {"mtu": 1400}}, {"eth0": {"mtu": 1300}}],
    )
    profile |= {"bridge": f"br{bridge}", "ip": f"10.77.{bridge}.{genes('ip', 11, 12)}"}
    profile |= {"gateway": f"10.77.{bridge}.{genes('gateway', 1, 2)}", "netmask": genes("netmask", 24, 25)}
    lines = [line for at, line in enumerate(LINES) if genes(f"line {at}", False, True)]
    return profile | ({"lxc_conf": lines} if lines else {})


def together(earlier, later):
    both = {key: value for key, value in earlier.items() if key not in ("lxc_conf", "autostart")} | later
    users = {*earlier.get("users", ()), *later.get("users", ())}
    return both | ({"users": sorted(users)} if users else {})


def look(host, profile):
    settings = sorted(line for line in host.config("c").splitlines() if line.startswith("lxc."))
    settings = [line for line in settings if line != "lxc.start.auto = 0"]  # which is LXC's default
    if "mac" not in profile:
        settings = [re.sub("(?<=net.0.hwaddr).*", "", line) for line in settings]
    limits = [
        host.tool("cgroup", "c", key, check=False).stdout
        for key in ("memory.limit_in_bytes", "memory.max", "cpu.shares", "cpu.weight")
    ]
    [root] = re.findall(r"^root:(\$\w+\$[^:]+)", host.attach("c", "cat", "/etc/shadow"), re.M) or [None]
    if "password" in profile:
        _, method, salt, _ = root.split("$")
        assert (
            host.run("openssl", "passwd", f"-{method}", "-salt", salt, profile["password"]).stdout.strip()
            == root
        )
    inside = host.attach("c", "sh", "-c", INSIDE).splitlines()
    return [*(re.sub("(?<=net.1.hwaddr).*", "", line) for line in settings), *limits, *inside]


def run_walk(folder, seed, pairs):
    with Lxc(namespace=True) as host:
        for number in range(3):
            host.add_bridge(f"br{number}", f"10.77.{number}.1/24")
        host.busybox()
        cloud, standing = Cloud(folder, host), {}
        cloud.providers(host={"target": "local", "path": str(host.path), "timeouts": {"stop": 1}})

        def create(profile):
            cloud.profiles(it={"clone_from": "base", **profile})
            return cloud.actions("create", "c", "-p", "it", "--yes")

        for profile in itertools.islice(walk(f"profiles {seed}", draw), pairs + 1):
            print("A:", standing, "B:", profile, sep="\n")
            is_first, standing = not standing, together(standing, profile)
            if not is_first:
                pid = host.pid("c")
                assert (create(profile) == {"c": "resize"}) == (host.pid("c") != pid)
                assert create(profile) == {}
                changed = look(host, standing)
                assert host.attach("c", "ls", "/precious") == "/precious"
                cloud.run("destroy", "c", "--yes")
                assert [path.name for path in host.path.iterdir()] == ["base"]
            create(standing)
            host.attach("c", "touch", "/precious")
            if not is_first:
                census.assert_same(look(host, standing), changed)


def test_a_sample_of_pairs(tmp_path):
    run_walk(tmp_path, "sample", 3)


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(5))
def test_many_pairs(tmp_path, seed):
    run_walk(tmp_path, seed, 10)
