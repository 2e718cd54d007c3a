"""The command line's contract: its flags, documents and exit codes."""

import json
import os
import pty
import subprocess
import sys

import click
import pytest

from hotplate.cli.commands import root
from tests.support.world import attr, resource, run_cli


def every_command(group=root, path=()):
    for name in group.list_commands(click.Context(group)):
        command = group.get_command(click.Context(group), name)
        yield (*path, name)
        if isinstance(command, click.Group):
            yield from every_command(command, (*path, name))


@pytest.mark.parametrize("path", list(every_command()), ids=" ".join)
def test_help_has_an_example(path):
    ran = run_cli(*path, "--help")
    assert ran.code == 0
    assert f"hotplate {' '.join(path)}" in ran.out.partition("Example")[2]


@pytest.fixture
def template(sandbox_world):
    return sandbox_world.template(
        {
            "net": resource("Neutron::Net", name={"get_param": "name"}),
            "disk": resource("Cinder::Volume", size=1, description={"get_param": "password"}),
        },
        parameters={
            "name": {"type": "string", "default": "one"},
            "password": {"type": "string", "hidden": True, "default": "hunter22"},
        },
        outputs={"name": {"value": attr("net", "name")}, "password": {"value": {"get_param": "password"}}},
    )


def test_the_documents_of_a_whole_life(sandbox_world, template):
    cli = sandbox_world.cli
    planned = cli("plan", "s", "-t", template, "--check", "--json")
    assert (planned.code, planned.json["stack"]) == (3, "s")
    disk = next(change for change in planned.json["changes"] if change["address"] == "disk")
    assert (disk["type"], disk["action"]) == ("OS::Cinder::Volume", "create")
    assert {field["name"]: (field["before"], field["after"]) for field in disk["fields"]} == {
        "name": (None, {"unknown": True}),
        "size": (None, 1),
        "description": (None, {"secret": True}),
    }
    assert sandbox_world.leftovers() == [] and not sandbox_world.state.exists()

    applied = cli("apply", "s", "-t", template, "--yes", "--json", "--tags", "a,b")
    assert (applied.code, len(applied.json["changes"])) == (0, 2)
    assert "net: created" in applied.err and "hunter22" not in applied.out + applied.err
    assert cli("plan", "s", "-t", template, "--check").code == 0
    assert cli("output", "s", "--json").json == {"name": "one", "password": "hunter22"}
    assert cli("output", "s", "name").out == "one\n"
    assert [(s["name"], s["status"], s["tags"]) for s in cli("list", "--json").json["stacks"]] == [
        ("s", "applied", ["a", "b"])
    ]
    [network] = sandbox_world.api.list("network", "networks", name="one")
    shown = cli("show", "s", "--json").json["resources"][1]
    assert [shown[key] for key in ("address", "type", "id", "status")] == [
        "net",
        "OS::Neutron::Net",
        network["id"],
        "ACTIVE",
    ]
    assert ("net", "done") in [
        (event["address"], event["status"]) for event in cli("events", "s", "--json").json["events"]
    ]

    sandbox_world.api.put("network", f"networks/{network['id']}", {"network": {"name": "other"}})
    drift = cli("drift", "s", "--json")
    assert (drift.code, drift.json["changes"][0]["fields"][0]["before"]) == (3, "other")
    assert "name: other -> two" in cli("apply", "s", "--existing", "--parameter", "name=two", "--yes").out
    assert cli("drift", "s").code == 0

    assert {change["action"] for change in cli("destroy", "s", "--yes", "--json").json["changes"]} == {
        "delete"
    }
    assert sandbox_world.leftovers() == [] and cli("list", "--json").json == {"stacks": []}


def test_nothing_is_changed_without_consent(sandbox_world, template):
    cli = sandbox_world.cli
    refused = cli("apply", "s", "-t", template, "--json")
    assert (refused.code, sandbox_world.leftovers()) == (1, [])
    assert "--yes" in refused.json["errors"][0]["hint"]
    cli("apply", "s", "-t", template, "--yes")
    before = sandbox_world.leftovers()
    assert cli("destroy", "s").code == 1

    smaller = sandbox_world.template({"net": resource("Neutron::Net", name="renamed")}, "smaller.yaml")
    for consent in ((), ("--allow-data-loss-in", "net*")):
        refused = cli("apply", "s", "-t", smaller, "--yes", "--json", *consent)
        assert (refused.code, refused.json["errors"][0]["address"]) == (1, "disk")
        assert sandbox_world.leftovers() == before
    assert cli("apply", "s", "-t", smaller, "--yes", "--allow-data-loss-in", "d*").code == 0
    assert sandbox_world.leftovers() == [("networks", "renamed")]


