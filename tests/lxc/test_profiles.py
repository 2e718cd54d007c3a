"""From salt-cloud's files to a container's inputs."""

import asyncio
import codecs

import pytest

from hotplate.lxc.profiles.catalog import Catalog
from hotplate.lxc.profiles.graph import nodes_for
from hotplate.lxc.profiles.maps import read_map
from hotplate.model.errors import InputError
from hotplate.model.values import Secret
from tests.support.lxc_config import Cloud

DEFAULTS = {"name": "c", "profile": "p", "state": "running", "autostart": True}
HEAD = "p:\n  provider: host\n"


@pytest.fixture
def files(tmp_path):
    made = Cloud(tmp_path)
    made.providers(host={"target": "local"})
    return made


def build(files, map_text=None, minion=None):
    async def ask(key):
        return minion.get(key)

    catalog = Catalog.load(str(files.folder))
    requests = (
        read_map(str(files.write("map", map_text)), catalog) if map_text else [catalog.request("c", "p")]
    )
    return asyncio.run(nodes_for(requests, catalog, lambda provider: None if minion is None else ask))


def inputs(files, options, **more):
    files.write("cloud.profiles", HEAD + "".join(f"  {line}\n" for line in options.splitlines()))
    (node,) = build(files, **more)
    return {key: value for key, value in node.inputs.items() if DEFAULTS.get(key, ...) != value}


