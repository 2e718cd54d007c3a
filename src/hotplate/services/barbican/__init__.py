"""Barbican: secrets, and containers of them. An object's id is its URL."""

from typing import Any

from hotplate.cloud import Service
from hotplate.cloud.lookup import listed_kind
from hotplate.cloud.rest import Rest

BARBICAN = Service("Barbican", "key-manager", "/v1", probe="secrets")


def collection(singular: str, **options: Any) -> Rest:
    """Pages go by offset, so the order has to be fixed."""
    query = {"limit": 100, "sort": "created"}
    return Rest(BARBICAN, f"{singular}s", is_wrapped=False, id_key=f"{singular}_ref", query=query, **options)


SECRETS, CONTAINERS = collection("secret"), collection("container")

SECRET = listed_kind("secret", SECRETS, by_name=True)
CONTAINER = listed_kind("secret container", CONTAINERS, by_name=True)
CONSTRAINTS = {"barbican.secret": SECRET, "barbican.container": CONTAINER}
