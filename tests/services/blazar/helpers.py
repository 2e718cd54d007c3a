from tests.support.world import resource

HOSTS = {"resource_type": "physical:host", "min": 1, "max": 2}
ROOM = {"resource_type": "virtual:instance", "amount": 2, "vcpus": 1, "memory_mb": 512, "disk_gb": 0}
TERMS = {
    "name": "course",
    "start_date": "2099-01-05 08:00",
    "end_date": "2099-01-09 18:00",
    "reservations": [HOSTS],
}


def lease(**properties):
    return resource("Blazar::Lease", **{**TERMS, **properties})


def times(body):
    return {event["event_type"]: event["time"][:16] for event in body["events"]}
