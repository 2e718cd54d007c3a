import json

from tests.support.world import resource

QUEUE = {"queue": resource("Zaqar::Queue", name="jobs")}
# No message is posted to a queue that has these subscribers, so nothing calls them.
HOOKS = "http://127.0.0.1:9/a", "http://127.0.0.1:9/b"


def queues(api):
    return {body["name"]: body for body in api.list("message", "queues", detailed=True, limit=20)}


def subscriptions(api, queue="jobs"):
    return api.list("message", f"queues/{queue}/subscriptions")


def request_of(subscription):
    return json.loads(subscription["options"]["post_data"])


def set_metadata(api, queue, key, value):
    patch = json.dumps([{"op": "add", "path": f"/metadata/{key}", "value": value}])
    headers = {"Content-Type": "application/openstack-messaging-v2.0-json-patch"}
    api.call("PATCH", "message", f"queues/{queue}", data=patch, headers=headers)


def set_option(probe, key, value):
    options = {"options": probe.body["options"] | {key: value}}
    probe.api.call("PATCH", "message", f"queues/jobs/subscriptions/{probe.id}", json=options)
