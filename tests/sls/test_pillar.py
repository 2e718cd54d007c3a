"""Pillar as people keep it: under a top file, and encrypted."""

import json
import subprocess
import tempfile

import pytest

from hotplate.sls import operations as salt
from tests.support.api import Api
from tests.support.salt_states import Estate

SHOW = "it: {keystonev3.project_present: [description: {{ pillar.get('seen', {}) | join(' ') | json }}]}"


def seen(estate, targets):
    for name in ("a", "b/init", "c"):
        estate.write(f"{name}.sls", {"seen": {name[0]: 1}}, "pillar")
    estate.write("top.sls", {"base": {"*": ["c"], **targets}}, "pillar")
    grains = estate.write("grains", {"roles": ["api", "db"], "site": {"name": "West"}}, "pillar")
    options = salt.Options(pillar_roots=[str(grains.parent)], grains=str(grains), minion_id="ctl01.test")
    return salt.prepare([str(estate.write("main.sls", SHOW))], options)[0].node.inputs["description"]


@pytest.mark.parametrize(
    ("target", "match", "expected"),
    [
        ("ctl*", None, True),
        ("cmp*", None, False),
        (r"ctl\d+", "pcre", True),
        ("a,ctl01.test", "list", True),
        ("roles:db", "grain", True),
        ("site:name:w.st", "grain_pcre", True),
        ("G@roles:api and not E@ctl", None, False),
        ("cmp* and G@roles:db or L@ctl01.test", "compound", True),
        ("cmp* and ( G@roles:db or L@ctl01.test )", None, False),
    ],
)
def test_targets(estate, target, match, expected):
    assert seen(estate, {target: [*([{"match": match}] if match else []), "a"]}) == (
        "c a" if expected else "c"
    )


def test_order_and_missing_files(estate):
    assert seen(estate, {"c*": [{"order": -1}, {"ignore_missing": True}, "no", "b", "a"]}) == "b a c"


@pytest.mark.parametrize(
    ("top", "expected"),
    [
        ("base:\n  '*':\n  - nova.client", "top.sls:3: there is no SLS 'nova.client'"),
        ("base:\n  other: [a]", "top.sls:None: it gives no pillar to the id 'me'"),
        ("base:\n  N@group: [a]", "top.sls:2: matching by 'N@' needs Salt"),
        ("base:\n  me and: [a]", "top.sls:2: 'me and' is not a target"),
        ("base:\n  E@(: [a]", "top.sls:2: '(' is not a usable expression"),
        ("dev:\n  '*': [a]", "top.sls:1: any environment but `base` needs Salt"),
    ],
)
def test_faults_of_a_top_file(sandboxed, top, expected):
    [error] = sandboxed.errors(
        SHOW, "--pillar-root", sandboxed.write("top.sls", top, "pillar").parent, "--id", "me"
    )
    assert error.startswith(expected)


@pytest.fixture(scope="module")
def keys():
    """A short path, since the agent's socket is in it."""
    with tempfile.TemporaryDirectory() as home:
        new_key = ["--passphrase=", "--quick-generate-key", "salt", "future-default"]
        subprocess.run(["gpg", "--homedir", home, "--batch", *new_key], check=True, capture_output=True)
        yield home
        subprocess.run(["gpgconf", "--homedir", home, "--kill", "gpg-agent"], check=True)


def encrypted(keys, header="#!yaml|gpg\n", **values):
    argv = ["gpg", "--homedir", keys, "--batch", "--armor", "--encrypt", "--recipient", "salt"]
    sealed = {
        key: subprocess.check_output(argv, input=text, text=True, stderr=subprocess.DEVNULL)
        for key, text in values.items()
    }
    return header + json.dumps(sealed, indent=1)


USER = """
{{ pillar.who }}:
  keystonev3.user_present:
    - password: {{ pillar.word | json }}
    - description: it is {{ pillar.word }}
    - email: {{ pillar.short }}
grant:
  keystonev3.user_role_assigned: [name: {{ pillar.who }}, role_id: member, project_id: demo]
"""


def test_what_is_decrypted_reaches_the_cloud_and_nothing_else(sandbox_world, keys):
    world = sandbox_world
    admin = Estate(world.folder, "--os-cloud", world.admin_cloud, "--gpg-keydir", keys, "--debug")
    pillar = admin.pillar(encrypted(keys, who="canary-user", word="canary-word\n", short="Zq"))
    for options in (["--test", "--format", "markdown"], ["--test", "--json"], [], ["--unmanaged"]):
        ran = admin.run(USER, *pillar, *options)
        assert ran.code == 0 and "canary" not in ran.out + ran.err and "Zq" not in ran.out + ran.err
    auth = {"auth_url": world.api.auth["auth_url"], "username": "canary-user", "password": "canary-word"}
    user = Api(auth | {"project_name": "demo"}, world.sandbox.adapter()).user_id
    assert world.admin.one("identity", f"users/{user}")["email"] == "Zq"
    ran = admin.run("{{ pillar.who }}: {novav21.flavor_present: [ram: {{ pillar.word }}]}", *pillar)
    assert ran.code == 2 and "canary" not in ran.out + ran.err


def test_a_value_that_is_not_decrypted_never_reaches_the_cloud(sandboxed, keys, tmp_path):
    text = "it: {keystonev3.user_present: [password: {{ pillar.word | json }}]}"
    [error] = sandboxed.errors(text, *sandboxed.pillar(encrypted(keys, "", word="x")))
    assert "password: is still encrypted" in error
    [error] = sandboxed.errors(
        text, *sandboxed.pillar(encrypted(keys, word="x")), "--gpg-keydir", tmp_path / "none"
    )
    assert error.startswith("data.sls:3: this value cannot be decrypted")
