import subprocess

import pytest

from hotplate.hot.reference.catalog import declarations
from hotplate.hot.unknown_types import why_refused
from tests.support.api import Api
from tests.support.world import LAB_DIR, ROOT, lab_admin_auth
from tools.heat_types import LISTED, page


def test_the_page_is_not_stale():
    assert (ROOT / "docs/heat-types.md").read_text() == page(), "run `make docs`"


def test_only_a_name_of_heats_starts_as_heats_do():
    names = {line.split()[0] for line in LISTED.read_text().splitlines()}
    assert [name for name in declarations() if name not in names and not name.startswith("Hotplate::")] == []
    assert why_refused("OS::Nova::Sever") is None, "a slip gets a spelling, not a reason"


@pytest.mark.real
def test_the_list_is_that_of_the_labs_heat():
    served = Api(lab_admin_auth()).get("heat", "resource_types")["resource_types"]
    command = [LAB_DIR / "bin/lab-python", ROOT / "tests/lab/py/lab_heat_types.py", LAB_DIR / "etc/heat.conf"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert LISTED.read_text() == loaded
    assert "OS::Nova::Server" in served and set(served) <= {line.split()[0] for line in loaded.splitlines()}
