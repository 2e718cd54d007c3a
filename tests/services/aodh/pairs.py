from tests.services.aodh.helpers import GNOCCHI, QUERY, WINDOW, load

MEASURED = {**GNOCCHI, "metric": "cpu", "resource_type": "instance"}
NESTED = {"or": [load(2), load(3, granularity=300)]}
# What each type needs, and what it may have.
RULES = {
    "GnocchiResourcesAlarm": ({**MEASURED, "resource_id": "one"}, {"granularity": [300]}),
    "GnocchiAggregationByMetricsAlarm": ({**GNOCCHI, "metrics": ["a"]}, {"evaluation_periods": [3]}),
    "GnocchiAggregationByResourcesAlarm": ({**MEASURED, "query": QUERY}, {"query": ['{"=": {"a": "b"}}']}),
    "PrometheusAlarm": ({"query": "up", "threshold": 1}, {"comparison_operator": ["lt"]}),
    "EventAlarm": ({}, {"event_type": ["compute.*"], "query": [[{"field": "traits.a", "value": "b"}]]}),
    "CompositeAlarm": (
        {"composite_rule": {"operator": "or", "rules": [load(1), load(2)]}},
        {"composite_rule": [{"operator": "and", "rules": [load(1), NESTED]}]},
    ),
}


def draw(g, d):
    for address in ("one", "two")[: g("count", 2, 1)]:
        kind = g(f"{address}.type", *RULES)
        needed, optional = RULES[kind]
        own = needed | g.maybe(f"{address}.{kind}", **optional)
        own |= g.maybe(
            address,
            description=["ours"],
            enabled=[False],
            repeat_actions=[False],
            severity=["critical"],
            ok_queues=[["calm"]],
            time_constraints=[[WINDOW], [{**WINDOW, "timezone": "Europe/Paris", "description": "late"}]],
        )
        d.add(address, f"Aodh::{kind}", **own)
    if g("health", *[False] * 5, True):
        net = d.add("net", "Neutron::Net")
        subnet = d.add("subnet", "Neutron::Subnet", network=net, cidr="10.1.0.0/16")
        balancer = d.add("balancer", "Octavia::LoadBalancer", vip_subnet=subnet)
        pool = d.add(
            "pool", "Octavia::Pool", loadbalancer=balancer, protocol="TCP", lb_algorithm="ROUND_ROBIN"
        )
        d.add(
            "health",
            "Aodh::LBMemberHealthAlarm",
            pool=pool,
            stack=g("stack", "s", "t"),
            autoscaling_group_id="g",
        )


def objects(api):
    passing = dict.fromkeys(("name", "timestamp", "state_timestamp", "evaluate_timestamp"))
    alarms = api.get("alarming", "alarms")
    for body in alarms:  # Aodh gives it the project of whoever last saved any such alarm
        body.get("prometheus_rule", {}).pop("scope_to_project", None)
    return {"alarms": [body | passing | {"id": body["alarm_id"]} for body in alarms]}
