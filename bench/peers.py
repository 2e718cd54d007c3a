"""Installs the tools that Hotplate is compared with, once, in the user's cache folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

FOLDER = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hotplate-bench"
# Ansible 12 fails on newer releases of the SDK.
ANSIBLE = ("ansible==12.3.0", "openstacksdk==4.7.1")


def ansible():
    programs = FOLDER / "ansible/bin"
    if not (programs / "ansible-playbook").exists():
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
        subprocess.run([programs / "pip", "install", "--quiet", *ANSIBLE], check=True)
    return programs


def tofu():
    return _from_conda_forge("opentofu=1.11") / "bin/tofu"


def tofu_plugins():
    return _from_conda_forge("terraform-provider-openstack=1.31", "--no-deps") / "plugins"


def _from_conda_forge(package, *options):
    prefix = FOLDER / package.partition("=")[0]
    if not (prefix / "conda-meta").exists():
        if not shutil.which("micromamba"):
            sys.exit("OpenTofu is installed with micromamba, which is not on PATH")
        command = [
            "micromamba",
            "create",
            "--quiet",
            "-y",
            "-p",
            prefix,
            *options,
            "-c",
            "conda-forge",
            package,
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return prefix
