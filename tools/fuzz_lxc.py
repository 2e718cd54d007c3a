"""Feeds mutated salt-cloud files, LXC configs and host listings to their readers. Needs no LXC.

python tools/fuzz_lxc.py [--minutes 10] [--seed 0]

It reports anything but a clean refusal, a config edit that a second run would change again, and a config
line that the profile did not ask for.
"""

import argparse
import asyncio
import copy
import json
import random
import re
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import suppress
from pathlib import Path

import yaml

from hotplate.hosts import Completed
from hotplate.lxc.container import creation as making
from hotplate.lxc.container import host, network, shell
from hotplate.lxc.container.edits import Edit
from hotplate.lxc.container.lifecycle import Container
from hotplate.lxc.container.listing import ContainerInfo, Listing, parse
from hotplate.lxc.fleet import Entry
from hotplate.lxc.profiles.catalog import Catalog
from hotplate.lxc.profiles.graph import nodes_for
from hotplate.lxc.profiles.maps import read_map
from hotplate.lxc.profiles.named import settings_of
from hotplate.lxc.profiles.options import KNOWN, path_of
from hotplate.model.coerce import Coercion
from hotplate.model.errors import HotplateError
from hotplate.model.values import reveal

NIC = {"link": "br0", "ipv4": "10.0.1.2/24", "ipv6": "fd00::2", "mac": "00:16:3e:00:00:01", "mtu": 1400}
FILES = {
    "cloud": {"minion": {"master": "m", "grains": {"a": 1}}, "include": "none/*"},
    "cloud.providers": {
        "host": {"driver": "lxc", "target": "ssh://me@host:22", "sudo": True, "timeouts": {"stop": 5}},
        "other": [{"extends": "host:lxc", "target": "local", "path": "/srv"}],
    },
    "cloud.profiles": {
        "base": {
            "provider": "host",
            "lxc_profile": "small",
            "network_profile": {"name": "two"},
            "users": ["a"],
        },
        "web": {"extends": "base", "clone_from": "b", "cpu": 1, "cpushare": 9, "dnsservers": ["10.0.0.1"]},
        "own": {"provider": "other", "template": "t", "options": {"r": "x"}, "backing": "loop", "size": "1G"}
        | {"lxc_conf": [{"lxc.group": "g"}, {"lxc.net.0.mtu": 900}], "lxc_conf_unset": ["lxc.tty.max"]},
    },
    "lxc.profiles": {
        "lxc": {"container_profile": {"small": {"memory": 64}}, "network_profile": {"two": {"eth2": NIC}}}
    },
    "map": {
        "web": [
            {
                "a": {
                    "ip": "10.0.0.2",
                    "gateway": "10.0.0.1",
                    "additional_ips": [{"ip": "10.1.0.2", "netmask": 16}],
                }
            }
        ],
        "own": {
            "b": {"requires": ["a"], "nic_opts": {"eth0": {"disable": True}}, "password": "p", "seed": False}
        },
    },
}
LISTING = """cgroup 4:memory:/
cgroup 2:cpu,cpuset:/
cores 0-3
bridge br0
default /p
path /p
real /p
container a
needs /p/b
key AAAA
container b
bytes 1048577
file /p/a/config
line # Template used to create this container: /usr/share/lxc/templates/lxc-busybox
line lxc.rootfs.path = overlay:/p/b/rootfs:/p/a/overlay/delta
line lxc.uts.name = "a"
line lxc.net.0.type = veth
line lxc.net.0.ipv4.address = 10.0.0.9/24 10.0.0.255
line lxc.net.0.ipv4.gateway = auto
line lxc.net.1.type = empty
line lxc.cgroup.memory.limit_in_bytes = 1G
line lxc.cgroup.cpuset.cpus = 0,2-3
line lxc.cgroup.cpu.shares = 512
line lxc.group = one
file /p/a/hotplate.json
line {"image": "b", "token": "1", "added": ["lxc.group = one"], "minion": "a", "unfinished": true}
file /p/b/config
line lxc.rootfs.path = loop:/p/b/rootdev
line lxc.network.type = veth
state NAME STATE PID IPV4 IPV6
state a RUNNING 12 10.0.0.9, 11.0.0.1 fd00::1
end
"""
SCALARS = [
    None,
    True,
    False,
    0,
    -1,
    2.5,
    10**30,
    10**400,
    "",
    " ",
    "auto",
    "a\0",
    "²",
    "a\nlxc.hook.start = x",
    "..",
    "/",
]
SCALARS += [
    "'",
    '"a"',
    "{0}",
    "lxc.net",
    "lxc.net.0",
    "lxc.net.1.type",
    "lxc.group",
    "empty",
    "eth0",
    "::1",
    "1.2.3.4",
    "é",
]
WORDS = [
    *sorted(KNOWN),
    "name",
    "type",
    "disable",
    "link",
    "ipv4",
    "netmask",
    "include",
    "id",
    "pki_dir",
    "web",
]
PIECES = [
    *" \n\t=:,-./#'\"{}[]\\\0²",
    "{{",
    "{%",
    "lxc.",
    "9" * 5000,
    "\udcff",
    "line ",
    "\nline lxc.net.0.name = eth1\n",
]
PIECES += [
    "\nline lxc.net =\n",
    "\nline lxc.net.0.type =\n",
    "\nline lxc.group =\n",
    "\nunified memory\n",
    "\nmarked\n",
]


