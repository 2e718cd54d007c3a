"""Stacks that span regions and clouds."""

import json
import threading

import pytest
import requests
import yaml

import hotplate
from hotplate.sandbox import Sandbox
from hotplate.sandbox.server import Server
from tests.rollouts.helpers import BALANCED, guest, place
from tests.safety.killing import WRITE, run_until
from tests.support.api import Api
from tests.support.regions import TWO, add_region_two
from tests.support.world import World, actions, attr, ids, ref, resource

NET = {"net": resource("Neutron::Net", name={"get_param": "name"})}
SUBNET = {"subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.7.0.0/24")}
KEY = {"key": resource("Nova::KeyPair", name="same", save_private_key=True)}
SERVER = {
    "server": resource(
        "Nova::Server",
        image="cirros",
        flavor="m1.tiny",
        key_name=ref("key"),
        networks=[{"subnet": ref("subnet")}],
    )
}


def site(region=None, resources=NET, name="far", outputs=None, **declared):
    inner = {
        "heat_template_version": "wallaby",
        "parameters": {"name": {"type": "string"}, **declared},
        "resources": resources,
        "outputs": outputs or {"project": {"value": {"get_param": "OS::project_id"}}},
    }
    context = {"context": {"region_name": region}} if region else {}
    return resource("Heat::Stack", template=json.dumps(inner), parameters={"name": name}, **context)


def near(name="near", **more):
    return resource("Neutron::Net", name=name, **more)


def networks(api):
    return {net["name"]: net["id"] for net in api.list("network", "networks", project_id=api.project_id)}


def on(world, **clouds):
    path = world.folder / "clouds-env.yaml"
    path.write_text(yaml.safe_dump({"hotplate": {"clouds": clouds}}))
    return {"environments": [path]}


@pytest.fixture
def there(world):
    return add_region_two(world)


@pytest.fixture
def two(sandbox_world):
    return add_region_two(sandbox_world)


@pytest.fixture
def other(sandbox_world):
    """Another project, as the entry `other`."""
    (folder := sandbox_world.folder / "other").mkdir()
    api = World(folder, sandbox_world.sandbox).api
    sandbox_world.add_cloud("other", api.auth)
    return api


def test_the_life_of_a_stack_in_two_regions(world, there):
    def template(name):
        address = {"ip": resource("Neutron::FloatingIP", floating_network="public")}
        far = site(TWO, NET | SUBNET | address, name, {"net": {"value": ref("net")}})
        told = resource("Neutron::SecurityGroup", name="told", description=attr("far", "outputs", "net"))
        return world.template(
            {"near": near(), "far": far, "told": told},
            outputs={"net": {"value": attr("far", "outputs", "net")}},
        )

    stack = world.stack()
    result = stack.apply(template("far"))
    assert {c.address for c in result.changes if c.reason == "in region RegionTwo"} == {
        "far/net",
        "far/subnet",
        "far/ip",
    }
    made = networks(there)["far"]
    assert (list(networks(world.api)), result.outputs) == (["near"], {"net": made})
    [address] = there.list("network", "floatingips")
    assert address["floating_network_id"] == there.list("network", "networks", name="public")[0]["id"]
    here = world.api.post(
        "network",
        "floatingips",
        {
            "floatingip": {
                "floating_network_id": world.api.list("network", "networks", name="public")[0]["id"]
            }
        },
    )["floatingip"]
    assert here["floating_ip_address"].split(".")[:3] != address["floating_ip_address"].split(".")[:3]
    world.api.call("DELETE", "network", f"floatingips/{here['id']}")
    assert world.api.list("network", "security-groups", name="told")[0]["description"].startswith(made)
    assert stack.plan(template("far")).empty

    assert actions(stack.apply(template("renamed"))) == {"far/net": "update"}
    assert networks(there) == {"renamed": made}
    there.put("network", f"networks/{made}", {"network": {"name": "tampered"}})
    assert actions(stack.drift()) == {"far/net": "update"}

    before = ids(stack)
    stack = world.stack(state=world.folder / "new.db")
    with pytest.raises(hotplate.Refused, match="--recover"):
        stack.apply(template("renamed"))
    stack.apply(template("renamed"), recover=True)
    assert (ids(stack), networks(there)) == (before, {"renamed": made})

    stack.destroy()
    assert (networks(there), there.list("network", "floatingips"), world.leftovers()) == ({}, [], [])


