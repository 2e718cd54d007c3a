from tests.support.scenario import Scenario, Update, at

fetch = at("compute", "os-aggregates")


def exactly(hosts, metadata):
    def expect(probe):
        assert (sorted(probe.body["hosts"]), probe.body["metadata"]) == (hosts, metadata)

    return expect


def act(probe, **action):
    probe.api.post("compute", f"os-aggregates/{probe.id}/action", action)


def remove(probe):
    act(probe, remove_host={"host": "compute2"})
    fetch.remove(probe)


# It has hosts only while it has no zone, so no server of another test is affected.
SCENARIO = Scenario(
    "OS::Nova::HostAggregate",
    {"name": "{unique}", "availability_zone": "one", "metadata": {"a": 1, "b": "2"}},
    fetch=fetch,
    expect=exactly([], {"a": "1", "b": "2", "availability_zone": "one"}),
    updates=[
        Update(
            {"availability_zone": "two", "metadata": {"a": "3"}},
            "update",
            exactly([], {"a": "3", "availability_zone": "two"}),
        ),
        Update(
            {"availability_zone": None, "hosts": ["compute1"]}, "replace", exactly(["compute1"], {"a": "3"})
        ),
        Update({"name": "{unique}-new", "hosts": ["compute2"]}, "update", exactly(["compute2"], {"a": "3"})),
    ],
    tamper=lambda probe: act(probe, set_metadata={"metadata": {"surplus": "x"}}),
    remove=remove,
    admin=True,
    is_sampled=False,
)
