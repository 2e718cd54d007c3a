"""Salt states on the lab: unchanged runs against Salt's start-up, and the memory that streaming an image takes."""

import argparse
import hashlib
import statistics
import subprocess
import tempfile
import threading
import time
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from bench.measure import hotplate, median_seconds, requests_served, use_lab, verdict
from tests.support.api import Api
from tests.support.example_cloud import FORMULAS, ExampleCloud
from tests.support.salt_install import VERSIONS, install, write_config
from tests.support.web import Web
from tests.support.world import lab_admin_auth

FLAVORS = """
{{% for number in range({count}) %}}
{name}-{{{{ number }}}}:
  novav21.flavor_{verb}:
    - cloud_name: lab-admin
    {{% if '{verb}' == 'present' %}}
    - ram: {{{{ 256 + number }}}}
    - extra_specs: {{tier: bench}}
    {{% endif %}}
{{% endfor %}}
"""


def salt_seconds(version, folder, rounds):
    (folder / "states/nothing.sls").write_text("nothing: test.nop\n")
    config = write_config(folder, file_client="local")
    command = [install(version).program("salt-call"), "-c", config, "--local", "state.apply", "nothing"]

    def once():
        began = time.monotonic()
        assert "Succeeded: 1" in subprocess.check_output(command, text=True)
        return time.monotonic() - began

    once()  # it fills its caches
    return statistics.median(once() for _ in range(rounds))


def unchanged_flavors(folder, count, rounds):
    name = "b" + uuid.uuid4().hex[:6]
    for verb in ("present", "absent"):
        (folder / f"states/{verb}.sls").write_text(FLAVORS.format(count=count, name=name, verb=verb))
    apply = ("salt", "apply", "--file-root", folder / "states")
    try:
        hotplate(*apply, "present")
        peers = {version: salt_seconds(version, folder, rounds) for version in VERSIONS}
        for label, setting in (("token cached", ""), ("logging in", "1")):
            before = requests_served()
            hotplate(*apply, "present", HOTPLATE_NO_CACHE=setting)
            verdict(f"{count} unchanged flavors, {label}, API calls", requests_served() - before, 5)
            seconds = median_seconds(*apply, "present", rounds=rounds, HOTPLATE_NO_CACHE=setting)
            for version, theirs in peers.items():
                verdict(
                    f"{label}, {seconds:.2f} s over {theirs:.2f} s for one no-op in Salt {version}",
                    seconds / theirs,
                    1,
                )
    finally:
        hotplate(*apply, "absent")


def quota_seconds(api, projects):
    """One request for each project's quota of each service, in turn."""
    paths = {
        "compute": "os-quota-sets",
        "volume": "os-quota-sets",
        "network": "quotas",
        "load-balancer": "lbaas/quotas",
    }
    began = time.monotonic()
    for project in projects:
        for service, path in paths.items():
            api.get(service, f"{path}/{project}")
    return time.monotonic() - began


def unchanged_example(folder, rounds):
    api, web = Api(lab_admin_auth()), Web()
    cloud = ExampleCloud(folder, "lab-admin", web)
    try:
        hotplate(*(apply := ("salt", "apply", *FORMULAS, *cloud.options())))
        projects = [
            one["id"] for one in api.list("identity", "projects") if one["name"] in cloud.site["projects"]
        ]
        before = requests_served()
        hotplate(*apply, "--check")
        print(f"the unchanged example: {requests_served() - before} requests, the services' own among them")
        quotas = statistics.median(quota_seconds(api, projects) for _ in range(rounds))
        seconds, theirs = median_seconds(*apply, rounds=rounds), salt_seconds(VERSIONS[-1], folder, rounds)
        peer = f"{theirs:.2f} s for one no-op in Salt {VERSIONS[-1]} and {quotas:.2f} s for {4 * len(projects)} quotas"
        verdict(f"the unchanged example, {seconds:.2f} s over {peer}", seconds / (theirs + quotas), 1)
    finally:
        cloud.retire_everything()
        hotplate("salt", "apply", *FORMULAS, *cloud.options())
        web.close()


@contextmanager
def zeros(mebibytes):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(mebibytes << 20))
            self.end_headers()
            for _ in range(mebibytes):
                self.wfile.write(bytes(1 << 20))

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/disk.raw"
        server.shutdown()


def streamed_image(folder, mebibytes):
    name, path = "b" + uuid.uuid4().hex[:6], folder / "states/image.sls"
    digest = hashlib.md5()
    for _ in range(mebibytes):
        digest.update(bytes(1 << 20))
    try:
        with zeros(mebibytes) as url:
            arguments = f"location: '{url}', import_method: stream, checksum: '{digest.hexdigest()}'"
            path.write_text(f"{name}: {{glancev2.image_present: [{arguments}]}}")
            seconds, peak = hotplate("salt", "apply", path, "--os-cloud", "lab-demo")
        verdict(f"memory to stream {mebibytes} MiB, in {seconds:.0f} s", peak, 150, " MiB")
    finally:
        path.write_text(f"{name}: glancev2.image_absent")
        hotplate("salt", "apply", path, "--os-cloud", "lab-demo")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--flavors", type=int, default=200)
    parser.add_argument("--image-mib", type=int, default=2048)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=["flavors", "example", "image"])
    given = parser.parse_args()
    use_lab()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "states").mkdir()
        if given.only in (None, "flavors"):
            unchanged_flavors(Path(folder), given.flavors, given.rounds)
        if given.only in (None, "example"):
            unchanged_example(Path(folder), given.rounds)
        if given.only in (None, "image"):
            streamed_image(Path(folder), given.image_mib)


if __name__ == "__main__":
    main()