def faults(call, *arguments, **options):
    with pytest.raises(InputError) as caught:
        call(*arguments, **options)
    return [(problem.place.line, f"{problem.message} ({problem.hint})") for problem in caught.value.problems]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("image: ubuntu", {"template": "ubuntu"}),
        ("image: /srv/root.tar.gz", {"tarball": "/srv/root.tar.gz"}),
        ("from_container: base\nbacking: OverlayFS", {"clone_from": "base", "backing": "overlay"}),
        ("memory: 2G\ncpuset: [0, 2]\nautostart: 0", {"memory": 2048, "cpuset": "0,2", "autostart": False}),
        ("password: ''\nseed: false\ninstall: false\ndns_via_dhcp: true", {}),
        ("users: ann\nssh_username: bob", {"users": ["ann", "bob"]}),
        ("script: mine\nscript_args: -x", {"script": "mine", "script_args": "-x"}),
        ("script: mine\ndeploy: false\ninline_script: ls", {"inline_script": ["ls"]}),
        ("script: bootstrap-salt\nseed: false", {}),
        ("file_map: {/a: /b, /c: null}", {"file_map": {"/a": "/b"}}),
        ("path: /srv//lxc/", {"path": "/srv/lxc"}),
        ("password: 'a{{b}}'", {"password": "a{{b}}"}),
        ("memory: {{ 4 * 64 }}", {"memory": 256}),
        ("lxc_profile: {template: debian, memory: 1}\nclone: base", {"clone_from": "base", "memory": 1}),
        (
            "lxc_conf: [{lxc.group: a}, {lxc.group: b}, {lxc.network.mtu: 900}]\nlxc_conf_unset: lxc.utsname",
            {
                "lxc_conf": {"lxc.group": ["a", "b"], "lxc.net.0.mtu": ["900"]},
                "lxc_conf_unset": ["lxc.uts.name"],
            },
        ),
        (
            "ip: 10.0.3.9\nmac: 52:54:00:10:20:30\ngateway: 10.0.3.1\nbridge: br0\n"
            "network_profile: {eth0: {link: lxcbr0, flags: up}}\n"
            "additional_ips: [{ipv4: 172.16.0.9}, {ip: 'fd00::9', gateway: 'fd00::1'}]",
            {
                "interfaces": {
                    "eth0": {"link": "br0", "flags": "up", "ipv4.address": "10.0.3.9/24"}
                    | {"hwaddr": "52:54:00:10:20:30", "ipv4.gateway": "10.0.3.1"},
                    "eth1": {"ipv4.address": "172.16.0.9/16"},
                    "eth2": {"ipv6.address": "fd00::9/64", "ipv6.gateway": "fd00::1"},
                }
            },
        ),
        (
            "minion: {master: m, mysql.pass: hush}\ngrains: {a: 1}\nunconditional_install: true",
            {
                "minion": {"id": "c", "master": "m", "mysql.pass": Secret("hush"), "grains": {"a": 1}},
                "force_install": True,
            },
        ),
    ],
)
def test_options(files, options, expected):
    assert inputs(files, options) == expected


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("memroy: 64", "did you mean 'memory'"),
        ("size: 20G", "size: cannot be honoured with the backing store dir"),
        ("ssh_gateway: jump", "ssh_gateway: cannot be honoured"),
        ("sudo: true", "an option of the provider"),
        ("snapshot: true", "needs clone_from"),
        ("clone_from: ../x", "is not a container's name"),
        ("template: --help", "is not a template's name"),
        ("path: relative", "absolute path"),
        ("password: 0123", "put it in quotes"),
        ("mac: 525400102030", "put it in quotes"),
        ("mac: '01:00:00:00:00:01'", "unicast"),
        ("ip: 10.0.0.256", "is not an address"),
        ("netmask: 24", "without an address"),
        ("cpuset: 3-1", "lower one"),
        ("nic_opts: {eth0: {gateway: 10.0.0.1}, eth1: {gateway: 10.0.1.1}}", "only one gateway"),
        ('lxc_conf: [{lxc.group: "a\\nlxc.hook.start = x"}]', "one line"),
        ("lxc_conf: {lxc.rootfs.path: /}", "deletes what it names"),
        ("lxc_conf: [lxc.group]", "keys with values"),
        ("lxc_profile: unheard", "no container_profile 'unheard'"),
        ("seed: true", "no master is named"),
        ("file_map: [a]", "must be a map"),
        ("file_map: {/a: b}", "absolute path"),
        ("inline_script: [echo a: b]", "put it in quotes"),
        ("extends: p", "extend each other"),
        ("dnsservers: [example.test]", "not an IP address"),
    ],
)
def test_what_cannot_be_honoured_is_refused_with_its_line(files, option, expected):
    ((line, text),) = faults(inputs, files, f"start: true\n{option}")
    assert expected in text and (line == 4 or "seed" in option)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("template: ubuntu\noptions: {password: x}", "list of processes"),
        ("template: download\noptions: {dist: debian}", "needs release, arch"),
        ("template: a\nclone_from: b", "together with"),
        ("clone_from: b\nvgname: vg", "for a clone"),
        ("memory: 1\nlxc_conf_unset: [lxc.cgroup2.memory.max]", "also set by the option memory"),
        ("ip: 10.0.0.2\nlxc_conf: {lxc.net.0.name: other}", "contradicts"),
        ("ip: 10.0.0.2\nnetwork_profile: {eth0: {disable: true}}", "is disabled"),
        ("script: bootstrap-salt", "no master is named"),
        ("script: mine\nscript_args: -c {0}", "no master is named"),
        ("force_install: true", "no master is named"),
        ("master: m\npub_key: abc", "needs priv_key"),
        ("master: m\npriv_key: abc", "not an RSA private key"),
        ("minion: {master: m, id: ../x}", "not a minion's id"),
    ],
)
def test_options_that_contradict_each_other(files, options, expected):
    ((_, text),) = faults(inputs, files, options)
    assert expected in text


def test_every_fault_comes_at_once(files):
    assert [line for line, _ in faults(inputs, files, "memory: lots\nip: x\ncolour: red")] == [3, 4, 5]


