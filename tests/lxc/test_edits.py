"""What a declaration does to a config, on each layout of cgroups."""

import pytest

from hotplate.lxc.container.config import Config
from hotplate.lxc.container.declaration import Declaration
from hotplate.lxc.container.edits import Edit
from hotplate.lxc.container.listing import ContainerInfo, parse
from hotplate.model.errors import Refused

LAYOUTS = {
    "v1": "cgroup 4:memory:/\ncgroup 3:cpuset:/\ncgroup 2:cpu,cpuacct:/\n",
    "hybrid": "cgroup 4:memory:/\ncgroup 3:cpuset:/\ncgroup 2:cpu,cpuacct:/\ncgroup 0::/\n",
    "v2": "cgroup 0::/user.slice\nunified cpuset cpu io memory pids\n",
    "no memory": "cgroup 0::/\nunified cpuset cpu\n",
}


def host(layout="v1"):
    return parse(f"{LAYOUTS[layout]}cores 0-3\nbridge br0\nend\n".encode())


def edit(text="", layout="v1", notes=None, **options):
    def once(config, notes):
        return Edit(
            Declaration({"name": "c", **options}),
            ContainerInfo("c", "/p", state="running", config=config, notes=notes),
            host(layout),
        )

    first = once(Config(text), notes or {})
    assert not once(first.config, {"added": first.added}).changed
    return first


@pytest.mark.parametrize(
    ("layout", "prefix", "expected"),
    [
        (
            "v1",
            "lxc.cgroup.",
            {"memory.limit_in_bytes": "67108864", "cpuset.cpus": "1-2", "cpu.shares": "512"},
        ),
        (
            "hybrid",
            "lxc.cgroup.",
            {"memory.limit_in_bytes": "67108864", "cpuset.cpus": "1-2", "cpu.shares": "512"},
        ),
        ("v2", "lxc.cgroup2.", {"memory.max": "67108864", "cpuset.cpus": "1-2", "cpu.weight": "50"}),
    ],
)
def test_limits_use_the_keys_that_the_host_obeys(layout, prefix, expected):
    made = edit(layout=layout, memory=64, cpuset="1-2", cpushare=512)
    assert made.config.settings() == {prefix + file: [value] for file, value in expected.items()}
    assert dict(made.cgroup_changes()) == expected and not any(map(made.needs_restart, made.changed))


def test_a_limit_under_the_other_layouts_key_does_not_count():
    assert "memory" in edit("lxc.cgroup2.memory.max = 64M", "hybrid", memory=64).changed
    assert not edit("lxc.cgroup2.memory.max = 64M", "v2", memory=64).changed
    assert edit("lxc.cgroup2.memory.max = 64M", "v2", memory=0).cgroup_changes() == [("memory.max", "max")]


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_cpu_picks_that_many_cores(count):
    chosen = edit(cpu=count).config.value("lxc.cgroup.cpuset.cpus").split(",")
    assert len(set(chosen)) == count and set(chosen) <= set("0123")


@pytest.mark.parametrize(
    ("layout", "limits", "keys", "expected"),
    [
        ("no memory", {"memory": 1}, [], "memory cgroup controller"),
        ("v1", {"cpu": 5}, [], "the host has 4"),
        ("v1", {"cpuset": "3-4"}, [], "no core 4"),
        ("hybrid", {}, ["lxc.cgroup2.pids.max"], "would ignore"),
        ("v2", {}, ["lxc.cgroup.pids.max"], "would ignore"),
    ],
)
def test_a_limit_that_would_have_no_effect_is_refused(layout, limits, keys, expected):
    with pytest.raises(Refused, match=expected):
        host(layout).cgroups.check(limits, keys)


def test_other_lines_stay_as_they_are():
    text = '# mine\n\n  lxc.uts.name="c"\nlxc.start.auto = 0\n# caf\udce9\n'
    assert (
        edit(text, autostart=True).config.text
        == text.replace("lxc.start.auto = 0\n", "") + "lxc.start.auto = 1\n"
    )


def test_lines_that_add_up_join_the_templates_and_replace_only_ours():
    first = edit("lxc.mount.entry = theirs", lxc_conf={"lxc.mount.entry": ["old"]})
    second = edit(first.config.text, notes={"added": first.added}, lxc_conf={"lxc.mount.entry": ["new"]})
    assert second.config.values("lxc.mount.entry") == ["theirs", "new"] and second.needs_restart("lxc_conf")
    alone = edit(first.config.text, lxc_conf={"lxc.mount.entry": ["new"]}, lxc_conf_unset=["lxc.mount.entry"])
    assert alone.config.values("lxc.mount.entry") == ["new"]


TWO = "lxc.net.0.type = veth\nlxc.net.0.link = a\nlxc.net.0.ipv4.gateway = 10.0.0.1\nlxc.net.1.type = veth\n"


def test_there_is_one_gateway_or_none():
    moved = edit(TWO, interfaces={"eth1": {"ipv4.gateway": "10.0.1.1"}})
    assert [line for line in moved.config.text.splitlines() if "gateway" in line] == [
        "lxc.net.1.ipv4.gateway = 10.0.1.1"
    ]
    assert moved.config.value("lxc.net.0.link") == "a" and not moved.needs_restart("interfaces")
    unset = edit(
        TWO, interfaces={"eth0": {"ipv4.gateway": "10.0.0.2"}}, lxc_conf_unset=["lxc.net.0.ipv4.gateway"]
    )
    assert "gateway" not in unset.config.text


def test_a_container_without_interfaces_never_gets_the_hosts():
    disabled = {name: {"disable": True} for name in ("eth0", "eth1")}
    for made in (edit(TWO, interfaces=disabled), edit(TWO, lxc_conf_unset=["lxc.net"])):
        assert made.config.text == "lxc.net.0.type = empty\n"


def test_a_new_interface_gets_the_usual_bridge_and_a_lasting_mac():
    made = edit("lxc.net.0.type = empty", interfaces={"eth0": {"ipv4.address": "10.0.0.2/24"}})
    assert made.config.text.startswith("lxc.net.0.type = veth\n") and made.needs_restart("interfaces")
    assert made.config.value("lxc.net.0.link") == "br0" and made.config.value("lxc.net.0.hwaddr").startswith(
        "02:"
    )
