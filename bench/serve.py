"""`hotplate serve` beside the lab's Heat, through one client. Example: python -m bench.serve burst --stacks 50

fleet  creates the job `fleet` of bench.compare, and changes one label in it
burst  sends many small stacks at once, and takes the time and the servers' peak memory until all are complete
kills  sends such bursts to several servers on PostgreSQL, and kills them by turns

A small stack has three resources: a random string, one object in the cloud, and a value made from that object's id,
which is its output. With `--object none`, the object is a second random string.
"""

import argparse
import os
import random
import secrets
import shlex
import statistics
import sys
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext

from bench import workloads
from bench.measure import new_project, verdict
from bench.serve_sides import Client, Running, Served, has_ended, path_of, watching_memory

# The type, its properties other than a name, and where the cloud lists it.
OBJECTS = {
    "key-pair": ("OS::Nova::KeyPair", {"public_key": workloads.PUBLIC_KEY}, ("compute", "os-keypairs")),
    "security-group": ("OS::Neutron::SecurityGroup", {}, ("network", "security-groups")),
    "network": ("OS::Neutron::Net", {}, ("network", "networks")),
    "none": None,
}
TARGETS = {"create, s": 0.65, "update, s": 0.2, "burst, s": 1 / 5, "peak memory, MiB": 1 / 3}


def small_stack(name, kind):
    word = made = {"type": "OS::Heat::RandomString"}
    if OBJECTS[kind]:
        made = {"type": OBJECTS[kind][0], "properties": {"name": name, **OBJECTS[kind][1]}}
    label = {"list_join": [" ", [name, {"get_resource": "object"}]]}
    value = {"type": "OS::Heat::Value", "properties": {"value": label}, "depends_on": "word"}
    return {
        "heat_template_version": "2018-08-31",
        "resources": {"word": word, "object": made, "label": value},
        "outputs": {"label": {"value": {"get_attr": ["label", "value"]}}},
    }


def send(client, names, kind):
    def create(turn):
        client.create(names[turn], small_stack(names[turn], kind), turn)

    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(create, range(len(names))))


def in_the_cloud(world, kind):
    """{name: ids} of all such objects in the project."""
    found = defaultdict(list)
    for item in world.api.list(*OBJECTS[kind][2]) if OBJECTS[kind] else ():
        item = item.get("keypair", item)
        if item["name"] != "default" and item.get("project_id", world.project_id) == world.project_id:
            found[item["name"]].append(item.get("id", item["name"]))
    return found


def faults(world, client, names, kind):
    """What the cloud and the server say is wrong, by kind of fault."""
    stacks, objects = client.stacks(), in_the_cloud(world, kind)
    complete = [stack for stack in stacks if stack["stack_status"] == "CREATE_COMPLETE"]

    def knows_its_object(stack):
        [output] = client.call("GET", path_of(stack))["stack"]["outputs"]
        name, _, object_id = str(output["output_value"]).partition(" ")
        return name == stack["stack_name"] and (object_id in objects.get(name, ()) or not OBJECTS[kind])

    listed = [stack["stack_name"] for stack in stacks]
    return {
        "stacks lost or doubled": [name for name in names if listed.count(name) != 1],
        "stacks left in progress": [stack["stack_name"] for stack in stacks if not has_ended(stack)],
        "stacks failed": [
            each["stack_status_reason"] for each in stacks if has_ended(each) and each not in complete
        ],
        "objects missing": [name for name in names if OBJECTS[kind] and name not in objects],
        "objects too many": [one for name, ids in objects.items() for one in ids[name in names :]],
        "stacks with a wrong output": [
            stack["stack_name"] for stack in complete if not knows_its_object(stack)
        ],
    }


def clear(world, client, kind):
    client.delete_all()
    if left := in_the_cloud(world, kind):
        sys.exit(f"deleting the stacks left {dict(left)}")


@contextmanager
def roomy_project():
    with new_project() as world:
        neutron = dict.fromkeys(("network", "port", "security_group", "security_group_rule"), -1)
        world.admin.put("network", f"quotas/{world.project_id}", {"quota": neutron})
        world.admin.put("compute", f"os-quota-sets/{world.project_id}", {"quota_set": {"key_pairs": -1}})
        yield world


def fleet(world, client, server, options):
    def timed(action, method, path, **body):
        revision, began = int(action == "UPDATE"), time.monotonic()
        client.call(
            method, path, body | {"template": workloads.hot("fleet", world.unique, options.size, revision)}
        )
        [stack] = client.complete(0.25, action, 1)
        seconds = time.monotonic() - began
        servers = world.api.list("compute", "servers/detail", status="ACTIVE")
        found = len(servers), sum(each["metadata"].get("rev") == "r1" for each in servers)
        if found != (options.size, revision):
            sys.exit(f"after {action}: (ready, changed) servers is {found}, not {(options.size, revision)}")
        return seconds, stack

    created, stack = timed("CREATE", "POST", "/stacks", stack_name="fleet")
    updated, _ = timed("UPDATE", "PUT", path_of(stack))
    return {"create, s": created, "update, s": updated}


