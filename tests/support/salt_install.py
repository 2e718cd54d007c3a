"""Real Salt, with this checkout installed beside it.

Salt and our dependencies are slow to install, so checkouts share them. Each checkout gets a thin
environment of its own on top, which holds only its editable install and Salt's scripts.
"""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
# Read now, since each test gets a cache folder of its own.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "hotplate-salt"
_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
VERSIONS = ("3007", "3008")
SAMPLED = [pytest.param(VERSIONS[0], marks=pytest.mark.exhaustive), VERSIONS[1]]
PYTHONS = {"3007": "3.10", "3008": "3.11"}
# Without these, loading grains asks a metadata address and the DNS.
QUIET = {"metadata_server_grains": False, "enable_fqdns_grains": False, "enable_gpu_grains": False}


@dataclass(frozen=True)
class Salt:
    """`bin` has python, hotplate, salt-call, salt-master and the rest."""

    version: str
    bin: Path

    def program(self, name):
        return str(self.bin / name)


def write_config(folder, kind="minion", **settings):
    """Writes `folder/etc/KIND` for a Salt that keeps to `folder` and to loopback. Gives the folder for -c."""
    config = {"root_dir": str(folder), "file_roots": {"base": [str(folder / "states")]}, **QUIET}
    config["pillar_roots"] = {"base": [str(folder / "pillar")]}
    if kind == "master":
        config |= {"interface": "127.0.0.1", "auto_accept": True, "worker_threads": 3}
    else:
        config |= {"master": "127.0.0.1", "id": "minion"}
    (folder / "etc").mkdir(parents=True, exist_ok=True)
    (folder / "etc" / kind).write_text(yaml.safe_dump(config | settings))
    return folder / "etc"


@cache
def install(version):
    """Safe to call from several processes at once."""
    pins = Path(__file__).with_name(f"salt-{version}.txt")
    with _locked(CACHE / f"{version}.lock"):
        shared = CACHE / f"{version}-{_digest(pins.read_text())}"
        if not _is_complete(shared):
            _make_environment(_interpreter(PYTHONS[version]), shared)
            _pip(shared, "--no-deps", "-r", pins)
            (shared / "complete").write_text(str(shared))
        own = shared / "checkouts" / _digest(str(ROOT), (ROOT / "pyproject.toml").read_text())
        if not _is_complete(own):
            _forget_old_checkouts(own.parent)
            _add_checkout(shared, own)
    return Salt(version, own / "bin")


def _add_checkout(shared, own):
    _make_environment(shared / "bin/python", own, "--without-pip")
    (_packages(own) / "shared.pth").write_text(f"import site; site.addsitedir({str(_packages(shared))!r})\n")
    _pip(own, "--no-deps", "-e", ROOT)
    for script in (shared / "bin").glob("salt*"):
        copy = own / "bin" / script.name
        copy.write_text(script.read_text().replace(str(shared / "bin"), str(own / "bin")))
        copy.chmod(0o755)
    (own / "complete").write_text(str(ROOT))


def _forget_old_checkouts(folder):
    for note in folder.glob("*/complete"):
        if not Path(note.read_text()).exists():
            shutil.rmtree(note.parent)


def _interpreter(version):
    """From PATH, pyenv or uv; failing those, conda-forge's through micromamba."""
    candidates = [sys.executable, shutil.which(f"python{version}")]
    if shutil.which("pyenv"):
        candidates += sorted(Path(_output("pyenv", "root")).glob(f"versions/{version}.*/bin/python"))
    if shutil.which("uv"):
        candidates.append(_output("uv", "python", "find", version))
    for candidate in filter(None, candidates):
        if re.match(rf"Python {re.escape(version)}\.", _output(candidate, "--version")):
            return candidate
    assert shutil.which("micromamba"), f"this Salt needs Python {version}: install it, with pyenv or uv"
    prefix = CACHE / f"python-{version}"
    _run("micromamba", "create", "--yes", "--prefix", prefix, "-c", "conda-forge", f"python={version}")
    return prefix / "bin/python"


def _is_complete(environment):
    return (environment / "complete").exists() and (environment / "bin/python").exists()


def _make_environment(python, folder, *options):
    shutil.rmtree(folder, ignore_errors=True)
    _run(python, "-m", "venv", *options, folder)


def _packages(environment):
    return next(environment.glob("lib/python3*/site-packages"))


def _pip(environment, *arguments):
    _run(environment / "bin/python", "-m", "pip", "install", "-q", "--disable-pip-version-check", *arguments)


def _run(*command):
    done = subprocess.run(command, env=_ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout}\n{done.stderr}"


def _output(*command):
    return subprocess.run(command, env=_ENVIRONMENT, capture_output=True, text=True).stdout.strip()


def _digest(*texts):
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:12]


@contextmanager
def _locked(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


if __name__ == "__main__":
    for wanted in sys.argv[1:] or VERSIONS:
        print(install(wanted).bin)
