"""The best microversion that a cloud has is used, and a newer one is needed only by what needs it."""

import json
import re

import pytest

import hotplate
from hotplate import HotplateError
from tests.services.nova.helpers import server
from tests.support.world import actions, ids, ref, resource

GROUP = {"group": resource("Nova::ServerGroup", rules={"max_server_per_host": 2})}
DOCUMENT = r"(/compute|/volume)?(/v2\.1|/v3)?/"


def age(front, name, newest, *, tells=True):
    """As an older release, which differs from this one only in the microversions that it has."""
    major, minor = map(int, newest.split("."))
    oldest = "2.1" if major == 2 else "3.0"

    def answer(seen):
        if seen.path.endswith("/v2.1/" if major == 2 else "/v3/") and seen.interface != "login":
            return 200, [], json.dumps({"version": {"min_version": oldest, "version": newest}}).encode()
        if seen.version.startswith(name) and int(seen.version.rpartition(".")[2]) > minor:
            limits = f" Minimum is {oldest} and maximum is {newest}." * tells
            return 406, [], json.dumps({"computeFault": {"message": f"Not supported.{limits}"}}).encode()
        return None

    front.answer = answer


def writes(front):
    return [seen for seen in front.seen if seen.method not in ("GET", "HEAD") and "tokens" not in seen.path]


def documents(front):
    return [seen for seen in front.seen if re.fullmatch(DOCUMENT, seen.path) and seen.interface != "login"]


def test_a_stack_lives_on_nova_2_53_and_cinder_3_0(world, behind):
    front = behind(world)
    answers = []
    for name, newest in (("compute", "2.53"), ("volume", "3.0")):
        age(front, name, newest)
        answers.append(front.answer)
    front.answer = lambda seen: answers[0](seen) or answers[1](seen)
    stack = world.stack(cloud=front.cloud(), sandbox_strict=False)

    def template(size=1, **more):
        resources = {
            "key": resource("Nova::KeyPair", name="{unique}"),
            "group": resource("Nova::ServerGroup"),
            "s": server(key_name=ref("key"), scheduler_hints={"group": ref("group")}, **more),
            "volume": resource("Cinder::Volume", size=size),
        }
        return world.template(resources, outputs={"show": {"value": {"get_attr": ["s", "show"]}}})

    assert stack.apply(template()).outputs["show"]["status"] == "ACTIVE"
    assert {seen.version for seen in writes(front)} == {"compute 2.53", "volume 3.0"}
    front.seen.clear()
    assert stack.plan(template()).empty
    assert documents(front) == [] and "compute 2.61" not in {seen.version for seen in front.seen}

    rebuilt = template(user_data="new", user_data_update_policy="REBUILD")
    with pytest.raises(
        HotplateError, match=r"REBUILD needs Nova's microversion 2.57, and this cloud has 2.53"
    ):
        stack.apply(rebuilt, allow_data_loss=True)
    assert writes(front) == []

    stack.apply(template(2, metadata={"a": "b"}, tags=["t"]))
    made = ids(stack)
    assert world.api.one("compute", f"servers/{made['s']}")["metadata"] == {"a": "b"}
    assert world.api.one("volume", f"volumes/{made['volume']}")["size"] == 2
    stack.destroy()
    assert world.leftovers() == []


def test_a_flavor_keeps_its_extra_specs_before_2_61(world, behind):
    front = behind(world)
    age(front, "compute", "2.60")
    stack = world.stack(cloud=front.cloud(world.admin.auth), sandbox_strict=False)
    file = world.template(
        {"f": resource("Nova::Flavor", ram=64, vcpus=1, is_public=False, extra_specs={"a": "b"})}
    )
    stack.apply(file)
    assert stack.plan(file).empty
    world.admin.post("compute", f"flavors/{ids(stack)['f']}/os-extra_specs", {"extra_specs": {"a": "c"}})
    assert actions(stack.apply(file)) == {"f": "update"}
    assert world.admin.one("compute", f"flavors/{ids(stack)['f']}/os-extra_specs") == {"a": "b"}
    stack.destroy()


