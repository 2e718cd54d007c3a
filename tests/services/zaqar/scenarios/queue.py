from tests.services.zaqar.helpers import queues, set_metadata
from tests.support.scenario import Scenario, Update


def has_lost_its_first_keys(probe):
    assert "a/b~" not in probe.body["metadata"]
    return {"metadata": {"team": "blue", "_default_message_ttl": 3600}}


SCENARIO = Scenario(
    "OS::Zaqar::Queue",
    {"metadata": {"a/b~": [1], "_default_message_ttl": 600}},
    fetch=lambda probe: queues(probe.api).get(probe.id),
    remove=lambda probe: probe.api.delete("message", f"queues/{probe.id}"),
    expect={"metadata": {"a/b~": [1], "_default_message_ttl": 600}},
    updates=[
        Update({"metadata": {"team": "blue"}}, "update", has_lost_its_first_keys),
        Update({"name": "jobs"}, "replace", {"name": "jobs", "metadata": {"team": "blue"}}),
    ],
    tamper=lambda probe: set_metadata(probe.api, probe.id, "team", "red"),
)
