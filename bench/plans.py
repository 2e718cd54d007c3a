"""What an unchanged plan costs on the lab: far away, for a large stack, and in a crowded project.

It leaves the crowd behind, so reset the lab afterwards.
"""

import argparse
import json
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import openstack.config

from bench import floor, workloads
from bench.distant import distant_cloud, round_trips
from bench.measure import hotplate, median_seconds, requests_served, use_lab, verdict


@contextmanager
def applied(job, size):
    """Gives the arguments of a plan that must be empty."""
    name = "b" + uuid.uuid4().hex[:6]
    with tempfile.TemporaryDirectory() as folder:
        template = Path(folder, "stack.yaml")
        template.write_text(json.dumps(workloads.hot(job, name, size, 0)))
        where = ("--os-cloud", workloads.CLOUD[job], "--state", Path(folder, "state.db"))
        hotplate("apply", name, "-t", template, *where, "--yes")
        try:
            yield ("plan", name, "-t", template, *where, "--check")
        finally:
            hotplate("destroy", name, *where, "--yes")


def own_requests(plan):
    before = requests_served(b"hotplate")
    hotplate(*plan)
    return requests_served(b"hotplate") - before


def from_afar(label, plan):
    for cache, setting in (("token cached", ""), ("logging in", "1")):
        with distant_cloud(0.08) as (environment, spans):
            hotplate(*plan, **environment, HOTPLATE_NO_CACHE=setting)
        assert spans, "the proxy was not used"
        verdict(f"{label}, round trips at 80 ms, {cache}", round_trips(spans), 5)


def distance():
    for job, size in (("fleet", 20), ("catalog", 60)):
        with applied(job, size) as plan:
            from_afar(f"{job} {size}", plan)


def size():
    counts = []
    for servers in (20, 100):
        with applied("fleet", servers) as plan:
            counts.append(own_requests(plan))
    verdict("fleet 100, our requests", counts[1], counts[0])


def crowd():
    rest = floor.Rest(openstack.config.OpenStackConfig().get_one("lab-demo"))
    with applied("fleet", 3) as plan:
        alone = median_seconds(*plan, rounds=5)
        network = rest.create("network", name="crowd", port_security_enabled=False)
        floor.each(
            lambda _: rest("network", "POST", "/ports", {"ports": [{"network_id": network}] * 100}), range(20)
        )
        image = rest("image", "GET", "/images?name=cirros")["images"][0]["id"]
        server = {"name": "crowd", "imageRef": image, "flavorRef": "1", "networks": "none", "min_count": 20}
        for _ in range(10):
            rest("compute", "POST", "/servers", {"server": server})
            deadline = time.monotonic() + 600
            while (
                rest("compute", "GET", "/servers?status=BUILD&limit=1")["servers"]
                and time.monotonic() < deadline
            ):
                time.sleep(1)
        assert len(rest("compute", "GET", "/servers?name=crowd")["servers"]) >= 200
        crowded = median_seconds(*plan, rounds=5)
    print(f"3 servers: {alone:.2f} s alone, {crowded:.2f} s beside 2,000 ports and 200 servers")
    verdict("crowded as a ratio to alone", crowded / alone, 1.5)


def main():
    parts = {part.__name__: part for part in (distance, size, crowd)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}; by default all")
    use_lab()
    for name in parser.parse_args().parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
