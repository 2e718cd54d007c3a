"""The same files, inside Salt and without it."""

import getpass
import json
import re

import pytest

from hotplate.sls.tree import FORMULAS
from tests.sls.test_controller import nova  # noqa: F401
from tests.sls.test_nova_states import KEYS
from tests.support import example_cloud
from tests.support.lxc_salt import Fleet
from tests.support.salt_install import SAMPLED
from tests.support.salt_states import Estate, SaltCall, by_id, state, verdicts
from tests.support.web import qcow2
from tests.support.world import resource

pytestmark = pytest.mark.real

PRESENT = """
{% set name, cloud = pillar.name, pillar.cloud %}
include: [nova.client]
{% macro named(call) %}
  {{ call }}:
    - name: {{ name }}
    - cloud_name: {{ cloud }}
{%- endmacro %}
project: {{ named('keystonev3.project_present') }}
quota: {{ named('novav21.quota_present') }}
    - cores: 3
    - require: [keystonev3: project]
image: {{ named('glancev2.image_present') }}
    - location: {{ pillar.url }}
    - image_properties: {{ {'disk_format': 'qcow2', 'protected': False} }}
aggregate: {{ named('novav21.aggregate_present') }}
    - metadata: {made: 1}
    - onchanges: [image]
key: {{ named('novav21.keypair_present') }}
    - public_key_file: salt://ops.pub
    - unless: 'false'
type: {{ named('cinderv3.volume_type_present') }}
stack: {{ named('heat.deployed') }}
    - template: salt://stacks/app.yaml
older: {novang.flavor_present: [name: m1.tiny, profile: identity]}
too_small:
  novav21.flavor_present: [name: m1.tiny, ram: 1, cloud_name: {{ cloud }}]
blocked: {{ named('novav21.flavor_absent') }}
    - require: [too_small]
skipped: {{ named('novav21.flavor_absent') }}
    - onlyif: 'false'
cell: {novav21.cell_present: [db_name: a, db_password: canary, runas: {{ pillar.user }}, transport_url: 'rabbit://mq/a']}
"""
ABSENT = ("novav21.quota", "keystonev3.project", "glancev2.image", "novav21.aggregate", "novav21.keypair")
ABSENT += ("cinderv3.volume_type", "novav21.flavor")


def comparable(results):
    text = json.dumps(
        {key: [r["name"], r["result"], r["changes"], r["comment"]] for key, r in results.items()}
    )
    return list(
        json.loads(
            re.sub(r'"id": "[^"]*"|\(id of [^)]*\)', lambda m: '"id": ""' * (m[0][0] == '"'), text)
        ).items()
    )


@pytest.mark.parametrize("version", SAMPLED)
def test_both_ways_give_the_same_results(lab_world, web, nova, version):  # noqa: F811
    world, estate = lab_world, Estate(lab_world.folder)
    name, cloud = f"{world.unique}-new", world.admin_cloud
    flavors = {"client": {"enabled": True, "resources": {"v21": {cloud: {"flavor": {name: {"ram": 64}}}}}}}
    auth = world.admin.auth
    login = {
        "auth_url": auth["auth_url"],
        "user": auth["username"],
        "password": auth["password"],
        "tenant": world.unique,
    }
    data = {
        "name": name,
        "cloud": cloud,
        "url": web.serve("/a", qcow2()),
        "nova": flavors,
        "user": getpass.getuser(),
    }
    pillar = estate.pillar({**data, "identity": {f"keystone.{key}": value for key, value in login.items()}})
    estate.write("top.sls", {"base": {"*": ["data"]}}, "pillar")
    estate.write("present.sls", PRESENT)
    absent = {call: state(f"{call}_absent", name=name, cloud_name=cloud) for call in ABSENT}
    absent |= {
        "stack": state("heat.absent", name=name, cloud_name=cloud),
        "cell": state("novav21.cell_absent"),
    }
    estate.write("absent.sls", absent)
    estate.write("ops.pub", KEYS[0])
    estate.write("stacks/label.txt", "from a file")
    value = resource("Heat::Value", value={"get_file": "label.txt"})
    estate.write("stacks/app.yaml", {"heat_template_version": "2021-04-16", "resources": {"label": value}})
    salt = SaltCall(estate, version, file_roots={"base": [str(estate.root), str(FORMULAS)]})

    runs = [("present", "test=True"), ("present",), ("present",), ("absent",)]
    ours = [estate.apply(None, *pillar, names=words, code=int(words[0] == "present")) for words in runs]
    assert [sorted(set(verdicts(results).values())) for results in ours] == [
        ["failed", "pending", "same"],
        ["changed", "failed", "same"],
        ["failed", "same"],
        ["changed"],
    ]
    assert ours[1]["older"]["result"] is True
    for words, expected in zip(runs, ours, strict=True):
        assert comparable(salt.apply(*words)) == comparable(expected)
    assert world.admin.list("identity", "projects", name=name) == []


