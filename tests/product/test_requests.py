"""How many requests the common operations take, so that a regression shows without a clock."""

from collections import Counter

from bench import workloads


def requests_of(world, operation):
    world.sandbox.clear_requests()
    operation()
    return Counter(method for _, method, _, _ in world.sandbox.requests())


def applied(world, job, size, **options):
    stack, name = world.stack(f"{job}{size}", **options), f"{job}{size}"

    def template(revision):
        return world.template(workloads.hot(job, name, size, revision)["resources"], f"{name}.yaml")

    return stack, template, requests_of(world, lambda: stack.apply(template(0)))


def test_a_fleet_is_read_in_as_many_requests_whatever_its_size(sandbox_world):
    for size in (2, 9):
        stack, template, created = applied(sandbox_world, "fleet", size)
        assert created["POST"] <= size + 8, "its ports are made in one request"
        assert requests_of(sandbox_world, stack.apply) == {"GET": 8}
        assert requests_of(sandbox_world, stack.plan) == {"GET": 11}, (
            "it also looks up its three pinned names"
        )
        assert requests_of(sandbox_world, lambda: stack.apply(template(1)))["POST"] == 1  # noqa: B023
        stack.destroy()


def test_a_catalog_is_read_in_two_requests(sandbox_world):
    stack, template, _ = applied(sandbox_world, "catalog", 12, admin=True)
    assert requests_of(sandbox_world, stack.plan) == {"GET": 2}
    assert requests_of(sandbox_world, lambda: stack.apply(template(1))) == {"GET": 2, "POST": 1}
    assert requests_of(sandbox_world, stack.destroy) == {"GET": 2, "DELETE": 16}