@pytest.mark.exhaustive_on_the_lab
def test_an_object_is_imported_from_its_region_and_moved_home_by_replacement(world, there):
    made = there.post("network", "networks", {"network": {"name": "far"}})["network"]["id"]
    (imports := world.folder / "imports.yaml").write_text("hotplate: {imports: {far/net: far}}")
    stack = world.stack()
    stack.apply(world.template({"far": site(TWO)}), environments=[imports])
    assert ids(stack) == {"far/net": made}
    [change] = stack.apply(world.template({"far": site("RegionOne")})).changes
    assert (change.action.value, change.reason) == (
        "replace",
        "it moves from region RegionTwo to the stack's own region",
    )
    assert (list(networks(world.api)), networks(there)) == (["far"], {})
    assert stack.plan(world.template({"far": site()})).empty


def test_a_name_can_be_had_once_in_each_region_and_a_move_needs_consent(sandbox_world, two):
    world, whole = sandbox_world, NET | SUBNET | KEY | SERVER
    stack = world.stack(sandbox_strict=False)
    stack.apply(world.template({"a": site(None, KEY), "b": site(TWO, whole)}))
    assert [len(api.list("compute", "os-keypairs")) for api in (world.api, two)] == [1, 1]
    moved = world.template({"a": site(None, KEY), "b": site("RegionThree", whole)})
    plan = stack.plan(moved)
    assert {(c.action.value, c.order.value) for c in plan.changes} == {("replace", "create-first")}
    with pytest.raises(hotplate.Refused, match="b/server"):
        stack.apply(moved)
    stack.apply(moved, allow_data_loss=True)
    assert (two.list("compute", "servers"), networks(two)) == ([], {})
    assert [len(api.list("compute", "os-keypairs")) for api in (world.api, two)] == [1, 0]
    assert stack.plan(moved).empty


def test_a_region_that_a_resource_gives_is_planned_once_it_is_known(sandbox_world, two):
    template = sandbox_world.template(
        {
            "v": resource("Heat::Value", value=attr("n", "name")),
            "n": near(TWO),
            "far": site(attr("v", "value")),
        }
    )
    sandbox_world.stack().apply(template)
    assert (list(networks(sandbox_world.api)), list(networks(two))) == ([TWO], ["far"])


@pytest.mark.parametrize("fault", [{"status": 503}, {"status": 404, "body": "<html>no route</html>"}])
def test_a_region_that_is_down_loses_nothing_and_can_be_excluded(sandbox_world, two, fault):
    world, region = sandbox_world, sandbox_world.sandbox.region(TWO)

    def template(name, far=True):
        told = resource("Neutron::Net", name=attr("far", "outputs", "net"))
        both = {
            "far": site(TWO, name=f"far-{name}", outputs={"net": {"value": attr("net", "name")}}),
            "told": told,
        }
        return world.template({"near": near(name), **(both if far else {})})

    stack = world.stack()
    stack.apply(template("a"))
    before = networks(two)
    region.fail("*", "", times=10**6, **fault)
    for work in (lambda: stack.apply(template("b")), stack.destroy):
        with pytest.raises(hotplate.OperationError, match=r"(?s)region RegionTwo.*--exclude far"):
            work()
    region.clear_requests()
    assert actions(stack.apply(template("b"), excludes=["far"])) == {"near": "update"}
    assert actions(stack.apply(template("b", far=False), excludes=["far"])) == {"told": "delete"}
    assert region.requests() == []
    region.clear_faults()
    assert actions(stack.apply(template("b"))) == {"far/net": "update", "told": "create"}
    assert networks(two) == {"far-b": before["far-a"]}


def test_a_rollback_keeps_the_records_of_an_excluded_region(sandbox_world, two):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"far": site(TWO)}))
    world.sandbox.fail("POST", "networks", status=400)
    with pytest.raises(hotplate.HotplateError, match="rolled back"):
        stack.apply(world.template({"far": site(TWO), "near": near()}), excludes=["far"], rollback=True)
    assert ids(stack) == {"far/net": networks(two)["far"]}