@pytest.mark.parametrize("version", SAMPLED)
def test_a_catalogue_is_made_and_retired_inside_salt(sandbox_world, web, version):
    world, estate = sandbox_world, Estate(sandbox_world.folder)
    cloud = example_cloud.ExampleCloud(world.folder, world.admin_cloud, web)
    cloud.site["projects"] = {"summer-school": cloud.site["projects"]["summer-school"]}
    for private in (cloud.site["flavors"]["g1.large"], cloud.site["volume_types"]["confidential"]):
        private["projects"] = ["summer-school{science}"]
    roots = {"file_roots": {"base": [str(FORMULAS)]}, "pillar_roots": {"base": [str(cloud.root)]}}
    salt, names = SaltCall(estate, version, **roots), example_cloud.FORMULAS[:-1]

    def both_ways(*mode):
        planned = verdicts(estate.apply(None, *cloud.options(), "--test", names=names))
        words = {"pending": "pending" if mode else "changed", "same": "same"}
        assert verdicts(salt.apply(",".join(names), *mode)) == {
            key: words[word] for key, word in planned.items()
        }
        return set(planned.values())

    assert both_ways("test=True") == both_ways() == {"pending"}
    assert len(world.admin.list("network", "routers", name="gateway")) == 1
    cloud.retire_everything()
    assert both_ways() == {"pending"}
    assert set(verdicts(estate.apply(None, *cloud.options(), names=names)).values()) == {"same"}


@pytest.mark.parametrize("version", SAMPLED)
def test_through_a_master(lab_world, version, tmp_path_factory):
    world, folder = lab_world, tmp_path_factory.mktemp("fleet")
    estate = Estate(folder / "m")
    names = [f"key{number}" for number in range(4)]
    keys = state("novav21.keypair_present", names=names, cloud_name=world.cloud, public_key=KEYS[0])
    estate.write("keys.sls", {"keys": keys, "typo": state("novav21.flavor_present", vcpu=1)})
    with Fleet(folder, version) as fleet:
        fleet.add_minion("one")
        fleet.wait_for("one")

        def ask(*words):
            return fleet.ask(["one"], *words, timeout=300)["one"]

        planned = by_id(ask("state.apply", "keys", "test=True"))
        assert "has no argument 'vcpu' (did you mean 'vcpus'?)" in planned.pop("typo")["comment"]
        assert list(verdicts(planned).values()) == ["pending"] * 4
        assert world.api.list("compute", "os-keypairs") == []

        # A new login would replace the token.
        [cached] = (world.folder / ".cache/hotplate/tokens").iterdir()
        token = json.loads(cached.read_text())["grant"]["token"]
        assert list(verdicts(by_id(ask("state.apply", "keys"))).values()) == ["changed"] * 4 + ["failed"]
        listed = ask("novav21.keypair_list", f"cloud_name={world.cloud}")["body"]["keypairs"]
        assert sorted(entry["keypair"]["name"] for entry in listed) == names
        assert token in cached.read_text()
    for name in names:
        world.api.delete("compute", f"os-keypairs/{name}")
