from tests.services.mistral.helpers import GREET
from tests.services.zaqar.helpers import HOOKS, queues, subscriptions


def draw(g, d):
    names = g.distinct("names", ("one", "two"), "", "first", "second")
    made = {}
    for address, name in names.items():
        own = g.maybe(address, metadata=[{"a": 1}, {"b": 2, "_default_message_ttl": 600}])
        made[address] = d.add(address, "Zaqar::Queue", name=name, **own)
    for address, hook in g.distinct("hooks", ("a", "b"), *HOOKS).items():
        own = g.maybe(address, ttl=[3600], options=[{"post_data": "x"}])
        d.add(address, "Zaqar::Subscription", queue_name=made[g(address, *made)], subscriber=hook, **own)
    if g("triggers", True, False):
        named = g.maybe("flow", name=["w"])
        flow = d.add("flow", "Mistral::Workflow", type="direct", tasks=[GREET], input={"a": None}, **named)
        own = {"input": {"a": g("input", 1, 2)}, **g.maybe("trigger", params=[{"env": {"b": 2}}])}
        d.add(
            "trigger", "Zaqar::MistralTrigger", queue_name=made[g("trigger", *made)], workflow_id=flow, **own
        )


def objects(api):
    found = queues(api) if "message" in api.roots else {}
    listening = [{**body, "age": None} for name in found for body in subscriptions(api, name)]
    return {"queues": list(found.values()), "subscriptions": listening}
