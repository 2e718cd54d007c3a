import json
from typing import Any

from hotplate.model.fields import updates
from hotplate.model.values import dig
from .base import ThresholdAlarm

EXAMPLE = "aggregation_method: mean\ncomparison_operator: gt\nthreshold: 80\n"


def _parsed(query: str) -> Any:
    try:
        return json.loads(query)
    except ValueError as error:
        raise ValueError(f"must be JSON: {error}") from None


def _unscoped(query: str) -> str:
    """Each time that a member saves the alarm, Aodh wraps its query in one for the project."""
    parsed = _parsed(query)
    owners = (("and", 0, *way, "=", "created_by_project_id") for way in ((), ("or", 0)))
    if any(dig(parsed, path) for path in owners) and len(parsed["and"]) == 2:
        return _unscoped(json.dumps(parsed["and"][1]))
    return query


class GnocchiAlarm(ThresholdAlarm):
    aggregation_method: str = updates(required=True, doc="Such as mean or rate:mean.")
    granularity: int = updates(
        60, min=1, doc="The seconds in a period, as the metric's archive policy has it."
    )
    evaluation_periods: int = updates(1, min=1, doc="For how many periods the comparison must hold.")


class ResourcesAlarm(GnocchiAlarm, name="OS::Aodh::GnocchiResourcesAlarm"):
    """An alarm on a metric of one resource in Gnocchi."""

    alarm_type = "gnocchi_resources_threshold"
    example = EXAMPLE + "metric: memory.usage\nresource_type: instance\nresource_id: {get_resource: server}"

    metric: str = updates(required=True)
    resource_type: str = updates(required=True)
    resource_id: str = updates(required=True)


class AggregationByMetricsAlarm(GnocchiAlarm, name="OS::Aodh::GnocchiAggregationByMetricsAlarm"):
    """An alarm on several metrics in Gnocchi together."""

    alarm_type = "gnocchi_aggregation_by_metrics_threshold"
    example = EXAMPLE + "metrics: [0b9a6c1e-5d2f-4c57-9a53-3f1e8c7d2b40]"

    metrics: list[str] = updates(required=True, doc="Their ids.")


class AggregationByResourcesAlarm(GnocchiAlarm, name="OS::Aodh::GnocchiAggregationByResourcesAlarm"):
    """An alarm on a metric of all the resources that a query finds in Gnocchi."""

    alarm_type = "gnocchi_aggregation_by_resources_threshold"
    example = (
        EXAMPLE + """metric: memory.usage\nresource_type: instance\nquery: '{"=": {"server_group": "web"}}'"""
    )

    metric: str = updates(required=True)
    resource_type: str = updates(required=True)
    query: str = updates(
        required=True,
        valid=_parsed,
        read=lambda rule: _unscoped(rule["query"]),
        normal=lambda query: query and _parsed(_unscoped(query)),
        doc="A search of Gnocchi's, as JSON.",
    )
