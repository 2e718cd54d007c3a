"""Stands in for the releases and the faults of `nova-manage` that the lab cannot show. Its cloud is a JSON file."""

import argparse
import json
import os
import sys

path = os.environ["FAKE_NOVA"]
with open(path) as file:
    nova = json.load(file)
words = sys.argv[1:]
parsed = argparse.ArgumentParser(add_help=False).parse_known_args(words)[1]
flags = dict(word.partition("=")[::2] for word in parsed if word.startswith("--"))
verb = " ".join(words[:2]).removeprefix("cell_v2 ")
with open(f"{path}.log", "a") as log:
    log.write(" ".join(words) + "\n")
print("DeprecationWarning: some noise", file=sys.stderr)
if "--hotplate-hidden" in flags:
    sys.exit("unrecognized arguments: --hotplate-hidden")


def setting(flag, variable, configured):
    return (
        flags.get(flag)
        or (nova["release"] >= 20 and os.environ.get(variable, "").replace("$$", "$"))
        or configured
    )


def table(*rows):
    print("\n".join(["+---+", *(f"| {' | '.join(map(str, row))} |" for row in rows), "+---+"]))


transport = setting("--transport-url", "OS_DEFAULT__TRANSPORT_URL", "rabbit://conf:conf@mq/")
database = setting("--database_connection", "OS_DATABASE__CONNECTION", "mysql+pymysql://conf:conf@db/nova")
if verb in nova["faults"]:
    code, text = nova["faults"][verb]
    print(text)
    sys.exit(code)
if verb == "--version":
    print(f"{nova['release']}.1.0")
elif verb.endswith(" version"):
    print(nova[words[0]])
elif verb == "list_cells":
    header = ("Name", "UUID", "Transport URL", "Database Connection")
    table(header, *((name, uuid, *urls) for uuid, (name, *urls) in nova["cells"].items()))
elif verb == "db online_data_migrations":
    table(("Migration", "Total Needed", "Completed"), ("stuck", 1, 0), ("fill", nova["rows"], nova["rows"]))
    nova["rows"] = 0
elif verb.endswith(" sync"):
    if ("--version" in flags) != (nova["release"] < 16):
        sys.exit(2)
    nova[words[0]] = words[-1]
elif verb == "map_cell0":
    nova["cells"]["00000000-0000-0000-0000-000000000000"] = ["cell0", "none:///", database]
elif verb in ("create_cell", "update_cell"):
    uuid = flags.get("--cell_uuid", f"11111111-1111-1111-1111-{len(nova['cells']):012}")
    nova["cells"][uuid] = [flags["--name"], transport, database]
elif verb == "delete_cell":
    del nova["cells"][flags["--cell_uuid"]]
if not verb.endswith(("version", "list_cells")):
    with open(path, "w") as file:
        json.dump(nova, file)
