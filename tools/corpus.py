"""Reports how many templates in a folder validate, pass the editors' schema, and live on the sandbox.

A life is an apply, an empty second plan, and a destroy that leaves nothing. No socket is opened.
A HEAT.tsv in the folder (template, environment, verdict) says which templates to try, and with what.
"""

import argparse
import csv
import json
import os
import re
import sys
import tempfile
import traceback
from collections import Counter
from functools import cache
from pathlib import Path

import jsonschema
from corpus_values import made_up

import hotplate
from hotplate import hot
from hotplate.files import HOT, parse_yaml, plain, read_text
from hotplate.hot.reference.schema import template_schema
from hotplate.sandbox import Sandbox

STAGES = ("validate", "schema", "apply", "second plan", "destroy")
WAY_OUT = re.compile(r'resource_registry: \{"(.+)": "OS::Heat::None"\}')
OLD_ALARM = re.compile(r"OS::(Aodh|Ceilometer|Metering)::")
NO_NETWORK = "the corpus run uses no network"
MINUTES = 2
EDITOR = jsonschema.Draft7Validator(template_schema())
# What a user's project would hold already.
SURROUNDINGS = """
heat_template_version: wallaby
parameters:
  external: {type: string}
resources:
  floating_ip: {type: OS::Neutron::FloatingIP, properties: {floating_network: {get_param: external}}}
  server:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [{allocate_network: none}]}
"""


class Miss(Exception):
    pass


def refuse_sockets(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError(NO_NETWORK)


def cases(folder):
    """(template, environments, whether Heat accepts it). Without a list: those that no other one uses."""
    if (folder / "HEAT.tsv").exists():
        with open(folder / "HEAT.tsv", newline="") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                environments = [folder / name for name in row["environment"].split(",") if name != "-"]
                yield folder / row["template"], environments, row["verdict"] == "valid"
        return
    paths = sorted(
        path for path in folder.rglob("*") if path.suffix in (".yaml", ".yml", ".hot", ".template", ".json")
    )
    paths = [
        path
        for path in paths
        if path.is_file() and b"heat_template_version" in path.read_bytes().replace(b"\0", b"")
    ]
    nested = set()
    for path in paths:
        try:
            source = hot.load(path)
            nested |= {Path(source.shown(name)) for name in source.files if name != source.template}
        except Exception:
            continue  # its own turn reports that
    yield from ((path, [], True) for path in paths if path not in nested)


def refused_types(template, environments):
    try:
        hotplate.validate(template, environments=environments)
    except hotplate.InputError as error:
        return {match[1] for problem in error.problems if (match := WAY_OUT.search(problem.hint or ""))}
    return set()


def live(template, environments, scratch):
    """Yields the name of each stage before it starts."""
    yield "validate"
    hotplate.validate(template, environments=environments)
    yield "schema"
    document = plain(parse_yaml(read_text(template), str(template), HOT))
    if error := jsonschema.exceptions.best_match(EDITOR.iter_errors(document)):
        raise Miss(f"{error.json_path}: {error.message}")
    yield "apply"
    os.environ["HOTPLATE_SANDBOX"] = str(scratch / "sandbox.db")

    @cache
    def surroundings(external):
        (scratch / "around.yaml").write_text(SURROUNDINGS)
        around = hotplate.Stack("around", cloud="sandbox", state=scratch / "state.db")
        around.apply(scratch / "around.yaml", parameters={"external": external})
        return {info.address: info.id for info in around.resources()}

    values = made_up(hot.load(template, environments), lambda kind, external: surroundings(external)[kind])
    inputs = {"environments": environments, "parameters": values}
    stack = hotplate.Stack("corpus", cloud="sandbox", state=scratch / "state.db")
    before = set()  # taken after planning, which is when the sandbox makes things up
    stack.apply(
        template,
        timeout=MINUTES * 60,
        on_plan=lambda plan: before or before.update(contents(scratch)),
        **inputs,
    )
    yield "second plan"
    if changes := stack.plan(template, **inputs).changes:
        raise Miss(json.dumps(changes[0].to_json()))
    yield "destroy"
    retains = any(change.action is hotplate.Action.RETAIN for change in stack.destroy().changes)
    if (left := contents(scratch) - before) and not retains:
        raise Miss(f"still there: {', '.join(sorted({kind for kind, _ in left}))}")


def contents(scratch):
    """The kind and id of every object in the sandbox."""
    sandbox = Sandbox(scratch / "sandbox.db")
    rows = []
    for region in map(sandbox.region, sandbox.regions):
        region.settle()
        with region.store.transaction() as db:
            rows += db.sql("SELECT kind, id, doc FROM objects WHERE kind NOT LIKE 'deleted %'").fetchall()
    sandbox.close()
    return {(kind, object_id) for kind, object_id, doc in rows if not is_incidental(kind, json.loads(doc))}


def is_incidental(kind, doc):
    """What a cloud makes by itself and keeps."""
    return (
        kind in ("security_group_rule", "task", "zone", "mistral executions")
        or doc.get("name") == "default"
        or "_made_up" in doc
    )


def attempt(template, environments):
    """The types that it had to do without, the stage that failed if one did, and why."""
    stage, without = STAGES[0], set()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        try:
            if without := refused_types(template, environments):
                registry = {"resource_registry": dict.fromkeys(without, "OS::Heat::None")}
                (scratch / "none.json").write_text(json.dumps(registry))
                environments = [*environments, scratch / "none.json"]
            for stage in live(template, environments, scratch):  # noqa: B007 (the last one is the answer)
                pass
        except Miss as miss:
            return without, stage, str(miss)
        except hotplate.HotplateError as error:
            more = f" (and {len(error.problems) - 1} more)" if error.problems[1:] else ""
            crashed = any("a fault in Hotplate" in (problem.hint or "") for problem in error.problems)
            return without, stage, f"{'TRACEBACK ' * crashed}{error.problems[0]}{more}"
        except Exception:
            return without, stage, f"TRACEBACK {traceback.format_exc(limit=-3)}"
    return without, None, ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", metavar="REGEX", help="just the templates whose path matches")
    arguments = parser.parse_args()
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a folder")
    sys.addaudithook(refuse_sockets)
    os.environ.pop("HOTPLATE_STATE_KEY", None)
    os.chdir(arguments.folder)

    groups = (
        "as they are",
        "without alarms that Aodh dropped",
        "without other refused types",
        "that Heat refuses",
    )
    passed, refused, crashes = {group: Counter() for group in groups}, Counter(), 0
    for template, environments, valid in cases(Path()):
        if not re.search(arguments.only, str(template)):
            continue
        without, stage, reason = attempt(template, environments)
        group = groups[bool(without) + (not all(map(OLD_ALARM.match, without))) if valid else 3]
        passed[group].update(["templates", *STAGES[: STAGES.index(stage) if stage else None]])
        refused.update(without)
        crashes += reason.startswith("TRACEBACK")
        if without:
            print(f"{template}: uses refused types: {', '.join(sorted(without))}")
        if stage:
            print(
                f"{template}: {stage} fails{'' if valid else ' (Heat refuses it too)'}: {reason}", flush=True
            )

    print(f"\n{'':36}", *(f"{column:>12}" for column in ("templates", *STAGES)))
    for group, counts in passed.items():
        print(f"{group:36}", *(f"{counts[column]:12}" for column in ("templates", *STAGES)))
    print(
        f"\nRefused types: {', '.join(f'{name} ({count})' for name, count in refused.most_common()) or 'none'}"
    )
    print(f"Tracebacks: {crashes}")
    return 1 if crashes else 0


if __name__ == "__main__":
    sys.exit(main())
