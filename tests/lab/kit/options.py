"""The optional parts of the lab: one module in `options/` for each flag.

A module may have the tables of `kit.services`, and these functions:

    install()     before it first starts, once its Debian packages are there; quick if there is nothing to do
    configure()   writes its files
    prepare()     before its services start; the database and Keystone are up
    settle()      once the whole lab answers
    forget()      in a reset, to drop what it keeps outside the database and `data/`
"""

import importlib

from kit import services
from kit.places import HERE, RELEASE_NAME

OPTIONS = {
    path.stem.replace("_", "-"): importlib.import_module(f"options.{path.stem}")
    for path in sorted((HERE / "options").glob("*.py"))
}
ALWAYS = list(services.SERVICES)

for module in OPTIONS.values():
    for table in ("SERVICES", "SCHEMA", "CATALOG", "PROBE", "QUEUE"):
        getattr(services, table).update(getattr(module, table, {}))
if RELEASE_NAME:
    services.SERVICES.update(importlib.import_module(f"releases.{RELEASE_NAME}.services").SERVICES)


def entries(table, options):
    """One table of several options, as one."""
    return {key: value for name in options for key, value in getattr(OPTIONS[name], table, {}).items()}


def call(function, options):
    for name in options:
        if hasattr(OPTIONS[name], function):
            getattr(OPTIONS[name], function)()
