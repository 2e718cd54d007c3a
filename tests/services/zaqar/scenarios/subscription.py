from tests.services.zaqar.helpers import HOOKS, QUEUE, set_option
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref

SCENARIO = Scenario(
    "OS::Zaqar::Subscription",
    {"queue_name": ref("queue"), "subscriber": HOOKS[0]},
    around=QUEUE,
    fetch=at("message", "queues/jobs/subscriptions"),
    expect={"subscriber": HOOKS[0], "ttl": 220367260800},
    updates=[
        Update({"options": {"post_data": "a"}}, "update", {"options": {"post_data": "a"}}),
        Update({"ttl": 3600}, "replace", {"ttl": 3600}),
        Update({"subscriber": HOOKS[1]}, "replace", {"subscriber": HOOKS[1], "options": {"post_data": "a"}}),
    ],
    tamper=lambda probe: set_option(probe, "post_data", "b"),
    is_sampled=False,
)
