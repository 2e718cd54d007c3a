"""Servers that really boot, under the lab's option `--guests`.

from tests.support.guests import guests  # noqa: F401

resource("Nova::Server", **guests.properties, networks=...)  # its image, flavor and key
guests[server_id].run("cat /etc/motd")                       # over SSH, once it is up
guests[server_id].get("/")                                   # over HTTP, from its /var/www
"""

import json
import subprocess

import pytest
import requests

from .api import eventually
from .world import LAB_DIR

BOOT_SECONDS = 600  # on a machine that is busy with other tests


class Guest:
    def __init__(self, server_id, key):
        self.id, self._key = server_id, key

    @property
    def console(self):
        path = LAB_DIR / "data/console" / self.id
        return path.read_text(errors="replace") if path.exists() else ""

    def port(self, inside):
        """The port of 127.0.0.1 that leads to its 22 or 80. Each boot has new ones."""
        path = LAB_DIR / "data/guests" / self.id / "ports"
        eventually(path.exists)
        return json.loads(path.read_text())[str(inside)]

    def wait_until_up(self):
        """Until cloud-init has finished and sshd listens."""
        self.port(22)  # from then on, the console is this boot's
        eventually(
            lambda: "lab: the guest is up" in self.console or "Kernel panic" in self.console, BOOT_SECONDS
        )
        assert "Kernel panic" not in self.console, self.console

    def run(self, command, user="debian"):
        """Gives its output. The host key is the one that cloud-init wrote to the console at the first boot."""
        self.wait_until_up()
        known = self._key.with_name("known_hosts")
        with known.open("a") as file:
            for line in self.console.splitlines():
                if line.startswith("ssh-ed25519 "):
                    print(self.id, line, file=file)
        options = {
            "HostKeyAlias": self.id,
            "UserKnownHostsFile": known,
            "IdentitiesOnly": "yes",
            "BatchMode": "yes",
            "KexAlgorithms": "curve25519-sha256",  # the default takes seconds when emulated
        }
        ssh = [
            "ssh",
            "-F",
            "none",
            "-i",
            self._key,
            *(f"-o{name}={value}" for name, value in options.items()),
        ]
        target = ["-p", str(self.port(22)), f"{user}@127.0.0.1"]
        done = subprocess.run(
            [*ssh, *target, command], stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
        return done.stdout

    def get(self, path="/"):
        with requests.Session() as session:
            session.trust_env = False
            return session.get(f"http://127.0.0.1:{self.port(80)}{path}", timeout=60)


class Guests:
    """An image and a key pair of the project's own. `key` is the file with the private half."""

    def __init__(self, world):
        assert (LAB_DIR / "run/guests.pid").exists(), "the lab runs without --guests"
        self._api, self._images, self.key = world.api, [], world.folder / "guest-key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key], check=True)
        pair = {"name": "guest", "public_key": self.key.with_suffix(".pub").read_text()}
        self._api.post("compute", "os-keypairs", {"keypair": pair})
        self.properties = {"image": self.add_image(), "flavor": "m1.tiny", "key_name": "guest"}

    def add_image(self):
        """Only its name counts: each boots the same disk. A second one is for a rebuild."""
        name = f"lab-guest-{len(self._images)}"
        image = {"name": name, "disk_format": "raw", "container_format": "bare"}
        self._images.append(self._api.post("image", "images", image)["id"])
        headers = {"Content-Type": "application/octet-stream"}
        self._api.put("image", f"images/{self._images[-1]}/file", data=bytes(4096), headers=headers)
        return name

    def __getitem__(self, server_id):
        return Guest(server_id, self.key)

    def close(self):
        """A guest that is left would take CPU from every later test."""
        for server in self._api.list("compute", "servers"):
            print(self[server["id"]].console[-4000:])
            self._api.request("DELETE", "compute", f"servers/{server['id']}")
        for image in self._images:
            self._api.delete("image", f"images/{image}")
        self._api.delete("compute", "os-keypairs/guest")


@pytest.fixture
def guests(lab_world):
    made = Guests(lab_world)
    yield made
    made.close()