def test_a_create_whose_reply_was_lost_is_found_in_its_region(sandbox_world, two):
    region, stack = sandbox_world.sandbox.region(TWO), sandbox_world.stack()
    region.fail("POST", "networks", late=True)
    template = sandbox_world.template({"far": site(TWO)})
    stack.apply(template)
    region.release()
    stack.apply(template)
    assert [net["id"] for net in two.list("network", "networks", name="far")] == [ids(stack)["far/net"]]


@pytest.mark.parametrize("at", range(4))
def test_a_move_that_is_killed_after_any_write_is_finished(sandbox_world, two, at):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"far": site(None, NET | SUBNET)}))
    moved = world.template({"far": site(TWO, NET | SUBNET)})
    assert run_until(world, lambda: stack.apply(moved), at, counting=WRITE)[1]
    stack.apply(moved)
    found = [
        item["id"]
        for kind in ("networks", "subnets")
        for item in two.list("network", kind, project_id=two.project_id)
    ]
    assert (found, world.leftovers()) == (list(ids(stack).values()), [])


def test_a_wait_and_a_deployment_reach_a_server_in_another_region(sandbox_world, two):
    world = sandbox_world
    world.sandbox.configure(signals=False)
    plain = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"allocate_network": "none"}]}
    server = resource(
        "Nova::Server",
        **plain,
        user_data={"get_param": "name"},
        user_data_format="SOFTWARE_CONFIG",
        software_config_transport="POLL_TEMP_URL",
    )
    far = site(TWO, {"server": server}, attr("handle", "curl_cli"), {"id": {"value": ref("server")}})
    wait = resource("Heat::WaitCondition", handle=ref("handle"), timeout=1)
    resources = {
        "handle": resource("Heat::WaitConditionHandle"),
        "far": far,
        "config": resource("Heat::SoftwareConfig", group="script", config="true"),
        "run": resource(
            "Heat::SoftwareDeployment", config=ref("config"), server=attr("far", "outputs", "id")
        ),
    }
    stack = world.stack()
    assert actions(stack.apply(world.template(resources)))["run"] == "create"
    world.sandbox.region(TWO).write_console(ids(stack)["far/server"], "said in the far region\n")
    with pytest.raises(hotplate.HotplateError, match="said in the far region"):
        stack.apply(world.template(resources | {"wait": wait}))


def test_a_rollout_leaves_alone_the_pool_member_with_the_same_address_in_another_region(sandbox_world, two):
    world, region = sandbox_world, sandbox_world.sandbox.region(TWO)
    address = BALANCED["subnet"]["properties"]["cidr"].replace("0/24", "50")
    server = guest({"get_param": "name"}, ref("net"), "up", "REBUILD")
    server["properties"]["networks"] = [{"subnet": ref("subnet"), "fixed_ip": address}]
    group = resource("Heat::ResourceGroup", count=1, resource_def=server)
    whole = {
        **BALANCED,
        "web": {**group, "update_policy": {"rolling_update": {}}},
        "place": place(ref("pool"), address),
    }
    stack = world.stack()
    stack.apply(world.template({"a": site(None, whole, "1"), "b": site(TWO, whole, "1")}))
    region.clear_requests()
    world.requests()
    stack.apply(
        world.template({"a": site(None, whole, "2"), "b": site(TWO, whole, "1")}), allow_data_loss=True
    )
    assert any(method == "PUT" and "/members/" in path for _, method, path, _ in world.requests())
    assert {method for _, method, _, _ in region.requests()} == {"GET"}


def test_names_constraints_and_quotas_are_those_of_the_region(sandbox_world, two):
    world = sandbox_world
    world.api.post("network", "networks", {"network": {"name": "only-here"}})
    named = {
        "type": "string",
        "default": "only-here",
        "constraints": [{"custom_constraint": "neutron.network"}],
    }
    for far in (site(TWO, network=named), site(TWO, {"p": resource("Neutron::Port", network="only-here")})):
        with pytest.raises(hotplate.InputError, match="no network 'only-here'"):
            world.stack().plan(world.template({"far": far}))
    admin = Api(world.admin.auth, world.sandbox.adapter())
    admin.roots = two.roots
    admin.put("network", f"quotas/{world.project_id}", {"quota": {"network": 1}})
    assert len(world.stack().plan(world.template({"a": near(), "b": near(), "far": site(TWO)})).changes) == 3
    with pytest.raises(hotplate.Refused, match="quotas in region RegionTwo"):
        world.stack().plan(world.template({"a": site(TWO), "b": site(TWO)}))


