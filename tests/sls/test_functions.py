import pytest

from tests.sls.test_nova_states import KEYS
from tests.support.api import eventually
from tests.support.world import run_cli


@pytest.fixture
def call(world):
    def call(function, *words, code=0):
        ran = run_cli("salt", "call", function, *words, f"cloud_name={world.admin_cloud}", "--json")
        assert ran.code == code, ran.out + ran.err
        return ran.json

    return call


def test_images(world, call, web):
    name, path = world.unique, world.folder / "saved"
    image_id = call("glancev2.image_create", f"name={name}", "disk_format=raw", "container_format=bare")["id"]
    world.admin.put(
        "image",
        f"images/{image_id}/file",
        data=b"bytes",
        headers={"Content-Type": "application/octet-stream"},
    )
    assert [image["id"] for image in call("glancev2.image_list", f"name={name}")["images"]] == [image_id]
    call("glancev2.image_update", name, "[{op: add, path: /colour, value: red}]")
    assert call("glancev2.image_get_details", f"name={name}")["colour"] == "red"
    assert call("glancev2.image_download", image_id, path) is True and path.read_bytes() == b"bytes"
    for verb, status in (("deactivate", "deactivated"), ("reactivate", "active")):
        call(f"glancev2.image_{verb}", name)
        assert world.admin.get("image", f"images/{image_id}")["status"] == status
    call("glancev2.image_delete", name)
    assert "there is no image" in call("glancev2.image_get_details", name, code=2)["errors"][0]["message"]

    source = f"{{import_from: '{web.url('/missing')}', import_from_format: raw, image_properties: {{name: {name}}}}}"
    task = call("glancev2.task_create", "import", source)
    eventually(lambda: call("glancev2.task_show", task["id"])["status"] == "failure")
    assert task["id"] in [entry["id"] for entry in call("glancev2.task_list", "status=failure")["tasks"]]


def test_flavors_aggregates_key_pairs_and_quotas(world, call):
    name = world.unique

    def nova(function, *words):
        answer = call(f"novav21.{function}", *words)
        assert answer["result"] is True
        return next(iter(answer["body"].values()), None)

    assert nova("flavor_create", name, 1, 64, 0, f"id={name}")["ram"] == 64
    nova("flavor_add_extra_specs", name, "hw:cpu_policy=shared", "n=1.10")
    nova("flavor_delete_extra_spec", name, "hw:cpu_policy")
    assert nova("flavor_get_extra_specs", name) == {"n": "1.10"}
    assert nova("flavor_get", name) in nova("flavor_list", "detail=True")
    nova("flavor_delete", name)
    refusal = call("novav21.flavor_get", name, code=1)
    assert (refusal["result"], refusal["status_code"]) == (False, 404) and name in refusal["comment"]

    nova("aggregate_create", name)
    nova("aggregate_add_host", name, "compute1")
    nova("aggregate_set_metadata", name, "a=1")
    [found] = [entry for entry in nova("aggregate_list") if entry["name"] == name]
    assert (found["hosts"], found["metadata"]) == (["compute1"], {"a": "1"})
    assert (
        nova("aggregate_remove_host", name, "compute1")["hosts"] == nova("aggregate_get", name)["hosts"] == []
    )
    nova("aggregate_delete", name)
    assert call("novav21.aggregate_get", name, code=1)["status_code"] == 404

    nova("keypair_create", "ops", KEYS[0])
    assert nova("keypair_get", "ops")["public_key"] == KEYS[0] and len(nova("keypair_list")) == 1
    nova("keypair_delete", "ops")
    assert world.admin.list("compute", "os-keypairs") == []

    usual = nova("quota_list", name)
    assert nova("quota_update", world.project_id, "cores=3")["cores"] == 3
    nova("quota_delete", name)
    assert nova("quota_list", name) == usual


@pytest.mark.exhaustive_on_the_lab
def test_servers_and_services(world, call):
    server = call("novav21.server_create", "vm", "m1.tiny", "image=cirros", "networks=none")["body"]["server"]

    def becomes(**wanted):
        eventually(
            lambda: (
                wanted.items()
                <= (world.admin.one("compute", f"servers/{server['id']}") or {"gone": 1}).items()
            )
        )

    becomes(status="ACTIVE")
    assert [entry["id"] for entry in call("novav21.server_list")["body"]["servers"]] == [server["id"]]
    assert call("novav21.server_get", "vm")["body"]["server"]["id"] == server["id"]
    effects = {"lock": {"locked": True}, "unlock": {"locked": False}, "suspend": {"status": "SUSPENDED"}}
    for verb, effect in {**effects, "resume": {"status": "ACTIVE"}, "delete": {"gone": 1}}.items():
        call(f"novav21.server_{verb}", "vm")
        becomes(**effect)

    [service] = call("novav21.services_list", "host=compute1", "binary=nova-compute")["body"]["services"]
    assert service["host"] == "compute1"
    assert (
        call("novav21.services_update", "compute1", "nova-compute", "enable")["body"]["service"]["status"]
        == "enabled"
    )
    assert "are up" in call("novav21.services_wait", "service=nova-compute")
    call("novav21.services_wait", "host=nowhere", "retries=2", "timeout=0", code=1)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["novav21.flavor_lst"], "did you mean 'novav21.flavor_list'?"),
        (["novav21.flavor_get"], "it is called as novav21.flavor_get(flavor_id)"),
        (["novav21.flavor_create", "a", "many", "1", "1"], "vcpus must be a number"),
        (["glancev2.image_update", "a", "[{"], "not valid YAML"),
    ],
)
def test_wrong_calls(words, expected):
    ran = run_cli("salt", "call", *words, "--os-cloud", "sandbox")
    assert ran.code == 2 and expected in ran.err
