import json

import pytest

from hotplate.model.expressions import Attr
from hotplate.model.graph import Expansion, Scope
from hotplate.model.records import Target
from hotplate.model.resource import Resource
from tests.engine.toy import thing
from tests.support.world import actions

EAST = Target(region="east")


def far(target):
    def expand(inputs, state):
        return Expansion([thing("far/it", name="it")], lambda attr: Attr("far/it", attr.name))

    return Scope(address="far", inputs={}, type_name="Toy::Scope", expand=expand, target=target)


def test_members_are_made_read_and_deleted_at_the_target_of_their_scope(toy):
    toy.apply(thing("near", name="other"), far(EAST))
    assert (len(toy.objects), len(toy.regions[EAST].objects)) == (1, 1)
    stored = {record["address"]: record.get("target") for record in map(json.loads, toy.records.values())}
    assert stored == {"near": None, **dict.fromkeys(("far", "far/it"), EAST.to_json())}
    assert toy.plan(thing("near", name="other"), far(EAST)).empty
    toy.apply()
    assert (toy.objects, toy.regions[EAST].objects, toy.records) == ({}, {}, {})


def test_another_target_is_a_replacement_that_says_so(toy):
    toy.apply(far(None))
    plan = toy.plan(far(EAST))
    assert actions(plan) == {"far/it": "replace"}
    assert plan.changes[0].reason == "it moves from the stack's own region to region east"
    toy.apply(far(EAST))
    assert (len(toy.objects), len(toy.regions[EAST].objects)) == (0, 1)


def test_a_hook_without_its_ability_is_an_error_and_not_ignored():
    with pytest.raises(TypeError, match=r"has claims\(\), so it must inherit Exclusive"):

        class Forgetful(Resource):
            def claims(self):
                return ()
