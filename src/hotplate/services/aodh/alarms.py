from hotplate.model.fields import Shape, option, updates
from hotplate.services.octavia import POOL
from .base import OPERATORS, Alarm, ThresholdAlarm


class Trait(Shape):
    field: str = option(required=True, doc="Such as traits.instance_id.")
    op: str = option("eq", choices=OPERATORS)
    type: str = option("string", choices=("string", "integer", "float", "boolean", "datetime"))
    value: str = option(required=True)


class EventAlarm(Alarm, name="OS::Aodh::EventAlarm"):
    """An alarm on the events that other services send."""

    alarm_type = "event"
    example = "event_type: compute.instance.update\nquery: [{field: traits.state, value: error}]"

    event_type: str = updates("*", min=1, doc="A glob.")
    query: list[Trait] = updates(doc="What else must hold of the event.")


class PrometheusAlarm(ThresholdAlarm, name="OS::Aodh::PrometheusAlarm"):
    """An alarm on a value in Prometheus."""

    alarm_type = "prometheus"
    example = "query: avg(ceilometer_memory_usage)\ncomparison_operator: gt\nthreshold: 800"

    query: str = updates(required=True, doc="In PromQL.")


class MemberHealthAlarm(Alarm, name="OS::Aodh::LBMemberHealthAlarm"):
    """An alarm on the members of a load balancer's pool. The action `trust+heat://` calls the catalog's Heat."""

    alarm_type = "loadbalancer_member_health"
    example = "pool: {get_resource: pool}\nstack: web\nautoscaling_group_id: {get_resource: group}"

    pool: str = updates(required=True, refers=POOL, wire="pool_id")
    stack: str = updates(required=True, wire="stack_id", doc="The top stack, which that action updates.")
    autoscaling_group_id: str = updates(required=True, doc="The group whose members it marks as unhealthy.")
