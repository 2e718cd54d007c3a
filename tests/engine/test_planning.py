import pytest

from hotplate import InputError, Secret, Unknown, engine
from hotplate.model.expressions import Attr, Call, Ref
from hotplate.model.graph import Graph
from hotplate.model.markers import Marker, generated_name
from hotplate.model.records import Policy
from tests.engine.toy import thing
from tests.support.world import actions


@pytest.mark.parametrize(
    ("change", "action", "erases"),
    [
        ({"label": "b"}, "update", False),
        ({"size": 2}, "resize", False),
        ({"size": 2, "disk": "b"}, "rebuild", True),
        ({"disk": "b", "shape": "b"}, "replace", True),
    ],
)
def test_the_gravest_field_names_the_action(toy, change, action, erases):
    inputs = {"label": "a", "size": 1, "disk": "a", "shape": "a"}
    toy.apply(thing("x", **inputs))
    [planned] = toy.plan(thing("x", **inputs | change)).changes
    assert (planned.action.value, planned.erases_data) == (action, erases)
    assert {field.name: field.after for field in planned.fields} == change


def test_a_dropped_field_is_reset_and_one_never_set_is_left_alone(toy):
    toy.apply(thing("x", label="a", shape="round", labels={"ours": "1"}))
    toy.body("x").update(size=5, labels={"ours": "1", "theirs": "2"})
    assert actions(toy.apply(thing("x"))) == {"x": "update"}
    body = toy.body("x")
    assert (body["label"], body["size"], body["shape"], body["labels"]) == ("", 5, "round", {"theirs": "2"})
    assert toy.plan(thing("x")).empty


def test_an_unreadable_field_is_compared_with_the_record(toy):
    toy.apply(thing("x", script="a"))
    toy.body("x")["script"] = "rendered"
    assert toy.plan(thing("x", script="a")).empty
    assert actions(toy.plan(thing("x"))) == {"x": "replace"}


def test_unknown_is_leaf_by_leaf(toy):
    plan = toy.plan(thing("a"), thing("b", labels={"known": "1", "peer": Attr("a", "address")}))
    labels = next(field for field in plan.changes[1].fields if field.name == "labels")
    assert labels.to_json()["after"] == {"known": "1", "peer": {"unknown": True}}
    assert isinstance(labels.after["peer"], Unknown)


def test_a_consumed_attribute_keeps_its_value_while_outputs_read_live(toy):
    items = thing("a"), thing("b", script=Attr("a", "address"))
    toy.apply(*items)
    toy.body("a")["address"] = "late"
    assert toy.plan(*items).empty
    graph = Graph(items, {"address": Attr("a", "address")})
    assert toy.run(lambda tracker: engine.outputs(tracker, graph, ["address"])) == {"address": "late"}


def test_a_conditional_replacement_that_proves_needless_is_not_done(toy):
    consumer = thing("b", script=Attr("a", "address"))
    toy.apply(thing("a", label="1"), consumer)
    planned = toy.plan(thing("a", label="2"), consumer).changes[1]
    assert (planned.action.value, planned.conditional) == ("replace", True)
    assert actions(toy.apply(thing("a", label="2"), consumer)) == {"a": "update"}
    assert toy.log == ["update a"]


def test_a_conditional_replacement_that_proves_needed_is_done(toy):
    consumer = thing("b", script=Attr("a", "label"))
    toy.apply(thing("a", label="1"), consumer)
    toy.apply(thing("a", label="2"), consumer)
    assert toy.log == ["update a", "create b", "delete b"]
    assert toy.body("b")["script"] == "2"
    assert toy.plan(thing("a", label="2"), consumer).empty


def test_a_name_keeps_its_id_until_the_text_changes_or_a_new_object_needs_it(toy):
    toy.objects["old"] = {"name": "base", "marker": ""}
    toy.apply(thing("x", plug="base"))
    toy.objects["old"]["name"] = "retired"
    toy.objects["new"] = {"name": "base", "marker": ""}
    assert toy.plan(thing("x", plug="base")).empty
    toy.apply(thing("x", plug="base", shape="b"))
    assert toy.body("x")["plug"] == "new"


