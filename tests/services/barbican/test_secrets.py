import pytest

from hotplate import Incomplete, InputError, Refused
from tests.services.barbican.helpers import path, payload
from tests.support.world import actions, attr, ids, ref, resource

WORD = "open sesame"


def test_a_payload_is_shown_nowhere_and_lost_only_with_consent(world):
    outputs = {"it": {"value": attr("it", "decrypted_payload")}}
    template = world.template({"it": resource("Barbican::Secret", payload=WORD)}, outputs=outputs)
    ran = [world.cli(*line.split()) for line in (f"apply s -t {template} --yes", "show s", "events s")]
    stack = world.stack()
    assert [each.code for each in ran] == [0] * 3 and WORD not in repr(ran)
    assert stack.output("it") == WORD
    for changed in ({}, {"it": resource("Barbican::Secret", payload="swordfish")}):
        with pytest.raises(Refused, match="its payload"):
            stack.apply(world.template(changed))
    assert payload(world.api, ids(stack)["it"]) == WORD.encode()
    stack.destroy()


def test_more_secrets_than_a_page_holds_are_all_found(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    world.sandbox.configure(page_size=2, foreign_links=True)
    template = world.template(
        {f"s{n}": resource("Barbican::Secret", payload=f"{WORD} {n}") for n in range(5)}
    )
    stack.apply(template)
    made = ids(stack)
    other = world.stack(state=world.folder / "other.db")
    assert (actions(other.apply(template, recover=True)), ids(other)) == ({}, made)
    other.destroy()
    assert world.leftovers() == []


def test_a_namesake_is_never_taken_for_a_create_that_got_no_answer(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    body = {"name": "twin", "payload": WORD, "payload_content_type": "text/plain"}
    theirs = world.api.post("key-manager", "secrets", body)["secret_ref"]
    world.sandbox.fail("POST", "secrets$", drop_reply=True, times=2)
    words = {"a": WORD, "b": "swordfish"}
    stack.apply(
        world.template({key: resource("Barbican::Secret", name="twin", payload=words[key]) for key in words})
    )
    assert {key: payload(world.api, url).decode() for key, url in ids(stack).items()} == words
    stack.destroy()
    assert [secret["secret_ref"] for secret in world.api.list("key-manager", "secrets")] == [theirs]


def test_an_order_whose_key_is_gone_is_made_again(world):
    stack = world.stack()
    order = resource("Barbican::Order", type="key", algorithm="aes", bit_length=128)
    box = resource(
        "Barbican::GenericContainer", secrets=[{"name": "key", "ref": attr("order", "secret_ref")}]
    )
    stack.apply(world.template({"order": order, "box": box}, outputs={"box": {"value": ref("box")}}))
    [member] = world.api.one("key-manager", path(stack.output("box")))["secret_refs"]
    world.api.delete("key-manager", path(member["secret_ref"]))
    assert actions(stack.apply()) == {"order": "replace", "box": "replace"}
    stack.destroy()
    assert world.leftovers() == []


def test_an_order_that_fails_says_why(world):
    stack = world.stack()
    with pytest.raises(Incomplete, match="plugin not found"):
        stack.apply(
            world.template({"it": resource("Barbican::Order", type="key", algorithm="x", bit_length=8)})
        )
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"payload": " "}, "is empty"),
        ({"payload": "x", "payload_content_type": "application/octet-stream"}, "go together"),
        ({"expiration": "2001-01-01T00:00:00Z"}, "has passed"),
        ({"expiration": "soon"}, "expiration"),
    ],
)
def test_a_faulty_secret_is_refused_before_any_write(sandbox_world, properties, message):
    with pytest.raises(InputError, match=message):
        sandbox_world.stack().apply(
            sandbox_world.template({"it": resource("Barbican::Secret", **properties)})
        )
    assert sandbox_world.leftovers() == []


def test_taking_a_secret_over_compares_its_payload(world):
    body = {"payload": WORD, "payload_content_type": "text/plain"}
    same, other = (world.api.post("key-manager", "secrets", body)["secret_ref"] for _ in range(2))
    words = {"same": WORD, "other": "swordfish"}
    template = world.template({key: resource("Barbican::Secret", payload=words[key]) for key in words})
    stack = world.stack()
    ran = [
        world.cli("import", "s", *pair, "-t", template, "--yes")
        for pair in (("same", same), ("other", other))
    ]
    assert ["not the one that the template gives" in repr(each) for each in ran] == [False, True]
    assert actions(stack.plan()) == {"other": "replace"} and WORD not in repr(ran)
    stack.destroy()


PAIR = resource("Barbican::Order", type="asymmetric", algorithm="rsa", bit_length=1024)


def test_a_key_pair_outlives_its_container_until_there_is_consent(world):
    stack = world.stack()
    stack.apply(world.template({"pair": PAIR}, outputs={"box": {"value": attr("pair", "container_ref")}}))
    world.api.delete("key-manager", path(stack.output("box")))
    with pytest.raises(Refused, match="its generated key"):
        stack.apply()
    assert len(world.api.list("key-manager", "secrets")) == 2
    stack.destroy()
    assert world.leftovers() == []


def test_the_key_of_an_order_that_is_gone_is_named_and_an_imported_one_is_kept(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    order = resource("Barbican::Order", type="key", algorithm="aes", bit_length=128)
    stack.apply(world.template({"it": order}, outputs={"key": {"value": attr("it", "secret_ref")}}))
    key, theirs = stack.output("key"), world.template({"key": resource("Barbican::Secret")}, "theirs.yaml")
    assert world.cli("import", "other", "key", key, "-t", theirs, "--yes").code == 0
    with pytest.raises(Refused, match="another stack has imported"):
        stack.destroy()
    world.api.delete("key-manager", path(ids(stack)["it"]))
    assert any(key in notice for notice in stack.plan().notices)