def test_a_stack_of_the_same_name_in_that_region_is_another(sandbox_world, two):
    world = sandbox_world
    theirs = world.stack(
        cloud=world.add_cloud("second", two.auth, region_name=TWO), state=world.folder / "new.db"
    )
    theirs.apply(world.template({"near": near("theirs")}))
    world.stack().apply(template := world.template({"far": site(TWO)}))
    (lost := world.stack(state=world.folder / "new.db")).apply(template, recover=True)
    assert [entry.where for entry in lost.resources()] == ["region RegionTwo"]
    theirs.apply(world.template({"near": near("theirs"), "port": resource("Neutron::Port", network="far")}))
    with pytest.raises(hotplate.Refused, match=r"(?s)used by port of stack 's'.*in region RegionTwo"):
        lost.destroy()
    theirs.apply(world.template({"near": near("theirs")}))
    lost.destroy()
    assert list(networks(two)) == ["theirs"]


def test_a_saved_plan_and_a_snapshot_follow_the_region(sandbox_world, two):
    world, stack = sandbox_world, sandbox_world.stack()
    template = world.template({"far": site(TWO, {"disk": resource("Cinder::Volume", size=1)})})
    assert world.cli("plan", "s", "-t", template, "--out", world.folder / "plan").code == 0
    assert world.cli("apply", "s", "--plan", world.folder / "plan", "--yes").code == 0
    assert world.cli("snapshot", "create", "s", "kept", "--yes").code == 0
    assert len(two.list("volume", "volumes")) + len(two.list("volume", "snapshots")) == 2
    assert world.cli("snapshot", "delete", "s", "kept", "--yes").code == 0
    stack.destroy()
    assert two.list("volume", "volumes") + two.list("volume", "snapshots") == []


def test_a_template_on_another_entry(sandbox_world, other, monkeypatch):
    world, stack = sandbox_world, sandbox_world.stack()
    template = world.template(
        {"near": near(), "far": site()}, outputs={"p": {"value": attr("far", "outputs", "project")}}
    )
    monkeypatch.setenv("OS_PROJECT_ID", world.project_id)
    monkeypatch.setenv("OS_USERNAME", world.api.auth["username"])
    monkeypatch.setenv("OS_CLOUD", "other")
    result = stack.apply(template, **on(world, far="sandbox:other"))
    assert (list(networks(world.api)), list(networks(other))) == (["near"], ["far"])
    assert result.outputs == {"p": other.project_id}
    assert "clouds: far on sandbox:other" in " ".join(
        world.cli("history", "s", "--os-cloud", world.cloud).out.split()
    )

    world.add_cloud("other", world.api.auth)
    for work in (lambda: stack.apply(template, **on(world, far="sandbox:other")), stack.drift, stack.destroy):
        with pytest.raises(hotplate.Refused, match=f"now leads to project {world.project_id}"):
            work()
    world.add_cloud("renamed", other.auth)
    assert not stack.apply(template, **on(world, far="sandbox:renamed")).changes
    stack.destroy()
    assert networks(other) == {}


@pytest.mark.parametrize("by_directive", [False, True])
def test_a_container_at_the_place_that_a_template_moves_to_is_imported(sandbox_world, other, by_directive):
    world, stack = sandbox_world, sandbox_world.stack()
    box = resource("Swift::Container", name="box", PurgeOnDelete=True)
    inside = {"container_name": ref("box"), "name": "o", "content": "hi"}
    note = {"type": "Hotplate::Swift::Object", "properties": inside}
    template = world.template({"far": site(resources={"box": box, "note": note})})
    stack.apply(template, **on(world, far="sandbox:other"))
    world.api.call("PUT", "object-store", "box")
    world.api.call("PUT", "object-store", "box/theirs", data="kept")
    with pytest.raises(hotplate.Refused, match="hotplate import"):
        stack.apply(template, allow_data_loss=True)
    (path := world.folder / "imports.yaml").write_text("hotplate: {imports: {far/box: box}}")
    options = {"environments": [path]} if by_directive else {}
    if not by_directive:
        taken = world.cli("import", "s", "far/box", "box", "-t", str(template), "--yes")
        assert "replaces box in region RegionOne of cloud" in " ".join((taken.out + taken.err).split())
    with pytest.raises(hotplate.HotplateError, match=r"allow.data.loss"):
        stack.apply(template, **options)
    assert other.request("GET", "object-store", "box/o").text == "hi"
    stack.apply(template, allow_data_loss=True, **options)
    assert other.request("HEAD", "object-store", "box").status_code == 404
    assert [world.api.request("GET", "object-store", f"box/{o}").text for o in ("o", "theirs")] == [
        "hi",
        "kept",
    ]
    assert actions(stack.plan(template, **options)) == {}


