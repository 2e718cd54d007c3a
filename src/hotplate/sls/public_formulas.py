"""Recognises the `client` files of the public formulas, for which ours stand in.

Theirs install client libraries and write clouds.yaml, which needs Salt, and otherwise turn the same pillar into states.
"""

import re
from pathlib import Path

from hotplate.files import read_text

SERVICES = ("cinder", "glance", "keystone", "neutron", "nova")
_ID = re.compile(r"^([^\s{#-].*):\s*$", re.MULTILINE)
_MODULE = re.compile(r"^ {1,4}(\w+)\.\w+:\s*$", re.MULTILINE)
_INCLUDED = re.compile(r"^ {0,2}- ([\w.]+)\s*$", re.MULTILINE)


def is_public_client(sls: str, root: str) -> bool:
    """A copy in which someone has written states of their own is not, since those would be skipped."""
    service, _, rest = sls.partition(".")
    if service not in SERVICES or rest != "client":
        return False
    files = [*Path(root, service).glob("client.sls"), *Path(root, service, "client").rglob("*.sls")]
    text = "\n".join(map(read_text, files))
    ids, modules = set(_ID.findall(text)) - {"include"}, _MODULE.findall(text)
    return (
        f"{service}_client_packages" in ids
        and all(
            name.startswith((service, "openstack_")) and re.search(r"\{\{|_packages$|_roles$", name)
            for name in ids
        )
        and all(re.fullmatch(rf"pkg|file|({'|'.join(SERVICES)})(ng|v\d+)", module) for module in modules)
        and modules.count("file") <= (service == "keystone")
        and all(name.startswith(f"{sls}.") for name in _INCLUDED.findall(text))
    )
