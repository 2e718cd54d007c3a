from hotplate.model.fields import GENERATED, updates

from .directory import ROLE, Entry, collection


class Role(Entry, name="OS::Keystone::Role"):
    """A role, for the whole cloud or for one domain. For administrators."""

    api = collection("role")
    kind = ROLE
    is_global = True
    busy_while_used = False
    example = "name: auditor"

    name: str = updates(GENERATED, max=255)
