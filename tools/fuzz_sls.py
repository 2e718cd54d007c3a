"""Feeds mutated SLS files, pillar and `nova-manage` output to their readers, and reports anything but a clean refusal.

python tools/fuzz_sls.py [--minutes 10] [--seed 0]
"""

import argparse
import contextlib
import json
import os
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from hotplate.model.errors import HotplateError, InputError
from hotplate.sls import operations as salt
from hotplate.sls.nova_manage import output, schema, urls
from hotplate.sls.states import STATES
from hotplate.sls.translator import NEEDS_SALT, OURS

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
QUEUE = [
    {"messaging_hosts": [{"host": "mq", "port": 1}]},
    {"messaging_user": "u"},
    {"messaging_password": "p"},
]
SLS = {
    "include": ["other"],
    "extend": {"base": {"novav21": [{"require": ["a"]}]}},
    "exclude": [{"id": "gone"}],
    "a": {
        "novav21.flavor_present": [
            {"names": ["x", {"y": [{"ram": 1}]}]},
            {"extra_specs": {"k": 1}},
            {"order": 1},
        ]
    },
    "b": {
        "glancev2": [
            "image_present",
            {"location": "/a"},
            {"image_properties": {"tags": ["t"]}},
            {"watch": ["a"]},
        ]
    },
    "c": {
        "novav21.cell_present": [
            *QUEUE,
            {"db_query_params": {"a": 1}},
            {"onlyif": ["true"]},
            {"runas": "nova"},
        ]
    },
    "d": {
        "novang.keypair_present": [
            {"pub_key": KEY},
            {"profile": "identity"},
            {"onfail_in": [{"novav21": "e"}]},
        ]
    },
    "e": {"novav21.aggregate_present": [{"hosts": ["h"]}, {"metadata": {"k": "v"}}, {"cloud_name": "own"}]},
    "f": {
        "keystonev3.user_role_assigned": [
            {"role_id": "r"},
            {"project_id": "p"},
            {"require": [{"sls": "other"}]},
        ]
    },
    "g": {"heat.deployed": [{"template": "salt://stack.yaml"}, {"params": {"p": 1}}]},
}
IMAGES = {"p": {"image": {"i": {"location": "/a", "tags": ["t"], "wait_timeout": 1}}}}
USERS = {"u": {"password": "p", "roles": {"r": {"name": "r", "project_id": "p"}}}}
PILLAR = {
    "identity": {
        "keystone.auth_url": "http://localhost/v2.0",
        "keystone.user": "u",
        "keystone.password": "p",
    },
    "hotplate": {"controller": "local", "command_prefix": "sudo"},
    "nova": {
        "client": {
            "enabled": True,
            "cells": {"cell1": {"db_name": "n"}},
            "resources": {"v21": {"own": {"flavor": {"f": {"ram": 1}}, "quota": {"p": {"cores": 1}}}}},
            "server": {"identity": {"aggregates": ["a"], "keypair": {"k": {"pub_key": KEY}}}},
        }
    },
    "glance": {"client": {"enabled": True, "cloud_name": "own", "identity": IMAGES}},
    "cinder": {"client": {"enabled": True, "backend": {"b": {"type_name": "t", "key": {"k": "v"}}}}},
    "keystone": {
        "client": {
            "os_client_config": {
                "cfgs": {"root": {"content": {"clouds": {"own": {"auth": {"auth_url": "x"}}}}}}
            },
            "resources": {"v3": {"enabled": True, "domains": {"d": {"projects": {"p": {}}}}, "users": USERS}},
        }
    },
}
JINJA = """#!jinja|yaml
{%- load_yaml as sizes %}
Debian: {a: 1}
default: {b: 2}
{%- endload %}
{%- import_yaml "./other.sls" as other %}
{%- for name, ram in salt['grains.filter_by'](sizes, merge=salt.pillar.get('x:y', {})).iteritems() %}
{{ name | uuid }}:
  novav21.flavor_present:
    - ram: {{ ram }}
    - extra_specs: {{ {'k': name} | yaml }}
{%- endfor %}
"""
PRINTED = """Running batches of 50 until complete
+-------+------+
| Name  | UUID | Transport URL | Database Connection | Disabled |
| cell1 | 11111111-1111-1111-1111-111111111111 | rabbit://u:canary@a,u:canary@b/ | mysql://u:canary@h/n?a=b | False |
--
| Migration | Total Needed | Completed |
| fill      |      1       |     1     |
--
Creating host mapping for compute host 'a': 1
34.0.1
ab450ba04102
Traceback (most recent call last):
nova.exception.Invalid: no
"""
WORDS = sorted({*STATES, *OURS, *NEEDS_SALT, *(name for kind in STATES.values() for name in kind.spellings)})
SCALARS = [
    None,
    True,
    False,
    0,
    -1,
    2.5,
    10**30,
    "",
    " ",
    "None",
    "auto",
    "last",
    "*",
    "[",
    "a\0",
    "²",
    "a\nb",
    "..",
    "/",
]
SCALARS += [
    "a",
    "x",
    "names",
    "include",
    "extend",
    "sls",
    "__source__",
    "salt://",
    "salt://../x",
    "'",
    "x" * 300,
]
NOISE = [
    *"\t\r\0\n :-|[]{}'\"#*&!%,.@/²\ufeff\u2028\x85",
    "{{",
    "}}",
    "{%",
    "%}",
    "{#",
    "<<: ",
    "? ",
    "---\n",
    "9" * 5000,
]
NOISE += [
    "{{ '\\ud800' }}",
    "{{ '\\r' }}",
    "{% include 'main.sls' %}",
    "{% include '\\0' %}",
    "{{ raise(1) }}",
    "{{ salt }}",
]


