"""Where others can read it, a secret is sealed or not written at all."""

import json

import pytest

from hotplate import InputError, Refused
from tests.services.neutron.helpers import NET
from tests.services.nova.helpers import server
from tests.store.places import Container
from tests.support.world import attr, resource

KEY, CANARY, SECRET = "HOTPLATE_STATE_KEY", "Canary-Word", {"get_param": "word"}
HIDDEN = {"word": {"type": "string", "hidden": True, "default": CANARY}}
WITH_SECRETS = {
    "hidden": ({"it": resource("Heat::Value", value=SECRET)}, HIDDEN),
    "generated": ({"it": resource("Heat::RandomString")}, {}),
    "private key": ({"it": resource("Nova::KeyPair", name="k", save_private_key=True)}, {}),
    "password": ({"it": server(admin_pass=CANARY)}, {}),
    "switched off": ({"it": {**server(admin_pass=CANARY), "condition": False}}, {}),
    "in a URL": ({"it": resource("Heat::Value", value=f"mysql://u:{CANARY}@db/")}, {}),
    "signed URL": ({"it": resource("Heat::SwiftSignalHandle")}, {}),
    "in a group": (
        {"it": resource("Heat::ResourceGroup", count=2, resource_def=resource("Heat::RandomString"))},
        {},
    ),
}


def template_with(world, kind):
    resources, parameters = WITH_SECRETS[kind]
    return world.template({**NET, **resources}, parameters=parameters)


@pytest.mark.parametrize("kind", WITH_SECRETS)
def test_swift_state_takes_a_secret_only_with_a_key(sandbox_world, monkeypatch, kind):
    world, place = sandbox_world, Container(sandbox_world)
    command = ("apply", "s", "-t", template_with(world, kind), "--yes", "--state", place.url)
    refused = world.cli(*command)
    assert refused.code == Refused.exit_code and f"set {KEY}" in refused.err
    assert place.names() == [] and world.leftovers() == []
    monkeypatch.setenv(KEY, "key")
    assert world.cli(*command).code == 0
    assert place.contents() and CANARY.encode() not in place.contents()


@pytest.mark.parametrize("kind", WITH_SECRETS)
def test_an_export_takes_a_secret_only_with_a_key(sandbox_world, monkeypatch, kind):
    world, file = sandbox_world, sandbox_world.folder / "export.json"
    world.stack().apply(template_with(world, kind))
    assert world.cli("state", "export", "s", file, "--remove").code == Refused.exit_code
    assert not file.exists() and world.stack().plan().empty
    monkeypatch.setenv(KEY, "key")
    assert world.cli("state", "export", "s", file).code == 0
    assert set(json.loads(file.read_text())) == {"hotplate_state", "stack", "sealed"}


@pytest.mark.parametrize("is_hidden", [True, False])
def test_a_secret_for_a_template_that_is_not_in_use_counts_too(sandbox_world, is_hidden):
    world, environment = sandbox_world, sandbox_world.folder / "env.yaml"
    world.template({}, "part.yaml", parameters={"word": {"type": "string", "hidden": is_hidden}})
    environment.write_text(f"parameter_defaults: {{word: {CANARY}}}")
    template = world.template(
        {"none": resource("Heat::ResourceGroup", count=0, resource_def=resource("part.yaml"))}
    )
    ran = world.cli("apply", "s", "-t", template, "-e", environment, "--yes", "--state", "swift://state")
    assert (ran.code, f"set {KEY}" in ran.err) == (is_hidden, is_hidden)


@pytest.mark.parametrize("kind", ["hidden", "password", "switched off", "in a URL"])
def test_a_saved_plan_takes_a_secret_only_with_a_key(sandbox_world, monkeypatch, kind):
    world, file = sandbox_world, sandbox_world.folder / "plan.json"
    command = ("plan", "s", "-t", template_with(world, kind), "--out", file)
    assert world.cli(*command).code == Refused.exit_code and not file.exists()
    monkeypatch.setenv(KEY, "key")
    assert world.cli(*command).code == 0 and CANARY not in file.read_text()
    assert world.cli("apply", "s", "--plan", file, "--yes").code == 0


@pytest.mark.exhaustive_on_the_lab
def test_a_stack_with_no_secret_needs_no_key_but_an_empty_key_is_an_error(world, monkeypatch, request):
    place, plan, export = Container(world), world.folder / "plan", world.folder / "export"
    request.addfinalizer(place.close)
    monkeypatch.setenv("HOTPLATE_STATE", place.url)
    assert world.cli("plan", "s", "-t", world.template(NET), "--out", plan).code == 0
    assert world.cli("apply", "s", "--plan", plan, "--yes").code == 0
    assert world.cli("state", "export", "s", export).code == 0
    with monkeypatch.context() as unset_in_ci:
        unset_in_ci.setenv(KEY, "\n")
        ran = world.cli("destroy", "s", "--yes")
        assert ran.code == InputError.exit_code and "is set, but empty" in ran.err
    assert world.cli("destroy", "s", "--yes").code == 0


def test_what_swift_holds_unsealed_is_still_read_and_can_be_destroyed(sandbox_world, monkeypatch):
    world = sandbox_world
    stack = world.stack(state="swift://state")
    with monkeypatch.context() as earlier:
        earlier.setattr("hotplate.store.swift.Swift.is_private", True)
        stack.apply(template_with(world, "generated"))
    assert stack.plan().empty
    with pytest.raises(Refused, match="in the clear"):
        stack.apply(replace=["net"])
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.exhaustive_on_the_lab
@pytest.mark.parametrize("word", [CANARY, "Canary Word.é/1"])
def test_a_secret_that_is_a_name_or_a_key_is_never_shown(world, word):
    is_plain = word == CANARY
    resources = {
        "box": resource("Swift::Container", name=SECRET if is_plain else "box"),
        "server": server(name=SECRET, metadata={"get_param": "labels"}),
        "data": resource("Cinder::Volume", size=1, metadata={"get_param": "labels"}),
        "echo": resource("Heat::Value", value=attr("server", "show")),
    }
    labels = {"type": "json", "hidden": True, "default": {"canary_key": "1"}}
    parameters = {**HIDDEN, "labels": labels}
    template = world.template(
        resources, parameters=parameters, outputs={"o": {"value": attr("server", "show")}}
    )
    given = ("-t", template, f"--parameter=word={word}")
    world.stack()  # so that it is cleaned up
    shown = ""
    for command in (
        ("apply", "s", *given, "--yes", "--json", "--debug"),
        ("apply", "s", *given, "--parameter=labels={}", "--yes", "--debug"),
        ("show", "s"),
        ("show", "s", "--json", "--debug"),
        ("plan", "s", "--existing", "--replace=server", "--json"),
        ("history", "s", "--json"),
        ("destroy", "s", "--yes", "--json", "--debug"),
    ):
        ran = world.cli(*command)
        assert ran.code == 0, ran.err
        shown += ran.out + ran.err
    assert "metadata/" in shown and [line for line in shown.splitlines() if "canary" in line.lower()] == []
