from tests.services.mistral.helpers import GREET, decoded, spec_of

TASKS = [GREET], [{**GREET, "on_success": ["rest"]}, {"name": "rest", "action": "std.noop", "timeout": 5}]


def draw(g, d):
    names = g.distinct("names", ("one", "two"), "", "first", "second")
    flows = {}
    for address in names:
        own = g.maybe(address, description=["a", "b"], tags=[["x"]], task_defaults=[{"timeout": 60}])
        own |= {"name": names[address], "tasks": g(f"{address}.tasks", *TASKS), "input": {"who": None}}
        flows[address] = d.add(address, "Mistral::Workflow", type="direct", **own)
    given = {"who": g("who", "me", "you")}
    if g("scheduled", True, False):
        start = {"name": flows[g("cron.flow", *flows)], "input": given}
        own = g.maybe("cron", name=["nightly"], count=[2], pattern=["0 3 * * *"])
        own |= {"pattern": "0 4 * * *"} if "count" in own else {}
        d.add("cron", "Mistral::CronTrigger", workflow=start, first_time="2090-01-31 12:00", **own)
    if g("external", True, False):
        actions = {name: {"workflow": flows[g(name, *flows)]} for name in ("CREATE", "UPDATE", "DELETE")}
        d.add("outside", "Mistral::ExternalResource", actions=actions, input=given)


def objects(api):
    if "workflow" not in api.roots:
        return {}
    own = {"project_id": api.project_id}
    return {
        "workflows": [
            {"name": body["name"], **spec_of(body)} for body in api.list("workflow", "workflows", **own)
        ],
        "cron triggers": [
            {**decoded(body), "id": body["name"], "trust_id": None}
            for body in api.list("workflow", "cron_triggers", **own)
        ],
    }
