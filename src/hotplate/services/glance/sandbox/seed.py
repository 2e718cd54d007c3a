"""What Glance has in a fresh sandbox, and what it makes up."""

from hotplate.sandbox.store import Store
from hotplate.sandbox.web import Call, new_id, provider
from . import GLANCE
from .data import fill, made_up_bytes
from .images import IMAGES, make_image


@GLANCE.seeds
def _seed(db: Store) -> None:
    _image(provider(db), "cirros", new_id())


def _exists(call: Call, name: str) -> bool:
    return any(
        doc["name"] == name and IMAGES.visible(call, doc) for doc in call.db.find("image", "name", name)
    )


@GLANCE.invents("image", exists=_exists)
def _invent(call: Call, name: str, object_id: str) -> None:
    _image(call, name, object_id, os_distro="ubuntu")  # a cluster's image must have one


def _image(call: Call, name: str, object_id: str, **properties: str) -> None:
    formats = {"disk_format": "qcow2", "container_format": "bare", "visibility": "public"}
    image = make_image(provider(call.db), {**formats, **properties, "name": name, "id": object_id})
    fill(call.db, image, made_up_bytes(name, "qcow2"))
