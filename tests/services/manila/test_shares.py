"""What a scenario cannot say of shares."""

import json

import pytest

from hotplate import HotplateError
from tests.services.manila.helpers import SERVED, access, rule, share
from tests.support.api import eventually
from tests.support.world import actions, attr, ids, ref, resource

pytestmark = pytest.mark.exhaustive_on_the_lab


def test_its_files_are_not_lost_without_consent(world):
    stack = world.stack()
    stack.apply(world.template({"it": share(size=2)}))
    made = ids(stack)["it"]
    for resources, why in (
        ({"it": share(size=1)}, "never shrunk"),
        ({"it": share(size=2, share_protocol="CIFS")}, "its files"),
        ({}, "its files"),
    ):
        with pytest.raises(HotplateError, match=why):
            stack.apply(world.template(resources))
    assert [(body["id"], body["size"]) for body in world.api.list("manila", "shares/detail")] == [(made, 2)]


def test_a_snapshot_makes_a_share_and_keeps_its_own(world):
    stack, copy = world.stack(), world.stack("copy")
    stack.apply(world.template({"it": share()}))
    asked = {"snapshot": {"share_id": ids(stack)["it"], "name": "nightly"}}
    snapshot = world.api.post("manila", "snapshots", asked)["snapshot"]["id"]
    eventually(lambda: world.api.one("manila", f"snapshots/{snapshot}")["status"] == "available")
    copy.apply(template := world.template({"it": share(snapshot="nightly")}, "copy.yaml"))
    assert world.api.one("manila", f"shares/{ids(copy)['it']}")["snapshot_id"] == snapshot
    with pytest.raises(HotplateError, match="has snapshots: nightly"):
        stack.destroy()
    world.api.delete("manila", f"snapshots/{snapshot}")
    eventually(lambda: not world.api.list("manila", "snapshots"))
    assert copy.apply(template).changes == ()


def test_a_rule_that_fails_shuts_nobody_out_and_is_mended(world):
    stack = world.stack()
    stack.apply(good := world.template({"it": share(access_rules=[rule("192.0.2.1")])}))
    with pytest.raises(HotplateError, match="could not set the access of alice"):
        stack.apply(world.template({"it": share(access_rules=[rule("alice", kind="user")])}, "bad.yaml"))
    assert "192.0.2.1" in access(world.api, ids(stack)["it"])
    stack.apply(good)
    assert access(world.api, ids(stack)["it"]) == {"192.0.2.1": "rw"}


def test_dropping_the_rules_removes_only_those_that_were_declared(world):
    stack = world.stack()
    stack.apply(world.template({"it": share(access_rules=[rule("192.0.2.1")])}))
    made = ids(stack)["it"]
    world.api.post("manila", f"shares/{made}/action", {"allow_access": rule("192.0.2.9")})
    eventually(lambda: access(world.api, made)["192.0.2.9"] == "rw")
    [change] = stack.apply(world.template({"it": share()})).changes
    assert [(field.name, field.after) for field in change.fields] == [
        ("access_rules", [rule("192.0.2.9", "rw")])
    ]
    assert access(world.api, made) == {"192.0.2.9": "rw"}
    assert stack.plan().empty


def test_rules_are_left_alone_unless_some_are_declared(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(
        template := world.template(
            {"it": share(share_protocol="CEPHFS")}, outputs={"all": {"value": attr("it", "show")}}
        )
    )
    given = world.api.post(
        "manila", f"shares/{ids(stack)['it']}/action", {"allow_access": rule("csi", kind="cephx")}
    )
    assert actions(stack.plan(template)) == {}
    assert given["access"]["access_key"] not in world.cli("output", "s").out


def test_a_network_that_serves_shares_keeps_its_directory_and_goes_with_its_ports(world):
    def template(password, *services):
        resources = {
            **SERVED,
            "directory": resource("Manila::SecurityService", type="ldap", password=password),
            "storage": resource(
                "Manila::ShareNetwork", neutron_subnet=ref("subnet"), security_services=[*map(ref, services)]
            ),
            "it": share(share_network=ref("storage"), share_type="networked"),
        }
        outputs = {"cidr": {"value": attr("storage", "cidr")}, "all": {"value": attr("directory", "show")}}
        return world.template(resources, outputs=outputs)

    stack = world.stack()
    result = stack.apply(template("swordfish", "directory"))
    assert stack.outputs()["cidr"] == "10.1.0.0/24"
    assert "swordfish" not in json.dumps(result.to_json()) + world.cli("output", "s").out
    assert world.api.list("network", "ports", device_owner="manila:share")
    for changed in (("open sesame", "directory"), ("swordfish",)):
        with pytest.raises(HotplateError, match="while these shares use it"):
            stack.apply(template(*changed))
    stack.destroy()
    assert world.leftovers() == []


def test_a_plan_must_fit_the_quota(world):
    world.admin.put("manila", f"quota-sets/{world.project_id}", {"quota_set": {"gigabytes": 3}})
    stack = world.stack()
    stack.apply(world.template({"it": share(size=2)}))
    with pytest.raises(HotplateError, match=r"share gigabytes +2 +1 +2 +3"):
        stack.apply(world.template({"it": share(size=4)}))


def test_one_that_fails_says_why_and_is_made_again(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    world.sandbox.fail_share()
    with pytest.raises(HotplateError, match="No storage could be allocated"):
        stack.apply(template := world.template({"it": share()}))
    stack.apply(template)
    assert [body["status"] for body in world.api.list("manila", "shares/detail")] == ["available"]


@pytest.mark.parametrize(
    ("resources", "why"),
    [
        ({"it": share(access_rules=[rule("192.0.2.1/24")])}, "has host bits set"),
        ({"it": share(access_rules=[rule("192.0.2.1"), rule("192.0.2.1/32", "ro")])}, "an earlier rule"),
        ({"it": share(share_type="networked")}, "needs a share_network"),
        ({**SERVED, "it": share(share_network=ref("storage"))}, "takes no share_network"),
        ({"it": share(share_type="gold")}, "no share type 'gold'"),
    ],
)
def test_bad_input_is_refused_before_any_write(sandbox_world, resources, why):
    with pytest.raises(HotplateError, match=why):
        sandbox_world.stack().apply(sandbox_world.template(resources))
    assert sandbox_world.leftovers() == []
