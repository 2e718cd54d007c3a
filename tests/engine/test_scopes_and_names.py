from hotplate import Unknown, engine
from hotplate.model.expressions import Attr, Ref
from hotplate.model.graph import Expansion, Graph, Guard, Ownership, Scope
from tests.engine.toy import thing
from tests.support.world import actions


def group(address, count, **inputs):
    def expand(given, state):
        if isinstance(given["count"], Unknown):
            return None
        members = [thing(f"{address}/{n}", **given["each"]) for n in range(int(given["count"]))]
        return Expansion(members, lambda attr: [Attr(member.address, attr.name) for member in members])

    return Scope(address=address, type_name="group", inputs={"count": count, "each": inputs}, expand=expand)


def test_a_scope_is_flattened_and_orders_both_ways(toy):
    items = (
        thing("base"),
        group("g", 2, parent=Ref("base")),
        thing("last", labels={"n": "1"}, node={"requires": ["g"]}),
    )
    assert list(actions(toy.plan(*items))) == ["base", "g/0", "g/1", "last"]
    toy.apply(*items)
    assert toy.body("g/1")["parent"] == toy.id_of("base")
    assert toy.plan(*items).empty
    toy.apply()
    assert (toy.log[0], toy.log[-1], toy.records) == ("delete last", "delete base", {})


def test_a_deferred_scope_keeps_its_members_until_it_can_be_planned(toy):
    counted = group("g", Attr("n", "label"))
    toy.apply(thing("n", label="2"), counted)
    toy.apply(thing("n", label="2"), counted)
    assert len(toy.objects) == 3
    plan = toy.plan(thing("n", label="1"), counted)
    assert (actions(plan), plan.deferred) == ({"n": "update"}, ("g",))
    assert toy.apply(thing("n", label="1"), counted).unfinished
    assert toy.log == ["update n"]
    assert actions(toy.plan(thing("n", label="1"), counted)) == {"g/1": "delete"}


def state(address, ownership=Ownership.PRESENT, node=None, **inputs):
    return thing(address, node={"ownership": ownership, **(node or {})}, **inputs)


def statuses(outcomes):
    return {address: outcome.status.value for address, outcome in outcomes.items()}


def dry_run(toy, *items):
    async def work(tracker):
        return (await engine.plan(tracker, Graph(items))).preview()

    return statuses(toy.run(work, dry_run=True))


def test_a_named_object_has_no_record_and_keeps_what_is_not_declared(toy):
    toy.apply(state("x", name="n", label="a", size=1))
    toy.apply(state("x", name="n", label="b"))
    [body] = toy.objects.values()
    assert (body["label"], body["size"], toy.records) == ("b", 1, {})
    toy.apply()
    assert len(toy.objects) == 1
    toy.apply(state("x", Ownership.ABSENT, name="n"))
    assert toy.objects == {}


def test_a_named_object_is_replaced_only_where_allowed(toy):
    toy.apply(state("x", name="n", shape="a"))
    report = toy.apply(state("x", name="n", shape="b", node={"may_replace": False}), state("y", name="m"))
    assert statuses(report.outcomes) == {"x": "failed", "y": "changed"}
    assert "shape is 'a', not 'b'" in report.problems[0].message


def test_states_see_what_earlier_ones_do(toy):
    toy.apply(state("x", name="n", label="old"))
    items = (
        state("gone", Ownership.ABSENT, name="n"),
        state("back", name="n", label="old", node={"after": ["gone"]}),
        state("user", name="u", parent="n", node={"after": ["back"]}),
    )
    assert set(dry_run(toy, *items).values()) == {"changed"}
    toy.apply(*items)
    assert toy.log == ["delete gone", "create back", "create user"]


def test_guards(toy):
    toy.apply(state("same", name="same"))
    toy.failing.add("create bad")
    items = (
        state("same", name="same"),
        state("bad", name="bad"),
        state("idle", name="idle", node={"guard": Guard(onchanges=("same",))}),
        state("rescue", name="rescue", node={"guard": Guard(onfail=("bad",))}),
    )
    assert dry_run(toy, *items) == {
        "same": "unchanged",
        "bad": "changed",
        "idle": "skipped",
        "rescue": "skipped",
    }
    outcomes = statuses(toy.apply(*items).outcomes)
    assert outcomes == {"same": "unchanged", "bad": "failed", "idle": "skipped", "rescue": "changed"}


def test_a_state_is_decided_again_once_an_earlier_one_has_changed_something(toy):
    toy.apply(state("x", name="n", label="a"))
    toy.objects["twin"] = {"name": "ambiguous", "marker": ""}
    toy.objects["other twin"] = {"name": "ambiguous", "marker": ""}
    items = (
        state("tidy", Ownership.ABSENT, name="ambiguous"),
        state("idle", name="n", node={"after": ["tidy"]}),
        state("user", name="u", parent="ambiguous", node={"after": ["idle"]}),
    )
    assert statuses(toy.apply(*items).outcomes) == {"tidy": "changed", "idle": "unchanged", "user": "changed"}