def junk(rng, depth=0):
    kind = rng.random()
    if depth > 2 or kind < 0.7:
        return rng.choice(SCALARS if kind < 0.55 else WORDS)
    if kind < 0.85:
        return [junk(rng, depth + 1) for _ in range(rng.randrange(3))]
    return {rng.choice(WORDS + SCALARS): junk(rng, depth + 1) for _ in range(rng.randrange(3))}


def containers_in(data):
    if isinstance(data, dict | list):
        yield data
        for item in data.values() if isinstance(data, dict) else data:
            yield from containers_in(item)


def mutate_data(rng, data):
    chosen = rng.choice(list(containers_in(data)))
    keys = list(chosen) if isinstance(chosen, dict) else range(len(chosen))
    if keys and rng.random() < 0.5:
        chosen[rng.choice(keys)] = junk(rng)
    elif isinstance(chosen, dict):
        chosen[rng.choice(WORDS if rng.random() < 0.8 else SCALARS)] = junk(rng)
    else:
        chosen.append(junk(rng))


def mutate_text(rng, text):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(PIECES) + text[at + rng.choice((0, 0, 1, 8)) :]
    return text


def make_case(rng):
    files = copy.deepcopy(FILES)
    for _ in range(rng.randrange(3)):
        mutate_data(rng, files[rng.choice([*files, "cloud.profiles", "map"])])
    texts = {name: yaml.dump(data, Dumper=yaml.CSafeDumper, sort_keys=False) for name, data in files.items()}
    texts["listing"] = mutate_text(rng, LISTING) if rng.random() < 0.6 else LISTING
    if rng.random() < 0.1:
        name = rng.choice(list(files))
        texts[name] = mutate_text(rng, texts[name])
    return texts


async def read_files(folder):
    catalog = Catalog.load(str(folder))
    for request in catalog.every_profile():
        with suppress(HotplateError):
            path_of(await settings_of(request, catalog, None))
    return await nodes_for(read_map(str(folder / "map"), catalog), catalog, lambda provider: None)


def check_edit(wanted, info, found):
    edit = Edit(wanted, info, found)
    for name in edit.changed:
        edit.before(name), edit.needs_restart(name)
    edit.cgroup_changes(), network.live_commands(info.config, edit.config)
    shell.whole(
        [shell.write_file("config", edit.config.text), *(shell.words(*flag) for flag in making.flags(wanted))]
    )
    assert not re.search(r"^lxc\.hook", edit.config.text, re.MULTILINE), "a line was smuggled in"
    after = ContainerInfo(
        info.name, info.path, config=edit.config.copy(), notes={**info.notes, "added": edit.added}
    )
    assert not Edit(wanted, after, found).changed, "a second run would change it again"


def try_case(texts, folder):
    for name, text in texts.items():
        (folder / name).write_text(text, errors="surrogateescape")
    listing = (folder / "listing").read_bytes()
    shell.reason(Completed(1, stderr=listing))
    found = parse(listing) if listing.endswith(b"\nend\n") else Listing()
    place = host.LxcHost(argparse.Namespace(name="host"), None, host.Timeouts())
    for info in found.containers:
        json.dumps(Entry(info, place, "host", found.cgroups).describe(), allow_nan=False)
        found.dependents(info), host._destruction(info)
    for node in asyncio.run(read_files(folder)):
        wanted = Container(reveal(Coercion().shape(Container, node.inputs)))
        found.cgroups.check(wanted.limits, wanted.lxc_conf or ())
        for info in found.containers:
            check_edit(wanted, info, found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0, help="of the first case; each has the next")
    arguments = parser.parse_args()
    deadline, seed, tally, faults = (
        time.monotonic() + arguments.minutes * 60,
        arguments.seed,
        Counter(),
        set(),
    )
    with tempfile.TemporaryDirectory() as folder:
        while seed == arguments.seed or time.monotonic() < deadline:
            try:
                try_case(make_case(random.Random(seed)), Path(folder))
                tally["accepted"] += 1
            except HotplateError:
                tally["refused"] += 1
            except Exception as error:
                tally["faults"] += 1
                last = traceback.extract_tb(error.__traceback__)[-1]
                if (kind := (type(error), last.filename, last.lineno)) not in faults:
                    faults.add(kind)
                    print(
                        f"seed {seed}: {''.join(traceback.format_exception(error)[-3:])[-900:]}", flush=True
                    )
            seed += 1
    print(dict(tally), f"in {len(faults)} kinds")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
