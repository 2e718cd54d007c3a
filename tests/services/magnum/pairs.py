from tests.services.magnum.helpers import SETTINGS


def draw(g, d):
    formats = {"disk_format": "raw", "container_format": "bare"}
    d.add("image", "Glance::WebImage", name="{unique}", location="one.raw", os_distro="ubuntu", **formats)
    own = g.maybe("settings", name=["k8s"]) | {"labels": g("labels", {"a": "1"}, {"b": "2"})}
    settings = d.add("settings", "Magnum::ClusterTemplate", **SETTINGS, **own)
    for address in ("one", "two")[: g("clusters", 1, 2, 0)]:
        own = g.maybe(address, node_count=[2, 3], master_count=[3])
        d.add(address, "Magnum::Cluster", cluster_template=settings, **own)


def objects(api):
    found = {path: api.list("magnum", path) for path in ("clusters/detail", "clustertemplates")}
    for cluster in found["clusters/detail"]:
        cluster["status"] = cluster["status"].partition("_")[2]  # the rest tells of its past
    return {
        path: [{**body, "id": body["uuid"]} for body in bodies if body["project_id"] == api.project_id]
        for path, bodies in found.items()
    }
