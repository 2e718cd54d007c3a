import json
import re

import pytest

from hotplate import HotplateError
from tests.safety.test_recovery import lose_state
from tests.services.blazar.helpers import lease
from tests.services.trove.helpers import PASSWORD, add_database, databases, inside, instance, user
from tests.services.zun.helpers import NETWORK
from tests.support.api import eventually
from tests.support.world import LAB_DIR, actions, attr, ids, ref, resource


def passwords(world, instance_id):
    """No API tells them, so this looks where each cloud's stand-in for a guest keeps them."""
    if world.real:
        users = json.loads((LAB_DIR / "data/trove" / instance_id).read_text())["users"]
        return {each["_name"]: each["_password"] for each in users.values()}
    with world.sandbox.store.transaction() as db:
        return {each["name"]: each["password"] for each in db.one("trove instances", instance_id)["users"]}


@pytest.mark.exhaustive_on_the_lab
def test_users_change_in_place_and_no_password_is_shown(world):
    stack, both = world.stack(), databases("shop", "stock")
    other = user("shop", name="guest", password="second secret")
    stack.apply(
        world.template({"it": instance(databases=both, users=[user("shop", host="db.example.org"), other])})
    )
    users = [user("stock", host="db.example.org", password="third secret")]
    result = stack.apply(template := world.template({"it": instance(databases=both, users=users)}))
    assert actions(result) == {"it": "update"} and stack.plan(template).empty
    assert inside(world.api, ids(stack)["it"])["users"] == {"clerk@db.example.org": ["stock"]}
    assert passwords(world, ids(stack)["it"]) == {"clerk": "third secret"}
    shown = str(result.to_json()) + world.cli("show", "s", "it").out
    assert result.changes[0].reason == (
        "the password of clerk@db.example.org is changed; clerk@db.example.org loses access to shop; "
        "the user guest@% is deleted"
    )
    assert "******" not in shown
    assert "guest" in shown and not any(each in shown for each in (PASSWORD, "second secret", "third secret"))


@pytest.mark.exhaustive_on_the_lab
def test_a_database_goes_only_with_consent_and_only_if_it_was_declared(world):
    stack = world.stack()
    stack.apply(world.template({"it": instance(databases=databases("shop", "stock"))}))
    add_database(world.api, made := ids(stack)["it"], "theirs")
    assert stack.drift().empty
    for resources, loss in (({"it": instance()}, "its database shop, stock"), ({}, "its databases")):
        with pytest.raises(HotplateError, match=loss):
            stack.apply(world.template(resources))
    assert inside(world.api, made)["databases"] == ["shop", "stock", "theirs"]
    stack.apply(world.template({"it": instance()}), allow_data_loss=True)
    assert inside(world.api, made)["databases"] == ["theirs"]


@pytest.mark.exhaustive_on_the_lab
def test_it_has_its_address_and_a_replica_that_grows_with_it(world):
    def template(size):
        source = instance(size=size, networks=[{"network": ref("net"), "fixed_ip": "10.8.0.77"}])
        resources = {
            **NETWORK,
            "it": source,
            "copy": instance(size=size, flavor="m1.small", replica_of=ref("it")),
        }
        return world.template(resources, outputs={"host": {"value": attr("it", "hostname")}})

    stack = world.stack()
    for size in (1, 2):
        stack.apply(template(size))
        assert stack.plan(template(size)).empty and stack.outputs() == {"host": "10.8.0.77"}
        copy = world.api.one("trove", f"instances/{ids(stack)['copy']}")
        assert (copy["replica_of"]["id"], copy["volume"]["size"]) == (ids(stack)["it"], size)
    with pytest.raises(HotplateError, match="cannot shrink a volume"):
        stack.plan(template(1))
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.exhaustive
def test_it_is_made_from_a_backup(lab_world):
    world, stack, first = lab_world, lab_world.stack(), instance(databases=databases("shop"))
    stack.apply(world.template({"it": first}))
    made = world.api.post("trove", "backups", {"backup": {"name": "nightly", "instance": ids(stack)["it"]}})
    eventually(lambda: world.api.one("trove", f"backups/{made['backup']['id']}")["status"] == "COMPLETED")
    stack.apply(world.template({"it": first, "copy": instance(restore_point="nightly")}))
    assert inside(world.api, ids(stack)["copy"])["databases"] == ["shop"]


@pytest.mark.exhaustive_on_the_lab
def test_one_that_fails_says_why_and_can_be_destroyed(world):
    if not world.real:
        world.sandbox.fail_database()
    stack = world.stack()
    with pytest.raises(HotplateError, match="its status is ERROR: The instance did not come up"):
        stack.apply(world.template({"it": instance(name="lab-fail")}))
    stack.destroy()
    assert world.leftovers() == []