def anything(dice, depth=0):
    kind = dice.randrange(4 if depth < 2 else 2)
    if kind < 2:
        return dice.choice([SCALARS, WORDS][kind])
    items = [anything(dice, depth + 1) for _ in range(dice.randrange(3))]
    return items if kind == 2 else {str(anything(dice, 2)): item for item in items}


def reshaped(dice, data):
    """One value or key somewhere inside is changed."""
    if not isinstance(data, dict | list) or not data or dice.random() < 0.08:
        return anything(dice)
    if isinstance(data, list):
        at = dice.randrange(len(data))
        return [*data[:at], reshaped(dice, data[at]), *data[at + (dice.random() < 0.8) :]]
    key = dice.choice(list(data))
    if dice.random() < 0.15:
        return {(str(anything(dice, 2)) if name == key else name): value for name, value in data.items()}
    return {**data, key: reshaped(dice, data[key])}


def garbled(dice, text):
    for _ in range(dice.randint(1, 3)):
        at = dice.randrange(len(text) + 1)
        text = text[:at] + dice.choice([*NOISE, ""]) + text[at + dice.choice([0, 0, 1, 5]) :]
    return text


def written(dice, data):
    text = json.dumps(reshaped(dice, data), indent=1)
    if dice.random() < 0.3:  # keys that are not text
        text = text.replace(f'"{dice.choice("abxkpf")}":', dice.choice(["1:", "null:", "true:", "1.5:"]))
    return garbled(dice, text) if dice.random() < 0.15 else text


def states(sls, pillar, names):
    Path("main.sls").write_text(sls, encoding="utf-8")
    Path("pillar.sls").write_text(pillar, encoding="utf-8")
    try:
        salt.prepare(names, salt.Options(pillars=["pillar.sls"]))
    except InputError as error:
        assert all(problem.place.file for problem in error.problems), "a problem has no place"
        return "refused"
    return "accepted"


def printed(text):
    for read in (output.cells, output.migrated, lambda text: output.schema_version(text, "db version")):
        try:
            found = read(text)
        except HotplateError as error:
            assert "canary" not in str(error)
            continue
        for row in found if read is output.cells else ():
            urls.database_url(urls.database_parts(row.database_connection))
            urls.could_give(row.transport_url, row.transport_url)
        if isinstance(found, str):
            schema.has_reached("db", found, "334")
    output.release(text), output.discovered(text), output.complaint(text, text)
    return "read"


def case(dice):
    kind = dice.choices(["sls", "pillar", "jinja", "output"], [10, 1, 2, 10])[0]
    if kind == "output":
        return kind, printed, [garbled(dice, dice.choice(PRINTED.split("\n--\n")))]
    if kind == "pillar":
        formula = dice.choice(["nova", "glance", "cinder", "keystone"])
        pillar = {**PILLAR, formula: reshaped(dice, PILLAR[formula])}
        return kind, states, ["", json.dumps(pillar, indent=1), [f"{formula}.client"]]
    if kind == "jinja":
        return kind, states, [garbled(dice, JINJA), "", ["main"]]
    if dice.random() < 0.2:
        return kind, states, [json.dumps(SLS, indent=1), written(dice, PILLAR), ["main"]]
    return kind, states, [written(dice, SLS), json.dumps(PILLAR, indent=1), ["main"]]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    dice, counts, faults = random.Random(given.seed), Counter(), set()
    deadline = time.monotonic() + given.minutes * 60
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(KeyboardInterrupt):
        os.chdir(folder)
        Path("other.sls").write_text("base: novav21.flavor_absent\ngone: novav21.flavor_absent")
        Path("stack.yaml").write_text("heat_template_version: 2021-04-16\nparameters: {p: {type: number}}")
        everything = ["main", "nova.client", "glance.client", "cinder.client", "keystone.client"]
        assert states(json.dumps(SLS, indent=1), json.dumps(PILLAR, indent=1), everything) == "accepted"
        assert states(JINJA, "", ["main"]) == "accepted"
        while time.monotonic() < deadline:
            kind, read, inputs = case(dice)
            try:
                counts[f"{kind} {read(*inputs)}"] += 1
            except Exception as error:
                where = traceback.extract_tb(error.__traceback__)[-1]
                if (where.filename, where.lineno) not in faults:
                    faults.add((where.filename, where.lineno))
                    traceback.print_exc()
                    print([" ".join(str(text).split())[:3000] for text in inputs], file=sys.stderr)
    print(f"{dict(sorted(counts.items()))}; kinds of fault: {len(faults)}")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
