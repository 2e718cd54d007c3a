import json

from tests.services.aodh.helpers import ALARM, GNOCCHI, HOOK, QUERY, WINDOW, load, tampering
from tests.services.neutron.helpers import SUBNET, balanced
from tests.support.scenario import Scenario, Update
from tests.support.world import ref

BY_RESOURCES, BY_METRICS = (
    f"gnocchi_aggregation_by_{what}_threshold_rule" for what in ("resources", "metrics")
)
TRAIT = {"field": "traits.state", "value": "error"}


def is_scoped_once(probe):
    assert json.loads(probe.body[BY_RESOURCES]["query"])["and"][1] == json.loads(QUERY)


def calls_a_hook_a_trust_and_a_queue(probe):
    calls = [url.replace(":?", "://?") for url in sorted(probe.body["alarm_actions"])]
    assert calls == [HOOK, f"trust+{HOOK}", "trust+zaqar://?queue_name=a+b"]
    assert probe.body["time_constraints"][0]["start"] == WINDOW["start"]


def has_both_rules(probe):
    assert [rule["threshold"] for rule in probe.body["composite_rule"]["or"]] == [1, 2]


SCENARIOS = [
    Scenario(
        "OS::Aodh::GnocchiAggregationByResourcesAlarm",
        {**GNOCCHI, "metric": "cpu", "resource_type": "instance", "query": QUERY, "ok_actions": [HOOK]},
        fetch=ALARM,
        expect={
            BY_RESOURCES: {"threshold": 80, "granularity": 60},
            "repeat_actions": True,
            "ok_actions": [HOOK],
        },
        updates=[
            Update(
                {"granularity": 300, "description": "hot"}, "update", {BY_RESOURCES: {"granularity": 300}}
            ),
            Update(
                {
                    "alarm_actions": [f"trust+{HOOK}", HOOK, HOOK],
                    "alarm_queues": ["a b"],
                    "time_constraints": [WINDOW],
                },
                "update",
                calls_a_hook_a_trust_and_a_queue,
            ),
            Update(
                dict.fromkeys(("granularity", "alarm_actions", "alarm_queues", "time_constraints")),
                "update",
                {BY_RESOURCES: {"granularity": 60}, "alarm_actions": [], "time_constraints": []},
            ),
            Update({"enabled": False}, "update", is_scoped_once),
        ],
        tamper=tampering(ok_actions=[]),
    ),
    Scenario(
        "OS::Aodh::GnocchiResourcesAlarm",
        {**GNOCCHI, "metric": "cpu", "resource_type": "instance", "resource_id": "one"},
        fetch=ALARM,
        expect={"gnocchi_resources_threshold_rule": {"resource_id": "one", "comparison_operator": "eq"}},
        updates=[
            Update(
                {"resource_id": "two"}, "update", {"gnocchi_resources_threshold_rule": {"resource_id": "two"}}
            )
        ],
        tamper=tampering({"threshold": 1}),
    ),
    Scenario(
        "OS::Aodh::GnocchiAggregationByMetricsAlarm",
        {**GNOCCHI, "metrics": ["a"]},
        fetch=ALARM,
        expect={BY_METRICS: {"metrics": ["a"]}},
        updates=[Update({"metrics": ["b", "a"]}, "update", {BY_METRICS: {"metrics": ["b", "a"]}})],
        tamper=tampering(severity="critical"),
    ),
    Scenario(
        "OS::Aodh::PrometheusAlarm",
        {"query": "avg(load)", "threshold": 0.5, "comparison_operator": "gt"},
        fetch=ALARM,
        expect={"prometheus_rule": {"query": "avg(load)", "threshold": 0.5, "comparison_operator": "gt"}},
        updates=[
            Update(
                {"comparison_operator": None}, "update", {"prometheus_rule": {"comparison_operator": "eq"}}
            )
        ],
        tamper=tampering({"query": "up"}),
    ),
    Scenario(
        "OS::Aodh::EventAlarm",
        {"event_type": "compute.*", "query": [TRAIT]},
        fetch=ALARM,
        expect={
            "event_rule": {"event_type": "compute.*", "query": [{**TRAIT, "op": "eq", "type": "string"}]}
        },
        updates=[
            Update(
                {"event_type": None, "query": None},
                "update",
                {"event_rule": {"event_type": "*", "query": []}},
            )
        ],
        tamper=tampering({"event_type": "image.*"}),
    ),
    Scenario(
        "OS::Aodh::CompositeAlarm",
        {"composite_rule": {"operator": "or", "rules": [load(1), load("2", comparison_operator="eq")]}},
        fetch=ALARM,
        expect=has_both_rules,
        updates=[
            Update({"severity": "moderate"}, "update", {"severity": "moderate"}),
        ],
        tamper=tampering({"or": [load(1), load(3)]}),
    ),
    Scenario(
        "OS::Aodh::LBMemberHealthAlarm",
        {"pool": ref("pool"), "stack": "s", "autoscaling_group_id": "g", "alarm_actions": ["trust+heat://"]},
        fetch=ALARM,
        expect=lambda probe: {
            "loadbalancer_member_health_rule": {"pool_id": probe.ids["pool"], "stack_id": "s"}
        },
        updates=[Update({"stack": "t"}, "update", {"loadbalancer_member_health_rule": {"stack_id": "t"}})],
        tamper=tampering({"autoscaling_group_id": "h"}),
        around={**SUBNET, **balanced()},
    ),
]
