import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotplate import InputError, Refused
from hotplate.model.expressions import Attr, Ref
from hotplate.model.records import Policy
from tests.engine.toy import Toy, thing
from tests.support.world import actions


def test_the_new_one_comes_first_and_the_old_goes_after_its_dependents_have_moved(toy):
    def items(shape):
        return thing("a", shape=shape), thing("child", parent=Ref("a")), thing("user", plug=Ref("a"))

    toy.apply(*items("1"))
    toy.apply(*items("2"))
    assert (toy.log[0], toy.log[-1]) == ("create a", "delete a")
    assert sorted(toy.log[1:-1]) == ["create child", "delete child", "update user"]


def test_deleting_first_spreads_to_what_blocks_it(toy):
    def items(shape):
        return (
            thing("a", shape=shape, slot="only"),
            thing("child", parent=Ref("a")),
            thing("user", plug=Ref("child")),
        )

    toy.apply(*items("1"))
    orders = [change.order and change.order.value for change in toy.plan(*items("2")).changes]
    assert orders == ["delete-first", "delete-first", None]
    assert not toy.apply(*items("2")).problems
    assert toy.log == ["release user", "delete child", "delete a", "create a", "create child", "update user"]
    assert toy.body("user")["plug"] == toy.id_of("child")


def test_nothing_is_deleted_first_until_what_the_replacement_needs_exists(toy):
    toy.apply(thing("a", slot="only"))
    toy.failing.add("create base")
    report = toy.apply(thing("base"), thing("a", slot="only", parent=Ref("base")))
    assert (len(report.problems), toy.log) == (1, [])


def test_a_renamed_resource_frees_what_it_holds_first(toy):
    toy.apply(thing("old", slot="only"), thing("user", plug=Ref("old")))
    assert not toy.apply(thing("new", slot="only"), thing("user", plug=Ref("new"))).problems
    assert toy.log == ["release user", "delete old", "create new", "update user"]


def test_a_conditional_delete_first_waits_for_another_plan(toy):
    consumer = thing("b", slot="only", script=Attr("a", "address"))
    toy.apply(thing("a", label="1"), consumer)
    report = toy.apply(thing("a", label="2"), consumer)
    assert (report.unfinished, toy.log) == (True, ["update a"])
    assert toy.plan(thing("a", label="2"), consumer).empty


def test_two_resources_cannot_claim_one_thing(toy):
    with pytest.raises(InputError, match="same slot as a"):
        toy.plan(thing("a", slot="x"), thing("b", slot="x"))


def test_a_retained_object_is_never_deleted_to_make_room(toy):
    retain = {"policy": Policy.RETAIN}
    toy.apply(thing("a", slot="x", shape="1", node=retain))
    with pytest.raises(Refused, match="Retain"):
        toy.plan(thing("a", slot="x", shape="2", node=retain))


def test_a_failed_replacement_leaves_the_old_one_current(toy):
    toy.apply(thing("a", shape="1", disk="d"))
    old = toy.id_of("a")
    assert toy.apply(thing("a", shape="broken", disk="d")).problems
    assert toy.id_of("a") == old and list(toy.objects) == [old]
    assert toy.apply(thing("a", shape="1", disk="d")).changes == ()


def test_the_old_one_stays_recorded_until_it_is_really_gone(toy):
    toy.apply(thing("a", shape="1"))
    toy.failing.add("delete a")
    assert toy.apply(thing("a", shape="2")).problems
    toy.failing.clear()
    assert actions(toy.apply(thing("a", shape="2"))) == {"a": "delete"}
    assert [body["shape"] for body in toy.objects.values()] == ["2"]


def test_what_never_worked_is_deleted_first_and_needs_no_consent(toy):
    assert toy.apply(thing("a", shape="broken", disk="d")).problems
    [change] = toy.apply(thing("a", shape="1", disk="d")).changes
    assert (change.erases_data, toy.log) == (False, ["delete a", "create a"])


def test_a_failure_stops_only_what_requires_it(toy):
    items = (
        thing("bad"),
        thing("child", parent=Ref("bad")),
        thing("later", node={"after": ["bad"]}),
        thing("other"),
    )
    toy.failing.add("create bad")
    report = toy.apply(*items)
    assert [problem.address for problem in report.problems] == ["bad"]
    assert sorted(toy.log) == ["create later", "create other"]
    toy.failing.clear()
    toy.apply(*items)
    assert toy.log == ["create bad", "create child"]


def test_a_dependency_can_be_reversed(toy):
    toy.apply(thing("a"), thing("b", parent=Ref("a")))
    assert not toy.apply(thing("b", shape="2"), thing("a", parent=Ref("b"))).problems
    assert len(toy.objects) == 2


@st.composite
def graphs(draw):
    names = draw(st.lists(st.sampled_from("abcde"), unique=True))
    slots = draw(st.permutations(["1", "2", "3", None, None]))
    items = []
    for position, name in enumerate(names):
        earlier = st.sampled_from([None, *names[:position]])
        parent, plug, source = draw(earlier), draw(earlier), draw(earlier)
        items.append(
            thing(
                name,
                shape=draw(st.sampled_from("xy")),
                label=draw(st.sampled_from("xy")),
                slot=slots[position] or f"own-{name}-{draw(st.integers(0, 1))}",
                parent=Ref(parent) if parent else "ground",
                plug=plug and Ref(plug),
                script=source and Attr(source, "label"),
            )
        )
    return items


failures = st.sets(
    st.sampled_from([f"{verb} {name}" for verb in ("create", "update", "delete") for name in "abcde"])
)


@given(st.lists(st.tuples(graphs(), st.none() | failures), min_size=2, max_size=4))
def test_any_graph_can_become_any_other_even_after_failed_attempts(sequence):
    toy = Toy(objects={"ground": {"name": "ground", "marker": ""}})
    for items, failing in sequence:
        toy.failing = failing or set()
        if failing:
            toy.apply(*items)
            continue
        for _ in range(len(items) + 1):
            report = toy.apply(*items)
            assert not report.problems, toy.log
            if not report.unfinished:
                break
        assert toy.plan(*items).empty
        assert len(toy.objects) == len(items) + 1
