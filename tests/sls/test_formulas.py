"""Pillar alone, through our own SLS files."""

import pytest

from hotplate.sls import operations as salt
from tests.sls.test_nova_states import KEYS
from tests.support.salt_states import state, verdicts
from tests.support.web import qcow2

FORMULAS = ["keystone.client", "nova.client", "glance.client", "cinder.client"]


def client(**sections):
    return {"client": {"enabled": True, **sections}}


def test_the_newer_layouts(world, estate, web):
    name, cloud, api = f"{world.unique}-new", world.admin_cloud, world.admin
    users = {name: {"password": "a: 'b' #c", "roles": {"m": {"name": "member", "project_id": name}}}}
    identity = {
        "enabled": True,
        "cloud_name": cloud,
        "domains": {"default": {"projects": {name: None}}},
        "users": users,
    }
    compute = {
        "flavor": {name: {"ram": 64, "extra_specs": {"note": "é: 'x' #y"}}},
        "quota": {name: {"cores": 3}},
        "aggregate": {name: {"metadata": {"a": "b"}}},
    }
    image = {"name": name, "location": web.serve("/a", qcow2()), "disk_format": "qcow2", "protected": False}
    image |= {"visibility": "private", "tags": ["x"], "wait_timeout": 1000}
    pillar = estate.pillar(
        {
            "keystone": {"client": {"resources": {"v3": identity}}},
            "nova": client(resources={"v21": {cloud: compute}}),
            "glance": client(cloud_name=cloud, identity={"admin": {"image": {"one": image}}}),
            "cinder": client(
                cloud_name=cloud, backend={"ceph": {"type_name": name, "engine": "ceph", "key": {"k": 1}}}
            ),
        }
    )
    try:
        for mode, word in ((["--test"], "pending"), ([], "changed"), ([], "same")):
            assert list(verdicts(estate.apply(None, *pillar, *mode, names=FORMULAS)).values()) == [word] * 10
        [project] = api.list("identity", "projects", name=name)
        assert api.one("compute", f"os-quota-sets/{project['id']}")["cores"] == 3
        flavors = {entry["name"]: entry["extra_specs"] for entry in api.list("compute", "flavors/detail")}
        assert flavors[name] == {"note": "é: 'x' #y"}
        types = {entry["name"]: entry["extra_specs"] for entry in api.list("volume", "types")}
        assert types[name] == {"volume_backend_name": "ceph", "k": "1"}
        assert [(i["status"], i["tags"]) for i in api.list("image", "images", name=name)] == [
            ("active", ["x"])
        ]
    finally:
        calls = ("novav21.flavor", "novav21.aggregate", "glancev2.image", "cinderv3.volume_type")
        calls += ("keystonev3.user", "keystonev3.project")
        estate.apply({call: state(f"{call}_absent", name=name, cloud_name=cloud) for call in calls})


@pytest.mark.exhaustive_on_the_lab
def test_the_older_layouts(world, estate, web):
    name, auth = world.unique, world.admin.auth
    compute = {
        "flavor": {name: {"flavor_id": "auto", "ram": 64, "disk": 1, "vcpus": 2}},
        "keypair": {name: {"pub_key": KEYS[0]}},
        "availability_zones": [f"{name}-zone"],
        "aggregates": [name],
    }
    image = {"location": web.serve("/a", b"x" * 512), "protected": False, "visibility": "private"}
    data = {
        "nova": client(server={"identity": compute}),
        "glance": client(server={"identity": {"image": {name: image}}}),
    }
    credentials = {"user": auth["username"], "password": auth["password"], "tenant": name}
    credentials["auth_url"] = auth["auth_url"].removesuffix("/v3") + "/v2.0/"
    # Credentials cannot lead to the sandbox, which is not on the network.
    if world.real:
        data["identity"] = {f"keystone.{key}": value for key, value in credentials.items()}
    options = [*estate.pillar(data), *([] if world.real else ["--os-cloud", world.admin_cloud])]
    try:
        for mode, word in ((["--test"], "pending"), ([], "changed"), ([], "same")):
            assert (
                list(verdicts(estate.apply(None, *options, *mode, names=FORMULAS[1:3])).values())
                == [word] * 5
            )
        zones = {
            entry["name"]: entry["availability_zone"]
            for entry in world.admin.list("compute", "os-aggregates")
        }
        assert (zones[name], zones[f"{name}-zone"]) == (None, f"{name}-zone")
        assert world.admin.one("compute", f"os-keypairs/{name}")["public_key"] == KEYS[0]
        assert [image["size"] for image in world.admin.list("image", "images", name=name)] == [512]
    finally:
        calls = ("novav21.flavor", "novav21.aggregate", "novav21.keypair", "glancev2.image")
        gone = {"names": [name, f"{name}-zone"], "cloud_name": world.admin_cloud}
        estate.apply({call: state(f"{call}_absent", **gone) for call in calls})


