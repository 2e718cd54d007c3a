"""A copy of examples/cloud for the lab or the sandbox, whose image comes from loopback."""

import hashlib
import shutil

import yaml

from tests.support.web import qcow2
from tests.support.world import ROOT

FORMULAS = [f"{service}.client" for service in ("keystone", "nova", "cinder", "neutron", "octavia", "glance")]
SECTIONS = (
    "domains",
    "projects",
    "flavors",
    "qos_specs",
    "volume_types",
    "qos_policies",
    "networks",
    "images",
)


class ExampleCloud:
    def __init__(self, folder, cloud, web):
        self.root, self._web = shutil.copytree(ROOT / "examples/cloud", folder / "cloud"), web
        self.site = yaml.safe_load((self.root / "site.yaml").read_text()) | {"cloud": cloud}
        self.publish(1)

    def publish(self, release):
        """As a distribution does: other bytes at the same address, and their sum in a file beside them."""
        disk = qcow2() + bytes([release]) * 512
        sums = f"{hashlib.sha512(disk).hexdigest()}  debian.qcow2\n".encode()
        [image] = self.site["images"].values()
        image.update(
            location=self._web.serve("/debian.qcow2", disk), checksum=self._web.serve("/SHA512SUMS", sums)
        )

    def retire_everything(self):
        for section in SECTIONS:
            for entry in self.site[section].values():
                entry["status"] = "absent"

    def options(self):
        (self.root / "site.yaml").write_text(yaml.safe_dump(self.site, sort_keys=False))
        return ["--pillar-root", self.root]