def test_what_a_template_only_names_is_made_up(sandbox_world):
    resources = {
        "it": instance(
            flavor="db.small", datastore_type="postgresql", datastore_version="17", restore_point="old"
        ),
        "copy": instance(replica_of="theirs"),
    }
    stack, template = sandbox_world.stack(sandbox_strict=False), sandbox_world.template(resources)
    assert actions(stack.apply(template)) == dict.fromkeys(resources, "create") and stack.plan(template).empty


def test_an_encoding_cannot_change(sandbox_world):
    stack = sandbox_world.stack()
    stack.apply(sandbox_world.template({"it": instance(databases=databases("shop"))}))
    with pytest.raises(HotplateError, match="cannot change the character_set or collate of shop"):
        stack.plan(
            sandbox_world.template({"it": instance(databases=[{"name": "shop", "character_set": "latin1"}])})
        )


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"users": [user("shop")]}, "shop must be in 'databases'"),
        ({"databases": databases("shop", "shop")}, "has shop twice"),
        ({"datastore_type": "mysq"}, "there is no datastore 'mysq'"),
        ({"datastore_type": "mysql", "datastore_version": "4"}, "there is no datastore version '4'"),
        ({"datastore_version": "8.0"}, "needs 'datastore_type'"),
        ({"networks": [{"network": "public", "port": "mine"}]}, "Trove makes the port itself"),
        ({"replica_count": 2}, "all but one would belong to no stack"),
        ({"replica_of": "other", "databases": databases("shop")}, "cannot be given with 'replica_of'"),
        ({"size": 200_000}, "database gigabytes"),
    ],
)
def test_what_cannot_work_is_refused_before_any_write(sandbox_world, properties, message):
    with pytest.raises(HotplateError, match=message):
        sandbox_world.stack().apply(sandbox_world.template({"it": instance(**properties)}))
    assert sandbox_world.leftovers() == []


@pytest.mark.parametrize("around", [NETWORK, {}])
def test_with_no_state_it_is_found_by_its_generated_name(sandbox_world, around):
    stack, it = sandbox_world.stack(), instance(databases=databases("shop"), users=[user("shop")])
    stack.apply(template := sandbox_world.template({**around, "it": it}))
    made = ids(stack)
    lose_state(sandbox_world)
    assert actions(stack.apply(template, recover=True)) == {} and ids(stack) == made


@pytest.mark.exhaustive_on_the_lab
def test_a_recovery_that_sets_a_new_password_plans_it(world):
    stack = world.stack()
    it = instance(databases=databases("shop"), users=[user("shop", password=attr("word", "value"))])
    outputs = {"word": {"value": attr("word", "value")}}
    template = world.template({**NETWORK, "word": resource("Heat::RandomString"), "it": it}, outputs=outputs)
    stack.apply(template)
    old = passwords(world, ids(stack)["it"])
    lose_state(world)
    plan = stack.plan(template, recover=True)
    assert actions(plan) == {"word": "create", "it": "update"} and "--replace" not in str(plan.notices)
    assert [c.reason for c in plan.changes if c.address == "it"] == ["the password of clerk@% is set"]
    assert actions(stack.apply(template, recover=True)) == actions(plan) and stack.plan(template).empty
    eventually(lambda: passwords(world, ids(stack)["it"]) != old)


@pytest.mark.exhaustive_on_the_lab
@pytest.mark.parametrize("around", [NETWORK, {}])
def test_a_recovery_makes_no_second_one_of_a_name_and_its_hint_works(world, around, tmp_path):
    stack = world.stack()
    stack.apply(template := world.template({**around, "it": instance(name="books"), "term": lease()}))
    made = ids(stack)
    lose_state(world)
    with pytest.raises(HotplateError, match="no marker tells whose they are") as refusal:
        stack.apply(template, recover=True)
    (file := tmp_path / "imports.yaml").write_text(re.search("`(.*)`", refusal.value.problems[0].hint)[1])
    result = stack.apply(template, environments=[file], recover=True)
    assert ids(stack) == made and "carries no marker" not in str(result.notices)


@pytest.mark.exhaustive_on_the_lab
def test_a_dot_in_a_name_means_no_other_database(world):
    def template(*names, grants):
        users = [user(*grants, name="john.doe")] if grants else []
        return world.template({"it": instance(databases=databases(*names), users=users)})

    stack, both = world.stack(), ("my-app", "my-app.v2")
    stack.apply(template(*both, grants=both))
    stack.apply(template(*both, grants=["my-app"]))
    made = ids(stack)["it"]
    assert inside(world.api, made) == {"databases": [*both], "users": {"john.doe@%": ["my-app"]}}
    result = stack.apply(template("my-app", grants=()), allow_data_loss=True)
    assert result.changes[0].loses == "its database my-app.v2"
    assert inside(world.api, made) == {"databases": ["my-app"], "users": {}}
