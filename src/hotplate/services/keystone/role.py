from hotplate.model.fields import GENERATED, updates
from . import ROLE, collection
from .directory import Entry


class Role(Entry, name="OS::Keystone::Role"):
    """A role, for the whole cloud or for one domain. For administrators."""

    api = collection("role")
    kind = ROLE
    is_global = True
    busy_while_used = False
    example = "name: auditor"

    name: str = updates(GENERATED, max=255)
