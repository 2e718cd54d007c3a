"""The ways in which people get Hotplate, each from a fresh clone and with an empty home."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.world import ROOT

pytestmark = pytest.mark.real


def run(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    return tmp_path / "clone"


def test_make_demo_then_a_wheel_and_a_git_install_run_the_main_job(clone, tmp_path):
    assert "--os-cloud YOUR_CLOUD" in run("make", "demo", f"PYTHON={sys.executable}", cwd=clone)
    pip, hotplate = clone / ".venv/bin/pip", clone / ".venv/bin/hotplate"
    run(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path / "dist", clone)
    [wheel] = (tmp_path / "dist").iterdir()
    shutil.copytree(clone / "examples", tmp_path / "elsewhere")
    for number, source in enumerate((wheel, f"git+file://{clone}")):
        run(pip, "uninstall", "--yes", "hotplate")
        run(pip, "install", source)
        shutil.rmtree(clone / "src", ignore_errors=True)
        home = {"HOME": str(tmp_path / f"home{number}"), "PATH": os.defpath, "OS_CLOUD": "sandbox"}
        outside = {"cwd": tmp_path / "elsewhere", "env": home}
        run(hotplate, "apply", "web", "-t", "web-tier.yaml", "--yes", **outside)
        assert run(hotplate, "output", "web", "url", **outside).startswith("http://")