@pytest.mark.parametrize(
    ("newest", "resources", "words"),
    [
        ("2.63", GROUP, "rules needs Nova's microversion 2.64"),
        ("2.91", {"k": resource("Nova::KeyPair", name="a@b")}, "@ or . needs Nova's microversion 2.92"),
        (
            "2.54",
            {"f": resource("Nova::Flavor", ram=1, vcpus=1)},
            "in a stack needs Nova's microversion 2.55",
        ),
        ("2.52", {"s": server()}, "Hotplate needs Nova's microversion 2.53"),
        ("2.52", {"g": resource("Nova::ServerGroup")}, "Hotplate needs Nova's microversion 2.53"),
    ],
)
def test_what_needs_more_is_refused_until_the_cloud_has_it(sandbox_world, behind, newest, resources, words):
    front = behind(sandbox_world)
    age(front, "compute", newest)
    stack = hotplate.Stack("s", cloud=front.cloud(sandbox_world.admin.auth))
    file = sandbox_world.template({**resources, "net": resource("Neutron::Net")})
    with pytest.raises(HotplateError, match=re.escape(f"{words}, and this cloud has {newest}")):
        stack.apply(file)
    assert writes(front) == []
    front.answer = lambda seen: None
    assert set(actions(stack.plan(file)).values()) == {"create"}


def test_only_a_shared_volume_needs_2_60_to_be_attached(sandbox_world, behind):
    world, front = sandbox_world, behind(sandbox_world)
    age(front, "compute", "2.59")
    shared = {"name": "shared", "extra_specs": {"multiattach": "<is> True"}}
    world.admin.post("volume", "types", {"volume_type": shared})
    stack = hotplate.Stack("s", cloud=front.cloud())

    def attaching(**volume):
        made = world.api.post("volume", "volumes", {"volume": {"size": 1, **volume}})["volume"]
        link = resource("Cinder::VolumeAttachment", instance_uuid=ref("s"), volume_id=made["id"])
        return world.template({"s": server(), "link": link})

    assert actions(stack.plan(attaching()))["link"] == "create"
    with pytest.raises(HotplateError, match=r"a multiattach volume needs Nova's microversion 2\.60"):
        stack.plan(attaching(volume_type="shared"))


@pytest.mark.parametrize(
    ("listed", "root"),
    [
        ("", "/v3/PROJECT"),
        ("/v3/", "/v3"),
        ("/v2/PROJECT", "/v3/PROJECT"),
        ("/v3/123456", "/v3/123456"),
        ("/api/v1/volume", "/api/v1/volume/v3/PROJECT"),
        ("/v1/volume/v3/%(project_id)s", "/v1/volume/v3/PROJECT"),
    ],
)
def test_the_version_in_an_endpoint_is_told_from_a_prefix(sandbox_world, listed, root):
    world, origin = sandbox_world, "http://127.0.0.1:1"  # the sandbox answers for any host
    override = {"block_storage_endpoint_override": origin + listed.replace("PROJECT", world.project_id)}
    found = hotplate.doctor(cloud=world.add_cloud("odd", world.api.auth, **override))
    [cinder] = [service for service in found.services if service.name == "Cinder"]
    assert cinder.url == origin + root.replace("PROJECT", world.project_id)


def test_a_refusal_that_names_no_versions_leads_to_the_document(sandbox_world, behind):
    front = behind(sandbox_world)
    age(front, "compute", "2.60", tells=False)
    hotplate.Stack("s", cloud=front.cloud()).apply(
        sandbox_world.template({"k": resource("Nova::KeyPair", name="k")})
    )
    assert [seen.version for seen in writes(front)] == ["compute 2.60"]


def test_what_is_learnt_is_kept_with_the_token(sandbox_world, behind):
    front, file = behind(sandbox_world), sandbox_world.template(GROUP)
    for _ in range(2):
        hotplate.Stack("s", cloud=front.cloud()).plan(file)
    assert len(documents(front)) == 1


def test_an_outage_is_not_taken_for_age(sandbox_world, behind):
    front = behind(sandbox_world)
    front.answer = lambda seen: seen.path.endswith("/v2.1/") and (503, [], b"Restarting")
    with pytest.raises(HotplateError, match="answered 503") as raised:
        hotplate.Stack("s", cloud=front.cloud()).plan(sandbox_world.template(GROUP))
    assert "microversion" not in str(raised.value)


@pytest.mark.parametrize("hidden", [(403, [], b"{}"), (404, [], b"<html>"), (302, [], b""), (200, [], b"OK")])
def test_where_the_document_is_hidden_the_version_is_tried(sandbox_world, behind, hidden):
    front, file = behind(sandbox_world), sandbox_world.template(GROUP)
    stack = hotplate.Stack("s", cloud=front.cloud())
    age(front, "compute", "2.63")
    older = front.answer
    front.answer = lambda seen: hidden if seen in documents(front) else older(seen)
    with pytest.raises(HotplateError, match=r"rules needs Nova's microversion 2\.64"):
        stack.apply(file)
    older = lambda seen: None  # noqa: E731
    stack.apply(file)
    assert [seen.version for seen in writes(front)] == ["compute 2.64"]
