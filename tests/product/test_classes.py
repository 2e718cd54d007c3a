"""The cheaper `dataclass` is judged by the standard one."""

import dataclasses

import pytest

from hotplate.model.classes import dataclass


def outcome(probe):
    try:
        return probe()
    except (TypeError, dataclasses.FrozenInstanceError) as error:
        return type(error)


def behaviour(decorate):
    @decorate
    class Thing:
        name: object
        hidden: str = dataclasses.field(default="", repr=False)
        note: str = dataclasses.field(default="", compare=False)

    @decorate
    class Larger(Thing):
        size: int = 0

    @decorate
    class Own:
        name: str

        def __eq__(self, other):
            return True

        def __repr__(self):
            return "own"

    class Heir(Thing):
        pass

    one, circle = Thing(name="a", hidden="password"), Thing(name=[])
    circle.name.append(circle)
    others = [
        dataclasses.replace(one),
        dataclasses.replace(one, note="other"),
        dataclasses.replace(one, hidden="other"),
        Larger(name="a", hidden="password"),
        Heir(name="a", hidden="password"),
        Own(name="a"),
        "a",
    ]
    return {
        "equal": [one == other for other in others],
        "distinct": [outcome(lambda other=other: len({one, other})) for other in others],
        "shown": [repr(item).split(" at 0x")[0] for item in (one, circle, *others)],
        "set": outcome(lambda: setattr(one, "name", "b")),
        "larger": Larger(name="a", size=1) == Larger(name="a", size=2),
    }


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("options", [{}, {"eq": False}, {"repr": False}, {"kw_only": True}], ids=str)
def test_it_behaves_as_the_standard_one(options, frozen):
    ours = behaviour(dataclass(frozen=frozen, **options))
    assert ours == behaviour(dataclasses.dataclass(frozen=frozen, **options))
    assert "password" not in str(ours["shown"])


def test_it_needs_no_brackets_and_refuses_what_it_cannot_honour():
    assert behaviour(dataclass) == behaviour(dataclasses.dataclass)
    with pytest.raises(TypeError, match="order"):
        dataclass(order=True)
