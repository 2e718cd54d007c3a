import re

from packaging.requirements import Requirement

from tests.support.world import ROOT


def test_no_yaql_that_imports_pkg_resources_is_allowed():
    """3.0.0 does so without requiring it, and current setuptools lacks it."""
    [line] = re.findall(r'"(yaql[<>=][^"]*)"', (ROOT / "pyproject.toml").read_text())
    assert "3.0.0" not in Requirement(line).specifier
