import hotplate
from tests.support.world import attr, ref, resource

URLS = hotplate.SignalUrls("http://127.0.0.1:9/alarms", "http://127.0.0.1:9/v1/p/stacks/s/1")
NET = resource("Neutron::Net", name="member")


def group(member=NET, **properties):
    return resource(
        "Heat::AutoScalingGroup", **{"min_size": 1, "max_size": 4, "resource": member, **properties}
    )


def policy(adjustment, kind="change_in_capacity", to=None, **properties):
    own = {"adjustment_type": kind, "scaling_adjustment": adjustment}
    return resource("Heat::ScalingPolicy", auto_scaling_group_id=to or ref("pool"), **own, **properties)


def scaling(world, pool=None, **more):
    """A group with the policies `up` and `down`."""
    outputs = {name: {"value": attr("up", name)} for name in ("alarm_url", "signal_url")}
    resources = {"pool": pool or group(), "up": policy(1), "down": policy(-1), **more}
    return world.template(resources, outputs=outputs)


def members(world):
    return len(world.api.list("network", "networks", name="member", project_id=world.project_id))


def outcome(signalled):
    """The sizes if it scaled, and otherwise why not."""
    assert signalled.scaled == (signalled.reason is None) == (signalled.before != signalled.after)
    return signalled.reason or (signalled.before, signalled.after)


def trusted(url):
    return {"str_replace": {"template": "trust+URL", "params": {"URL": url}}}


def alarm(**actions):
    """By default it calls `up` with no token, and `down` with one."""
    usual = {"alarm_actions": [attr("up", "alarm_url")], "ok_actions": [trusted(attr("down", "signal_url"))]}
    rule = {"metric": "cpu", "resource_type": "instance", "aggregation_method": "mean", "threshold": 80}
    rule |= {"comparison_operator": "gt", "evaluation_periods": 1, "granularity": 300}
    query = '{"=": {"server_group": "web"}}'
    return resource(
        "Ceilometer::GnocchiAggregationByResourcesAlarm", query=query, **rule, **(actions or usual)
    )