@pytest.mark.parametrize(("answer", "code", "made"), [("y", 0, 2), ("", 1, 0)])
def test_on_a_terminal_it_asks(sandbox_world, template, answer, code, made):
    ours, theirs = pty.openpty()
    process = sandbox_world.spawn("apply", "s", "-t", template, stdin=theirs, stderr=theirs)
    os.write(ours, f"{answer}\n".encode())
    assert "2 to create" in process.communicate()[0]
    assert b"Go ahead? [y/N]" in os.read(ours, 100_000)
    os.close(ours), os.close(theirs)
    assert (process.returncode, len(sandbox_world.leftovers())) == (code, made)


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["plan", "s"], 2, "exactly one of -t FILE, --existing"),
        (["plan", "s", "-t", "missing.yaml"], 2, "missing.yaml"),
        (["plan", "../s", "--existing"], 2, "cannot be the name of a stack"),
        (["plan", "s", "--existing", "--parameter", "hunter22"], 2, "KEY=VALUE"),
        (["plan", "s", "--wrong"], 2, "--wrong"),
        (["aply"], 2, "did you mean 'apply'"),
        (["types", "OS::Nova::Sever"], 2, "did you mean 'OS::Nova::Server'"),
        (["list", "--os-cloud", "nowhere"], 2, "no cloud named 'nowhere'"),
        (["show", "nothing"], 1, "there is no stack 'nothing'"),
    ],
)
def test_errors_have_a_cause_an_exit_code_and_a_document(sandbox_world, arguments, code, words):
    ran = run_cli(*arguments, "--json")
    assert ran.code == code and words in ran.err and "hunter22" not in ran.err
    assert {"message", "file", "line", "address"} <= ran.json["errors"][0].keys()


def test_the_sandbox_is_never_chosen_silently(tmp_path):
    ran = run_cli("plan", "s", "-t", "examples/web-tier.yaml")
    assert ran.code == 2
    assert "--os-cloud NAME" in ran.err and "--os-cloud sandbox" in ran.err
    assert not (tmp_path / "sandbox.db").exists()


def test_a_faulty_template_gives_every_problem_with_its_line(tmp_path):
    path = tmp_path / "bad.yaml"
    path.write_text(
        "heat_template_version: wallaby\nresources:\n"
        "  a:\n    type: OS::Neutron::Net\n    properties:\n      nmae: x\n"
        "  b:\n    type: OS::Cinder::Volume\n    properties:\n      size: big\n"
    )
    ran = run_cli("validate", "-t", path, "--json")
    found = [(error["file"], error["line"], error["address"]) for error in ran.json["errors"]]
    assert (ran.code, found) == (2, [(str(path), 6, "a"), (str(path), 10, "b")])


def test_a_changed_text_is_shown_line_by_line(sandbox_world):
    def apply(second):
        value = resource("Heat::Value", value=f"one\n{second}\nthree\n")
        return sandbox_world.cli("apply", "s", "-t", sandbox_world.template({"v": value}), "--yes").out

    apply("two")
    assert "        one\n      - two\n      + 2\n        three\n" in apply("2")


def test_timings_name_the_critical_path_and_the_services(sandbox_world, template):
    out = sandbox_world.cli("apply", "s", "-t", template, "--yes", "--timings").out
    assert "create disk" in out.partition("Critical path")[2] and "block-storage" in out


def test_completion_offers_commands_and_flags():
    script = run_cli("completion", "bash").out
    for words, expected in (
        ("hotplate de", "destroy"),
        ("hotplate apply --allow-data-loss-", "--allow-data-loss-in"),
    ):
        call = f"COMP_WORDS=({words}); COMP_CWORD={words.count(' ')}; _hotplate_completion hotplate; echo $COMPREPLY"
        path = {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
        shell = subprocess.run(
            ["bash", "-c", f"{script}\n{call}"], capture_output=True, text=True, env=os.environ | path
        )
        assert shell.stdout.strip() == expected, shell.stderr


def test_the_pre_commit_hook_validates_only_templates(tmp_path, capsys):
    from hotplate.cli.pre_commit import main

    bad = tmp_path / "bad.yaml"
    bad.write_text(
        json.dumps({"heat_template_version": "wallaby", "resources": {"a": {"type": "OS::No::Such"}}})
    )
    assert main(["examples/upgrade.yaml", "examples/web-tier.yaml"]) == 0
    assert main(["examples/web-tier.yaml", str(bad)]) == 2
    assert "OS::No::Such" in capsys.readouterr().err
