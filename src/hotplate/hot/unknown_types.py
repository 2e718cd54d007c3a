"""Why a type cannot be used, and what to do about it."""

import re

from hotplate import services
from hotplate.model.errors import closest
from .schemas import SCOPE_TYPES
from .type_index import all_types

NEEDS_A_SERVICE = "needs a service that stays up, and Hotplate runs only while it applies"
HEATS_SERVICES = (
    "Barbican|Blazar|Designate|Ironic|Magnum|Manila|Mistral|Sahara|Senlin|Trove|Vitrage|Zaqar|Zun"
)
REASONS = (
    (r"OS::(Monasca|Sahara|Senlin|Vitrage)::", "is of a retired project"),
    (
        r"(OS::(Aodh|Ceilometer|Metering)::|AWS::CloudWatch::|OS::Heat::CWLite)Alarm$",
        "is an alarm of a kind that Aodh has dropped; use OS::Aodh::GnocchiAggregationByResourcesAlarm or PrometheusAlarm",
    ),
    (
        r"OS::(Aodh|Ceilometer)::CombinationAlarm$",
        "is an alarm of a kind that Aodh has dropped; use OS::Aodh::CompositeAlarm",
    ),
    (r"AWS::AutoScaling::ScalingPolicy$", "is one of Heat's imitations of AWS; use OS::Heat::ScalingPolicy"),
    (r"OS::Heat::HARestarter$", NEEDS_A_SERVICE),
    (
        r"OS::Neutron::(LoadBalancer|Pool|PoolMember|HealthMonitor)$",
        "is of a load balancer API that no cloud serves now; use the OS::Octavia types",
    ),
    (
        r"OS::Designate::(Domain|Record)$",
        "is of an API that Designate has dropped; use its Zone and RecordSet",
    ),
    (
        r"OS::Magnum::Bay(Model)?$",
        "is of an API that Magnum has dropped; use its Cluster and ClusterTemplate",
    ),
    (
        r"OS::Zaqar::SignedQueueURL$",
        "is one that Hotplate lacks; `openstack messaging queue signed url` makes such a URL",
    ),
    (r"OS::Blazar::Host$", "is for operators, who enrol a host with `openstack reservation host create`"),
    (
        r"OS::Trove::Cluster$",
        "is not driven by Hotplate; use OS::Trove::Instance, with replica_of for replicas",
    ),
    (r"OS::Heat::AccessPolicy$", "limits who may call Heat's API, and there is no such API here"),
    (r"OS::Neutron::NetworkGateway$", "is of a vendor's plugin for Neutron"),
    (
        r"OS::Neutron::(FlowClassifier|PortChain|PortPair(Group)?|L2Gateway(Connection)?|TaaS::Tap(Flow|Service))$",
        "belongs to an add-on for Neutron that Hotplate does not drive",
    ),
    (r"AWS::", "is one of Heat's imitations of AWS, which Hotplate does not have"),
)


def why_refused(name: str) -> str | None:
    """For a type of Heat's that Hotplate lacks: the rest of a sentence that starts with the type."""
    for pattern, reason in REASONS:
        if re.match(pattern, name):
            return reason
    service = re.match(f"OS::({HEATS_SERVICES})::", name)
    if service and service[1].lower() not in services.names():
        return "belongs to a service that Hotplate does not drive"
    return None


def explain(written: str, actual: str, suggest: bool) -> tuple[str, str]:
    """A message and a hint. `actual` is what the registry makes of the type that was written."""
    shown = actual if actual == written else f"{actual} (which the registry gives for {written})"
    way_out = (
        f'to do without it, give an environment with: resource_registry: {{"{written}": "OS::Heat::None"}}'
    )
    if reason := why_refused(actual):
        return f"the type {shown} {reason}", way_out
    spelling = _spelling(actual) if suggest else None
    advice = spelling or "if it stands for a template, give the environment that maps it"
    return (
        f"the type {shown} is not one that Hotplate has",
        f"{advice.rstrip('?')}{'? Or' if spelling else '; or'} {way_out}",
    )


def _spelling(name: str) -> str | None:
    """Type names share so much that only the last part tells a slip from another type."""
    last = name.rpartition(":")[2].lower()
    known = [other for other in (*all_types(), *SCOPE_TYPES) if other.count("::") >= 2]
    return closest(name, [other for other in known if closest(last, [other.rpartition(":")[2]])])
