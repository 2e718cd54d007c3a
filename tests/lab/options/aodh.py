"""Aodh's API and notifier, and the program of Prometheus Alertmanager, which tests start for themselves."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from kit.places import DIR, api, claim_port, conf, tool
from kit.processes import apt, as_root
from kit.settings import render_project

claim_port("aodh", 41)

SERVICES = {"aodh": api("aodh", factory="lab_aodh:application"), "aodh-notifier": tool("aodh-notifier")}
SCHEMA = {"aodh": tool("aodh-dbsync")}
CATALOG = {"aodh": ("alarming", "")}
PROBE = {"aodh": "/v2/alarms"}
QUEUE = {"aodh-notifier": "alarming.sample"}
ALERTMANAGER = DIR / "alertmanager"
TEMPLATES = Path("/usr/share/prometheus/alertmanager/default.tmpl")  # Debian's build looks nowhere else


def install():
    """Debian's package is only unpacked: installing it would start a service that listens everywhere."""
    if not ALERTMANAGER.exists():
        unpack()
    if not TEMPLATES.exists():
        as_root("cp", "-rnT", ALERTMANAGER / "usr/share/prometheus", TEMPLATES.parents[1])


def unpack():
    download = ["apt-get", "-qq", "download", "prometheus-alertmanager"]
    with tempfile.TemporaryDirectory(dir=DIR) as folder:
        if subprocess.run(download, cwd=folder, check=False).returncode:
            apt("update", check=False)
            subprocess.run(download, cwd=folder, check=True)
        [package] = Path(folder).glob("*.deb")
        subprocess.run(["dpkg-deb", "--extract", package, f"{folder}/root"], check=True)
        Path(folder, "root").rename(ALERTMANAGER)


def configure():
    render_project("aodh")
    # Its check of tokens looks for the file by itself, in the standard places only.
    shutil.copy(conf("aodh"), DIR / "home")