def test_a_name_that_a_later_resource_gives_is_waited_for(toy):
    items = thing("user", parent="base"), thing("maker", name="base")
    toy.apply(*items)
    assert toy.log == ["create maker", "create user"]
    assert toy.plan(*items).empty
    toy.apply()
    assert toy.log == ["delete user", "delete maker"]


def test_every_problem_is_reported_at_once(toy):
    with pytest.raises(InputError) as caught:
        toy.plan(
            thing("a", size="big", lable="x"),
            thing("b", parent="nothing"),
            thing("c", label=Attr("b", "adress")),
        )
    text = str(caught.value)
    assert len(caught.value.problems) == 4
    for part in (
        "size: must be a whole number",
        "did you mean 'label'",
        "no thing 'nothing'",
        "did you mean 'address'",
    ):
        assert part in text


@pytest.mark.parametrize("size", ["1" + "0" * 400, "nan", "inf", 1.5, True])
def test_only_a_whole_number_is_one(toy, size):
    with pytest.raises(InputError, match="must be a whole number"):
        toy.plan(thing("a", size=size))


def test_a_cycle_fails_while_planning(toy):
    with pytest.raises(InputError, match="a -> b -> a"):
        toy.plan(thing("a", parent=Ref("b")), thing("b", parent=Ref("a")))


def test_secrets_are_masked_before_and_after_and_in_what_is_built_from_them(toy):
    def items(password):
        built = Call("join", "-".join, ["user", Attr("a", "echo")])
        return thing("a", label=Secret(password), labels={"k": Secret("x"), "open": "1"}), thing(
            "b", label=built
        )

    toy.apply(*items("hunter2"))
    assert toy.body("b")["label"] == "user-hunter2"
    plan = toy.plan(*items("hunter3"))
    assert actions(plan) == {"a": "update", "b": "update"}
    assert "hunter" not in repr(plan) + str(plan.to_json())
    [field] = (
        toy.plan(thing("a", label=Secret("hunter2"), labels={"k": "y", "open": "1"}), items("")[1])
        .changes[0]
        .fields
    )
    assert field.to_json()["before"] == {"k": {"secret": True}, "open": "1"}


def test_a_retained_object_stays_without_its_marker(toy):
    toy.apply(thing("x", disk="a"))
    toy.apply(thing("x", disk="a", node={"policy": Policy.RETAIN}))
    body = toy.body("x")
    assert Marker.find(body["marker"]).retain
    [change] = toy.apply().changes
    assert (change.action.value, change.erases_data) == ("retain", False)
    assert (list(toy.objects.values()), body["marker"], toy.records) == ([body], "None", {})


def test_an_external_object_is_read_and_never_written(toy):
    toy.objects["theirs"] = {"name": "n", "marker": "", "address": "1.1.1.1"}
    items = (
        thing("x", label="ignored", node={"external_id": "theirs"}),
        thing("y", label=Attr("x", "address")),
    )
    toy.apply(*items)
    assert toy.body("y")["label"] == "1.1.1.1"
    assert toy.plan(*items).empty
    toy.apply()
    assert (toy.log, list(toy.objects), toy.records) == (["delete y"], ["theirs"], {})


def test_targets_take_only_what_they_need(toy):
    toy.apply(thing("a"), thing("b", parent=Ref("a")), thing("c"), targets=["b"])
    assert toy.log == ["create a", "create b"]


def test_a_generated_name_fits_and_a_marker_fits_a_tag():
    name = generated_name("s" * 200, "web/12/my server", "0123456789")
    assert len(name) == 53 and name.endswith("web-12-my-server-0123456789")
    marker = Marker("a" * 12, "b" * 12, "c" * 10, retain=True)
    assert str(marker) == "hp1-aaaaaaaaaaaa-bbbbbbbbbbbb-cccccccccc-r"
    assert Marker.find("other", f"text [{marker}]") == marker
