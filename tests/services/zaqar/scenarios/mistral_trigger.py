from tests.services.mistral.helpers import workflow
from tests.services.zaqar.helpers import QUEUE, request_of, set_option
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref


def sends(workflow_id, given, **env):
    def expect(probe):
        params = {"env": {**env, "notification": "$zaqar_message$"}}
        assert request_of(probe.body) == {"workflow_id": workflow_id, "input": given, "params": params}
        assert probe.body["options"]["trust_id"]
        # Under a dialect, the catalog has the proxy's address.
        own = f"trust+{probe.api.roots['workflow']}/executions"
        assert probe.body["subscriber"] == own or probe.body["subscriber"].endswith("/workflow/v2/executions")
        return {}

    return expect


SCENARIO = Scenario(
    "OS::Zaqar::MistralTrigger",
    {"queue_name": ref("queue"), "workflow_id": ref("one")},
    around={**QUEUE, "one": workflow(name="one"), "two": workflow(name="two", input={"who": None})},
    fetch=at("message", "queues/jobs/subscriptions"),
    expect=sends("one", {}),
    updates=[
        Update(
            {"workflow_id": ref("two"), "input": {"who": "me"}, "params": {"env": {"a": 1}}},
            "update",
            sends("two", {"who": "me"}, a=1),
        )
    ],
    tamper=lambda probe: set_option(probe, "post_data", "{"),
    is_sampled=False,
)
