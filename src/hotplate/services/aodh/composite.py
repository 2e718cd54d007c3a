from contextlib import suppress
from typing import Any

from hotplate.model.fields import Shape, option, updates
from hotplate.model.values import Json
from .base import Alarm

JOINS = ("and", "or")
DEFAULTS = {"comparison_operator": "eq", "evaluation_periods": 1, "granularity": 60}


class Combination(Shape):
    operator: str = option(required=True, choices=JOINS)
    rules: list[dict[str, Any]] = option(
        required=True,
        min=2,
        doc="Each is a rule of Gnocchi or Prometheus with its `type`, or `and` or `or` with a list of more.",
    )


def _as_given(rule: Any) -> Any:
    """Without what Aodh fills in, and with numbers as it keeps them."""
    if isinstance(rule, list):
        return [*map(_as_given, rule)]
    if not isinstance(rule, dict):
        return rule
    given = {key: _as_given(value) for key, value in rule.items() if key != "scope_to_project"}
    for key, number in (("threshold", float), ("evaluation_periods", int), ("granularity", int)):
        with suppress(KeyError, TypeError, ValueError):
            given[key] = number(given[key])
    return {key: value for key, value in given.items() if (key, value) not in DEFAULTS.items()}


def _combination(rule: Json) -> Json:
    operator = next((word for word in JOINS if word in rule), None)
    return {"operator": operator or JOINS[0], "rules": _as_given(rule[operator] if operator else [rule])}


class CompositeAlarm(Alarm, name="OS::Aodh::CompositeAlarm"):
    """An alarm on several thresholds together."""

    alarm_type = "composite"
    example = """
        composite_rule:
          operator: or
          rules:
            - {type: gnocchi_aggregation_by_metrics_threshold, metrics: [METRIC_ID], aggregation_method: mean, threshold: 4}
            - {type: gnocchi_aggregation_by_metrics_threshold, metrics: [METRIC_ID], aggregation_method: max, threshold: 9}
    """

    composite_rule: Combination = updates(required=True, read=_combination, normal=_as_given)

    def rule(self, values: Json) -> Json:
        combination = Combination(values["composite_rule"])
        return {combination.operator: _as_given(combination.rules)}
