from tests.support.quota_scenario import quota_scenario

SCENARIO = quota_scenario(
    "OS::Cinder::Quota", "volume", "os-quota-sets", "quota_set", "defaults", "volumes", "backups"
)