def burst(world, client, server, options):
    names = [f"small-{number}" for number in range(options.stacks)]
    with watching_memory(server) as readings:
        began = time.monotonic()
        send(client, names, options.object)
        client.complete(1, "CREATE", len(names))
        seconds = time.monotonic() - began
    if wrong := {
        what: found for what, found in faults(world, client, names, options.object).items() if found
    }:
        sys.exit(f"after the burst: {wrong}")
    memory = {"memory before, MiB": readings[0], "peak memory, MiB": max(readings)}
    return {"burst, s": seconds, **memory, "requests repeated": client.repeats}


def measure(part, side, options):
    with roomy_project() as world:
        if side == "heat":
            started = nullcontext(
                Running(options.heat_url or world.api.roots["orchestration"].split("/v1/")[0], "heat-engine")
            )
        else:
            started = (
                nullcontext(Running(options.url)) if options.url else Served(world.folder, *options.serve)
            )
        with started as server:
            client = Client(world, [server], options.patience)
            send(client, ["warm"], options.object)  # neither is timed at its first login or import
            client.complete(0.5, "CREATE", 1)
            client.delete_all()
            figures = part(world, client, server, options)
            clear(world, client, options.object)
            return figures


def compare(part, options):
    """Rounds are interleaved, so that a slow spell of the machine falls on both alike."""
    runs = defaultdict(list)
    for number in range(1, options.rounds + 1):
        for side in options.sides:
            runs[side].append(measure(part, side, options))
            figures = "; ".join(f"{what} {value:.4g}" for what, value in runs[side][-1].items())
            print(f"{part.__name__}, {side}, run {number}: {figures}", flush=True)
    medians = {
        what: {side: statistics.median(run[what] for run in runs[side]) for side in runs}
        for what in runs[options.sides[0]][0]
    }
    print(f"\n{'':20}" + "".join(f"{side:>10}" for side in runs))
    for what, sides in medians.items():
        print(f"{what:20}" + "".join(f"{value:10.2f}" for value in sides.values()))
    for what, sides in medians.items():
        if what in TARGETS and len(sides) == 2:
            verdict(
                f"{what.split(',')[0]}, as a ratio to heat's",
                sides["hotplate"] / sides["heat"],
                TARGETS[what],
            )


def kill_under_load(client, servers, options):
    """A kill counts only while a stack is in progress, so bursts follow each other until there were enough."""
    names, busy_at_kills, chance = [], [], random.Random(options.seed)
    with ThreadPoolExecutor(1) as sender:
        sending = sender.submit(int)
        while len(busy_at_kills) < options.kills:
            time.sleep(chance.uniform(0.1, 1))
            if busy := sum(not has_ended(stack) for stack in client.stacks()):
                victim = servers[len(busy_at_kills) % len(servers)]
                victim.kill()
                victim.start()
                busy_at_kills.append(busy)
            elif sending.done():
                sending.result()
                if len(names) > 5 * options.kills * options.stacks:
                    sys.exit("the bursts end before a server can be killed: raise --stacks")
                more = [f"small-{len(names) + number}" for number in range(options.stacks)]
                names, sending = names + more, sender.submit(send, client, more, options.killed_object)
        sending.result()
    return names, busy_at_kills


def kills(options):
    from tests.store.postgres import Postgres

    with roomy_project() as world, closing(Postgres()) as postgres, ExitStack() as running:
        shared = "--state", postgres.new_database(), *options.serve
        servers = [running.enter_context(Served(world.folder, *shared)) for _ in range(options.servers)]
        client = Client(world, servers, options.patience)
        names, busy = kill_under_load(client, servers, options)
        began = time.monotonic()
        client.settled(1)
        print(
            f"\n{len(busy)} kills among {len(servers)} servers, with {min(busy)} to {max(busy)} of {len(names)} stacks "
            f"in progress; the wait after the last took {time.monotonic() - began:.0f} s"
        )
        found = faults(world, client, names, options.killed_object)
        for what, cases in found.items():
            verdict(what + f", such as {cases[:3]}" * bool(cases), len(cases), 0)
        clear(world, client, options.killed_object)
        if any(found.values()):
            sys.exit("the kills did harm")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help="of fleet, burst and kills; by default all")
    add("--sides", nargs="+", choices=("heat", "hotplate"), default=["heat", "hotplate"])
    add("--heat-url", help="its root, without /v1; by default the catalog's")
    add("--url", help="a running server for fleet and burst, in place of a new one")
    add(
        "--serve",
        type=shlex.split,
        default=[],
        help="more options for each new server: --serve='--workers 8'",
    )
    add("--rounds", type=int, default=1, help="of fleet and burst; medians are compared")
    add("--size", type=int, default=20, help="servers in the fleet")
    add("--stacks", type=int, default=200, help="in a burst")
    add("--object", choices=OBJECTS, default="key-pair", help="in burst; a key pair costs the lab least")
    add("--kills", type=int, default=20)
    add("--servers", type=int, default=3, help="how many share PostgreSQL")
    # These can share a name, so one that is made twice shows.
    add("--killed-object", choices=("security-group", "network"), default="security-group", help="in kills")
    add("--seed", type=int, default=0, help="of the pauses between kills")
    add("--patience", type=float, default=1800, help="seconds for any one wait")
    options = parser.parse_args()
    parts = {
        "fleet": lambda: compare(fleet, options),
        "burst": lambda: compare(burst, options),
        "kills": lambda: kills(options),
    }
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {', '.join(sorted(unknown))}; there are {', '.join(parts)}")
    os.environ["HOTPLATE_STATE_KEY"] = secrets.token_hex(32)
    for name in options.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
