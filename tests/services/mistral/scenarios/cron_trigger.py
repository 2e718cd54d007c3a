from tests.services.mistral.helpers import decoded, workflow
from tests.support.scenario import Scenario, Update, at
from tests.support.world import attr

AT = at("workflow", "cron_triggers")

SCENARIO = Scenario(
    "OS::Mistral::CronTrigger",
    {"workflow": attr("flow", "data"), "first_time": "2090-01-31 12:00"},
    around={"flow": workflow(input={"who": "me"})},
    fetch=lambda probe: decoded(AT(probe)),
    remove=AT.remove,
    expect={"workflow_input": {"who": "me"}, "next_execution_time": "2090-01-31 12:00:00"},
    updates=[
        Update(
            {"pattern": "0 3 * * *", "count": 3},
            "replace",
            {"pattern": "0 3 * * *", "remaining_executions": 3},
        )
    ],
    is_sampled=False,
)
