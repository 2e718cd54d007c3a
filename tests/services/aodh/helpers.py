from tests.support.scenario import at

ALARM = at("alarming", "alarms")
QUERY = '{"=": {"server_group": "web"}}'
GNOCCHI = {"aggregation_method": "mean", "threshold": 80}
WINDOW = {"name": "night", "start": "0 23 * * *", "duration": 3600}
HOOK = "http://127.0.0.1:9/hook"


def load(threshold, **more):
    kind = "gnocchi_aggregation_by_metrics_threshold"
    return {"type": kind, "metrics": ["a"], **GNOCCHI, "threshold": threshold, **more}


def rewrite(api, alarm_id, rule=None, **changes):
    """Changes an alarm from outside. `rule` has the keys to change in its rule."""
    body = api.one("alarming", f"alarms/{alarm_id}")
    key = f"{body['type']}_rule"
    own = {name: value for name, value in body[key].items() if name != "scope_to_project"}
    unsent = ("_id", "timestamp", "_reason")
    kept = {name: value for name, value in body.items() if not name.endswith(unsent)}
    api.put("alarming", f"alarms/{alarm_id}", {**kept, key: own | (rule or {}), **changes})


def tampering(rule=None, **changes):
    return lambda probe: rewrite(probe.api, probe.id, rule, **changes)
