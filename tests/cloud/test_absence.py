"""A 404 or a short list is not always the truth about what exists."""

import asyncio
import json

import pytest

import hotplate
from hotplate import HotplateError, Refused
from hotplate.cloud.connections import Clouds
from hotplate.services.keystone import collection
from hotplate.services.nova import SERVER_GROUPS
from tests.hot.deployments.helpers import containers, guest
from tests.services.neutron.helpers import NET
from tests.support.world import ids, resource

IN_SWIFT = {
    "container": resource("Swift::Container", name="box"),
    "signal box": resource("Heat::SwiftSignalHandle"),
    "mailbox": guest(software_config_transport="POLL_TEMP_URL"),
}
KEPT = [
    *(pytest.param("object-store", each, id=name) for name, each in IN_SWIFT.items()),
    ("compute", resource("Nova::ServerGroup")),
    ("network", resource("Neutron::Net")),
    ("block-storage", resource("Cinder::Volume", size=1)),
    ("key-manager", resource("Barbican::GenericContainer")),
    ("dns", resource("Designate::Zone", name="example.org.", email="a@example.org")),
    ("identity", resource("Keystone::Role")),
]


@pytest.fixture
def world(sandbox_world):
    return sandbox_world


@pytest.mark.parametrize(("service", "it"), KEPT)
def test_nothing_is_gone_from_a_service_that_answers_404_to_everything(world, service, it):
    stack = world.stack(admin=service == "identity")
    stack.apply(world.template({"it": it}))
    world.sandbox.fail("*", "^(?!.*auth/tokens)", status=404, times=-1, service=service)
    with pytest.raises(HotplateError, match="404"):
        stack.destroy()
    world.sandbox.clear_faults()
    assert "it" in ids(stack)
    stack.destroy()
    assert world.leftovers() == [] and containers(world) == []


@pytest.mark.parametrize("kind", IN_SWIFT)
def test_another_object_store_is_told_from_one_that_moved(world, behind, kind):
    world.stack().apply(world.template({"it": IN_SWIFT[kind]}))
    [name] = containers(world)
    front = behind(world)
    stack = hotplate.Stack("s", cloud=front.cloud())
    front.answer = lambda seen: f"/{name}" in seen.path and (404, [("X-Trans-Id", "tx1")], b"")
    with pytest.raises(HotplateError, match=f"container '{name}' was made at"):
        stack.destroy()
    front.answer = lambda seen: None
    stack.destroy()
    assert containers(world) == []


def test_an_object_is_not_gone_because_another_store_lacks_it(world, behind):
    world.api.put("swift", "theirs")
    page = {"container_name": "theirs", "name": "page", "content": "x"}
    world.stack().apply(world.template({"it": {"type": "Hotplate::Swift::Object", "properties": page}}))
    front = behind(world)
    stack = hotplate.Stack("s", cloud=front.cloud())
    front.answer = lambda seen: "/theirs/page" in seen.path and (404, [("X-Trans-Id", "tx1")], b"")
    with pytest.raises(HotplateError, match="object 'theirs/page' was made at"):
        stack.destroy()
    front.answer = lambda seen: None
    stack.destroy()
    assert not world.api.get("swift", "theirs", format="json")


def test_state_is_not_empty_where_swift_answers_404_to_everything(world):
    world.behave_as("swift-404")
    for command in (["list"], ["doctor"], ["apply", "s", "-t", world.template(NET), "--yes"]):
        ran = world.cli(*command, "--state", "swift://state")
        assert ran.code == 1 and "404 even for the account" in ran.err and "--state" in ran.err, ran.err


@pytest.mark.parametrize("method", ["HEAD", "*"])
def test_state_starts_in_an_account_that_was_never_used(world, method):
    world.sandbox.fail(method, r"AUTH_[^/]+/?$", status=404, times=-1, service="object-store")
    assert world.cli("list", "--state", "swift://state").code == 0
    ran = world.cli("apply", "s", "-t", world.template(NET), "--yes", "--state", "swift://state")
    world.sandbox.clear_faults()
    assert (ran.code, containers(world)) == (0, ["state"]), ran.err


def test_a_name_that_ceph_refuses_for_the_state_is_explained(world):
    world.sandbox.fail("*", "/ab", status=400, body={"Code": "InvalidBucketName"}, times=-1)
    with pytest.raises(Refused, match="at least 3 characters"):
        hotplate.Stack("s", state="swift://ab").plan(world.template(NET))


def test_the_doctor_calls_a_plain_404_closed(world):
    world.sandbox.fail("*", "", status=404, body="no", times=-1, service="key-manager")
    assert {each.name: each.status for each in hotplate.doctor().services}["Barbican"] == "closed"


def test_server_groups_are_paged_though_nova_gives_no_link(world):
    for name in "abcde":
        group = {"name": name, "policies": ["affinity"]}
        world.api.post("compute", "os-server-groups", {"server_group": group})
    world.behave_as("small-pages")
    assert sorted(each["name"] for each in listed(SERVER_GROUPS)) == list("abcde")


def test_a_list_that_keystone_cut_short_is_not_taken_for_whole(world, behind):
    front = behind(world)
    cut = json.dumps({"roles": [], "truncated": True, "links": {"next": None}}).encode()
    front.answer = lambda seen: seen.method == "GET" and seen.path.endswith("/roles") and (200, [], cut)
    with pytest.raises(HotplateError, match="offers no next page"):
        listed(collection("role"), front.cloud())
    stack = hotplate.Stack("s", cloud=front.cloud(world.admin.auth))
    template = world.template({"role": resource("Keystone::Role")})
    assert any("incomplete" in notice for notice in stack.apply(template).notices)
    stack.destroy()


def listed(api, cloud=None):
    async def ask():
        clouds = Clouds()
        try:
            return await api.list(await clouds.connect(cloud))
        finally:
            clouds.close()

    return asyncio.run(ask())
