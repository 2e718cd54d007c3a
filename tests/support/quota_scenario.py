"""The scenario of a project's limits in one service."""

from tests.support.scenario import Scenario, Update


def quota_scenario(type_name, service, path, wrapper, defaults, first, second):
    def read(probe, suffix=""):
        found = probe.api.one(service, f"{path}/{probe.id}{suffix}")
        # Zed's Octavia answers only with `load_balancer` and `health_monitor`.
        found = {name.replace("_", ""): value for name, value in found.items()} | found
        return {first: found[first], second: found[second]}

    def usual(probe):
        return read(probe, f"/{defaults}")

    return Scenario(
        type_name,
        {"project": "{unique}", first: "7", second: 3},
        fetch=lambda probe: None if read(probe) == usual(probe) else read(probe),
        expect={first: 7, second: 3},
        updates=[Update({first: 0, second: None}, "update", lambda probe: usual(probe) | {first: 0})],
        tamper=lambda probe: probe.api.put(service, f"{path}/{probe.id}", {wrapper: {first: 9}}),
        remove=lambda probe: probe.api.delete(service, f"{path}/{probe.id}"),
        admin=True,
    )
