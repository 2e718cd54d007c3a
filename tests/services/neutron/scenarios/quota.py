from tests.support.quota_scenario import quota_scenario

SCENARIO = quota_scenario(
    "OS::Neutron::Quota", "network", "quotas", "quota", "default", "router", "floatingip"
)
