"""A value that every member of a group reads is stored once."""

import asyncio

from tests.support.world import attr, resource


def readers(world, count, word="a"):
    def group(value):
        return resource("Heat::ResourceGroup", count=count, resource_def=resource("Heat::Value", value=value))

    return world.template({"named": group(word * 30 + "%index%"), "readers": group(attr("named", "value"))})


def test_the_state_grows_in_step_with_the_members(sandbox_world):
    world, sizes = sandbox_world, []
    for count in (100, 400):
        state = world.folder / f"{count}.db"
        world.stack(state=str(state)).apply(readers(world, count))
        sizes.append(state.stat().st_size)
    assert sizes[1] < 4.5 * sizes[0]


def test_a_shared_value_is_read_whole_and_goes_with_its_last_reader(place):
    world, stack = place.world, place.world.stack(state=place.url)
    for word in "ab":
        stack.apply(template := readers(world, 60, word))
        assert stack.plan(template).empty and b"shared:" in place.contents()
    assert len(stack.plan(readers(world, 60, "c")).changes) == 120
    stack.apply(readers(world, 1))
    assert stack.plan().empty and shared_tokens(place) == []
    stack.destroy()


def shared_tokens(place):
    async def read():
        async with place.open() as store:
            return (await store.backend.load(place.key)).records

    return [token for token, text in asyncio.run(read()).items() if text and token.startswith("shared:")]
