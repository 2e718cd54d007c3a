import pytest

from hotplate import InputError, Refused
from tests.support.world import actions, ids, ref, resource


def zone(name="{unique}.test.", **more):
    return resource("Designate::Zone", name=name, email="a@example.org", **more)


def www(where):
    return resource("Designate::RecordSet", zone=where, name="www", type="A", records=["192.0.2.1"])


def test_only_the_records_of_others_make_deleting_a_zone_a_loss(world):
    stack = world.stack()
    stack.apply(world.template({"zone": zone(), "www": www(ref("zone"))}))
    nothing, zone_id = world.template({}, "nothing.yaml"), ids(stack)["zone"]
    assert [change.loses for change in stack.plan(nothing).changes] == [None, None]

    theirs = {"name": f"mail.{world.unique}.test.", "type": "A", "records": ["192.0.2.2"]}
    world.api.post("dns", f"zones/{zone_id}/recordsets", theirs)
    assert stack.plan().empty
    with pytest.raises(Refused, match=f"others put in it: mail.{world.unique}.test. A"):
        stack.apply(nothing)
    assert len(world.api.list("dns", f"zones/{zone_id}/recordsets", type="A")) == 2
    stack.apply(nothing, allow_data_loss=["zone"])
    assert world.leftovers() == []


def test_a_zone_goes_after_those_below_it_and_never_from_under_one(world):
    stack, below = world.stack(), {"below": zone("a.{unique}.test.")}
    stack.apply(world.template({"above": zone(), **below, "www": www("a.{unique}.test.")}))
    with pytest.raises(Refused, match="is below it"):
        stack.apply(world.template(below))
    assert len(world.leftovers()) == 2
    stack.destroy()
    assert world.leftovers() == []


def test_a_record_set_is_imported_by_its_id_alone(world):
    made = world.api.post("dns", "zones", {"name": f"{world.unique}.test.", "email": "a@example.org"})
    body = {"name": f"www.{made['name']}", "type": "A", "records": ["192.0.2.1"]}
    record_set = world.api.post("dns", f"zones/{made['id']}/recordsets", body)["id"]
    stack, template = world.stack(), world.template({"www": www(made["name"])})
    ran = world.cli("import", "s", "www", record_set, "-t", template, "--yes")
    assert ran.code == 0, ran.err
    assert (actions(stack.plan()), ids(stack)) == ({}, {"www": record_set})
    stack.destroy()
    assert world.api.list("dns", f"zones/{made['id']}/recordsets", type="A") == []


@pytest.mark.parametrize("name", ["@", "a b", "a..b"])
def test_a_name_that_dns_does_not_have_is_refused_before_any_write(sandbox_world, name):
    record_set = resource(
        "Designate::RecordSet", zone=ref("zone"), name=name, type="A", records=["192.0.2.1"]
    )
    with pytest.raises(InputError, match="is not a DNS name"):
        sandbox_world.stack().apply(sandbox_world.template({"zone": zone(), "it": record_set}))
    assert sandbox_world.leftovers() == []


def test_a_full_name_may_spell_its_zone_in_another_case(world):
    stack, record_set = world.stack(), www(ref("zone"))
    record_set["properties"]["name"] = "www.a{unique}.test."
    stack.apply(world.template({"zone": zone("A{unique}.test."), "www": record_set}))
    [found] = world.api.list("dns", f"zones/{ids(stack)['zone']}/recordsets", type="A")
    assert found["name"] == f"www.A{world.unique}.test." and stack.plan().empty
    stack.destroy()


def test_a_delete_that_gets_a_false_404_is_sent_again(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"zone": zone(), "www": www(ref("zone"))}))
    world.sandbox.fail("DELETE", "recordsets/", status=404)
    stack.apply(world.template({"zone": zone()}))
    assert world.api.list("dns", f"zones/{ids(stack)['zone']}/recordsets", type="A") == []


def test_a_zones_own_name_servers_are_refused_and_do_not_block_a_destroy(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"zone": zone()}))
    [own] = world.api.list("dns", f"zones/{ids(stack)['zone']}/recordsets", type="NS")
    declared = resource(
        "Designate::RecordSet", zone=ref("zone"), name=own["name"], type="NS", records=own["records"]
    )
    template = world.template({"zone": zone(), "ns": declared})
    with pytest.raises(Refused, match="writes a zone's own NS"):
        stack.plan(template)
    assert world.cli("import", "s", "ns", own["id"], "-t", template, "--yes").code == 0
    stack.destroy()
    assert world.leftovers() == []
