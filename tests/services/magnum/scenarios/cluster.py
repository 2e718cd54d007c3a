from tests.services.magnum.helpers import IMAGE, SETTINGS, cluster_template
from tests.support.api import eventually
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref


def rename(probe):
    patch = [{"op": "replace", "path": "/name", "value": "other"}]
    probe.api.call("PATCH", "magnum", f"clustertemplates/{probe.id}", json=patch)


def fetch(probe):
    """Magnum answers 400 for a moment as a cluster goes."""

    def answered():
        reply = probe.api.request("GET", "magnum", f"clusters/{probe.id}")
        return reply.status_code in (200, 404) and [reply]

    [reply] = eventually(answered)
    return reply.json() if reply.ok else None


def resize(probe):
    probe.api.post("magnum", f"clusters/{probe.id}/actions/resize", {"node_count": 1})
    eventually(
        lambda: (body := probe.body)["status"] == "UPDATE_COMPLETE" and len(body["node_addresses"]) == 1
    )


SCENARIOS = [
    Scenario(
        "OS::Magnum::Cluster",
        {"cluster_template": ref("settings"), "node_count": 2},
        around={**IMAGE, "settings": cluster_template(labels={"kube_tag": "v1.33.0"})},
        fetch=fetch,
        remove=at("magnum", "clusters").remove,
        expect={"status": "CREATE_COMPLETE", "node_count": 2, "labels": {"kube_tag": "v1.33.0"}},
        updates=[
            Update(
                {"node_count": 3, "master_count": 3},
                "update",
                {"status": "UPDATE_COMPLETE", "node_count": 3, "master_count": 3},
            ),
            Update({"name": "k8s"}, "replace", {"name": "k8s", "node_count": 3}),
        ],
        tamper=resize,
    ),
    Scenario(
        "OS::Magnum::ClusterTemplate",
        SETTINGS,
        around=IMAGE,
        fetch=at("magnum", "clustertemplates"),
        expect=lambda probe: {"image_id": probe.ids["image"], "master_lb_enabled": True},
        updates=[
            Update({"name": "k8s"}, "update", {"name": "k8s"}),
            Update({"labels": {"a": 1}}, "replace", {"name": "k8s", "labels": {"a": "1"}}),
        ],
        tamper=rename,
        is_sampled=False,
    ),
]