def test_layers_from_the_weakest_to_the_strongest(files):
    files.write("cloud", {"minion": {"master": "m", "log_level": "info"}, "log_file": "x"})
    files.write("minion.d/lxc.conf", {"lxc": {"container_profile": {"small": {"memory": 1, "cpushare": 2}}}})
    files.write("cloud.providers.d/more.conf", {"other": [{"extends": "host:lxc", "memory": 2, "cpu": 1}]})
    files.write("cloud.providers.d/ec2.conf", {"amazon": {"driver": "ec2", "key": "k"}})
    files.write("cloud.profiles", {"include": "parts/*.yml", "p": {"extends": "parent", "clone_from": "b"}})
    parent = {"provider": "other:lxc", "template": "t", "options": {"r": 1}, "lxc_profile": "small", "cpu": 2}
    files.write("parts/a.yml", {"parent": parent})
    (node,) = build(files, "p:\n  - c: {minion: {log_level: debug}}\n")
    assert node.target == "other" and node.inputs == {
        **DEFAULTS,
        "clone_from": "b",
        "memory": 2,
        "cpu": 2,
        "cpushare": 2,
        "minion": {"id": "c", "master": "m", "log_level": "debug"},
    }


def test_the_script_for_all_minions_does_not_run_in_a_plain_container(files):
    files.write("cloud", {"script": "install-salt"})
    assert inputs(files, "seed: false") == {}


def test_a_minion_supplies_named_profiles_and_its_master(files):
    minion = {"lxc.container_profile:small": {"memory": 1}, "master": "m", "master_port": 9}
    assert inputs(files, "container_profile: {name: small, cpu: 1}", minion=minion) == {
        "memory": 1,
        "cpu": 1,
        "minion": {"id": "c", "master": "m", "master_port": 9},
    }


@pytest.mark.parametrize(
    "text",
    [
        "p: [a, b]",
        "p:\n  a:\n  b: {}",
        "p:\n- a\n- b: {name: b}",
        "p:\n{% for n in 'ab' %}\n- {{ n }}\n{% endfor %}",
    ],
)
def test_the_forms_of_a_map(files, text):
    files.write("cloud.profiles", HEAD)
    assert [node.address for node in build(files, text)] == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "line", "expected"),
    [
        ("p: [a]\nq: [b]", 2, "no profile 'q'"),
        ("p:\n- a\n- a", 3, "named twice"),
        ("p:\n- 010", 2, "must be text"),
        ("p:\n- a:\n  memory: 64", 3, "indent"),
        ("p:\n- ../x", 2, "not a container's name"),
        ("p:\n- a:\n    requires: [b]", 3, "not in the map"),
        ("p:\n- a: {ip: 10.0.0.2}\n- b: {ip: 10.0.0.2}", 3, "both have the address 10.0.0.2"),
        ("{% set n = 1 %}\n\np:\n- a: {cpu: x{{ n }} }", 4, "whole number"),
        ("# nothing", 1, "no container"),
    ],
)
def test_faults_in_a_map(files, text, line, expected):
    files.write("cloud.profiles", HEAD)
    ((at, message),) = faults(build, files, text)
    assert at == line and expected in message


def test_a_profile_as_windows_saves_it(files):
    text = (HEAD + "  memory: 64\n").replace("\n", "\r\n")
    (files.folder / "cloud.profiles").write_bytes(codecs.BOM_UTF16_LE + text.encode("utf-16-le"))
    assert build(files)[0].inputs["memory"] == 64


@pytest.mark.parametrize(
    ("provider", "expected"),
    [
        ({}, "needs one"),
        ({"driver": "LXC"}, "did you mean 'lxc'"),
        ({"target": "web*"}, "is not a target"),
        ({"target": "local", "timeouts": {"strat": 1}}, "did you mean 'start'"),
        ({"target": "local", "timeouts": {"stop": 0}}, "above 0"),
        ({"target": "local", "extends": "host"}, "extend each other"),
    ],
)
def test_faults_in_a_provider(files, provider, expected):
    files.providers(host=provider)
    ((_, message),) = faults(Catalog.load, str(files.folder))
    assert expected in message