def target_of(estate, pillar, **arguments):
    call = "novang.aggregate_present" if "profile" in arguments else "novav21.aggregate_present"
    path = estate.write("main.sls", {"a": state(call, **arguments)})
    return salt.prepare([str(path)], salt.Options(pillars=[str(estate.pillar(pillar)[1])]))[0].target


def test_credentials_from_the_keystone_formulas_pillar(estate):
    admin = {
        "host": "ctl",
        "port": 5000,
        "user": "u",
        "password": 1234,
        "project": "p",
        "endpoint_type": "internalURL",
    }
    target = target_of(
        estate, {"keystone": {"client": {"server": {"identity": {"admin": admin}}}}}, profile="identity"
    )
    assert target.settings == {
        "auth": {
            "auth_url": "http://ctl:5000/v3",
            "username": "u",
            "password": "1234",
            "project_name": "p",
            "user_domain_id": "default",
            "project_domain_id": "default",
        },
        "interface": "internal",
    }
    entry = {"auth": {"auth_url": "http://ctl:5000"}}
    files = {"cfgs": {"root": {"content": {"clouds": {"admin_identity": entry}}}}}
    pillar = {"keystone": {"client": {"os_client_config": files}}}
    assert target_of(estate, pillar, cloud_name="admin_identity").settings == entry
    assert target_of(estate, pillar, cloud_name="other").settings is None


def test_cells_come_from_the_pillar_too(estate):
    cell = {
        "db_name": "c2",
        "messaging_hosts": [{"host": "mq"}],
        "messaging_user": "u",
        "messaging_password": "p/w",
    }
    pillar = estate.pillar({"nova": client(runas="nova", cells={"cell2": cell})})
    [step] = salt.prepare(["nova.client"], salt.Options(pillars=[str(pillar[1])]))
    assert (step.chunk.call, step.target.runas) == ("novav21.cell_present", "nova")
    assert step.node.inputs["transport_url"].value == "rabbit://u:p%2Fw@mq:5672/"


HEAD = "nova:\n  client:\n    enabled: true\n    server:\n      identity:\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            HEAD + "        flavor:\n          a:\n            disk: 1\n            ram: lots",
            "9: ram: must be a whole number",
        ),
        (
            HEAD + "        flavor:\n          a:\n            cpus: 1",
            "8: novang.flavor_present has no argument 'cpus'",
        ),
        (
            HEAD + "        flavors: {}",
            "6: the pillar key 'nova:client:server:identity:flavors' is not one of flavor,",
        ),
        (
            HEAD + "        flavor:\n          a: 5",
            "7: the pillar key 'nova:client:server:identity:flavor:a' must be a map",
        ),
        (HEAD + "        aggregates:\n        - ${_param:name}", "7: ${_param:name} was never expanded"),
        (HEAD.replace("true", "false"), "None: nova.client gave no states"),
    ],
)
def test_faults_are_placed_in_the_pillar(sandboxed, text, expected):
    [error] = sandboxed.errors(None, *sandboxed.pillar(text), names=["nova.client"])
    assert error.startswith(f"data.sls:{expected}")


def test_a_reclass_model_is_recognised(sandboxed):
    sandboxed.errors(None, *sandboxed.pillar({"parameters": {"nova": client()}}), names=["nova.client"])
    assert "reclass" in sandboxed.hints[0]