def test_a_group_on_another_entry_takes_its_members_along(sandbox_world, other):
    group = resource("Heat::ResourceGroup", count=2, resource_def=near("net-%index%"))
    template = sandbox_world.template({"nets": group})
    assert not hotplate.validate(template, **on(sandbox_world, nets="sandbox:other"))
    sandbox_world.stack().apply(template, **on(sandbox_world, nets="sandbox:other"))
    sandbox_world.stack().scale("nets", 3)
    assert (sorted(networks(other)), networks(sandbox_world.api)) == (["net-0", "net-1", "net-2"], {})


def test_a_stack_in_the_sandbox_reaches_no_real_cloud(sandbox_world, other):
    result = sandbox_world.stack().apply(
        sandbox_world.template({"far": site()}), **on(sandbox_world, far="other")
    )
    assert "the sandbox stands in for cloud 'other' too" in result.notices
    assert networks(other) == networks(sandbox_world.api) == {}
    assert actions(sandbox_world.stack().destroy()) == {"far/net": "delete"}


@pytest.mark.parametrize(
    ("far", "clouds", "words"),
    [
        (site("Elsewhere"), {}, r"(?s)stack.yaml:\d+: far.*no service in the region 'Elsewhere'.*RegionOne"),
        (site(), {"far": "sandbox:membr"}, "no cloud named 'membr'"),
        (site(), {"fra": "x"}, r"clouds-env.yaml:3.*'fra' is not the address"),
        (site(), {"far/net": "x"}, "put it into a nested template"),
        (site(), {"far": ["x"]}, "must be of the form"),
        (site(["a"]), {}, "region_name"),
        (
            resource("Heat::Stack", template="", context={"credential_secret_id": "x"}),
            {},
            "hotplate: {clouds:",
        ),
    ],
)
def test_a_wrong_target_is_refused_before_any_write(sandbox_world, far, clouds, words):
    with pytest.raises(hotplate.InputError, match=words):
        sandbox_world.stack().apply(
            sandbox_world.template({"near": near(), "far": far}), **on(sandbox_world, **clouds)
        )
    assert sandbox_world.leftovers() == []


@pytest.mark.real
def test_no_credential_crosses_between_two_clouds_or_is_stored(lab_world, monkeypatch):
    world, sandbox = lab_world, Sandbox(lab_world.folder / "beside.db")
    server = Server(sandbox.store)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    auth = sandbox.settings("demo", server.origin)["auth"]
    world.add_cloud("beside", auth)
    beside, sent, send = Api(auth), [], requests.adapters.HTTPAdapter.send

    def watch(adapter, request, **options):
        sent.append(
            (request.url.startswith(server.origin), request.headers.get("X-Auth-Token"), str(request.body))
        )
        return send(adapter, request, **options)

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", watch)
    for name in ("auth_url", "username", "password", "project_id"):
        monkeypatch.setenv(f"OS_{name.upper()}", world.api.auth[name])
    try:
        stack = world.stack()
        stack.apply(world.template({"near": near(), "far": site()}), **on(world, far="beside"))
        traffic = list(sent)
        assert (list(networks(world.api)), list(networks(beside))) == (["near"], ["far"])
        stored = b"".join(
            path.read_bytes() for path in world.folder.glob("state.db*") if path.is_file()
        ).decode("latin-1")
        stack.destroy()
        assert networks(beside) == {}
    finally:
        server.shutdown()
        server.server_close()
    ours, theirs = ({token for at, token, _ in traffic if token and at == side} for side in (False, True))
    assert ours and theirs and ours.isdisjoint(theirs)
    assert not any(
        (world.unique if is_beside else auth["password"]) in body for is_beside, _, body in traffic
    )
    assert "beside" in stored and not any(secret in stored for secret in (auth["password"], *ours, *theirs))
