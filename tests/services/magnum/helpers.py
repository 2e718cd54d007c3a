from tests.support.web import image_url
from tests.support.world import ref, resource

FORMATS = {"disk_format": "qcow2", "container_format": "bare"}
IMAGE = {
    "image": resource(
        "Glance::WebImage", name="{unique}", location=image_url(), os_distro="ubuntu", **FORMATS
    )
}
SETTINGS = {
    "coe": "kubernetes",
    "image": ref("image"),
    "external_network": "public",
    "flavor": "m1.small",
    "master_flavor": "m1.small",
    "docker_storage_driver": "overlay",
}


def cluster_template(**properties):
    return resource("Magnum::ClusterTemplate", **{**SETTINGS, **properties})


def cluster(**properties):
    return resource("Magnum::Cluster", cluster_template=ref("settings"), **properties)
