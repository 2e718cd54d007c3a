from tests.support.quota_scenario import quota_scenario

SCENARIO = quota_scenario(
    "OS::Octavia::Quota", "load-balancer", "lbaas/quotas", "quota", "default", "loadbalancer", "healthmonitor"
)
