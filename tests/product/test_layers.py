"""Imports run one way, as docs/architecture.md says."""

import ast

from tests.support.world import ROOT

BELOW = {
    "model": set(),
    "confined": set(),
    "places": set(),
    "tasks": set(),
    "files": {"model"},
    "cloud": {"model", "places", "files"},
    "hosts": {"model", "places"},
    "engine": {"model"},
    "sandbox": {"model", "places"},
    "store": {"cloud"},
    "resources": {"cloud", "hosts", "files"},
    "hot": {"resources", "confined"},
    "sls": {"resources", "confined"},
    "reference": {"hot"},
    "api": {"engine", "store", "hot", "sls", "sandbox", "reference"},
}


def allowed(layer):
    return {layer, "tasks"}.union(*map(allowed, BELOW[layer]))


def test_no_layer_imports_one_above_it():
    package, wrong = ROOT / "src/hotplate", []
    for path in package.rglob("*.py"):
        parts = path.relative_to(package).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())) if parts[0] in BELOW else ():
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                targets = [node.module.split(".")[0]] if node.module else [name.name for name in node.names]
                wrong += [
                    f"{'/'.join(parts)} imports {name}" for name in targets if name not in allowed(parts[0])
                ]
    assert wrong == []
