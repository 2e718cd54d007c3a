"""Installing Heat's stock agent, laid out as in a guest. The tests import this too, so it takes nothing from `kit`."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PINS = Path(__file__).resolve().parent.parent / "requirements-agent.txt"
HEAT_AGENTS = "heat-agents==13.0.0"
PATH = "/opt/agent/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
# Where each part of heat-agents' source goes. Its wheel has none of them.
PLACES = {
    "heat-config/os-apply-config": "usr/libexec/os-apply-config/templates",
    "heat-config/os-refresh-config": "usr/libexec/os-refresh-config",
    "heat-config/bin": "usr/local/bin",
    **{
        f"heat-config-{hook}/install.d/hook-{hook}.py": f"usr/libexec/heat-config/hooks/{hook}"
        for hook in ("script", "apply-config", "json-file")
    },
}


def install(lab_dir):
    """Gives a folder with `opt` and `usr`, to lay over a Debian 12 that has python3."""
    digest = hashlib.sha256(PINS.read_bytes() + repr((HEAT_AGENTS, PLACES)).encode()).hexdigest()[:12]
    files = lab_dir / f"agent-{digest}"
    with open(lab_dir / "agent.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not files.exists():
            with tempfile.TemporaryDirectory(dir=lab_dir) as work:
                _install_programs(lab_dir, Path(work, "files/opt/agent"))
                _install_hooks(Path(work), Path(work, "files"))
                Path(work, "files").rename(files)
    return files


def _install_programs(lab_dir, venv):
    uv = [shutil.which("uv") or lab_dir / "uv/bin/uv", "-q", "--no-config", f"--cache-dir={lab_dir}/uv-cache"]
    subprocess.run([*uv, "venv", "--relocatable", "--python", "/usr/bin/python3", venv], check=True)
    sync = ["pip", "sync", "--compile-bytecode", "--python", venv / "bin/python", PINS]
    subprocess.run([*uv, *sync], check=True)


def _install_hooks(work, files):
    download = ["download", "-q", "--no-deps", "--no-binary=heat-agents", "--dest", work, HEAT_AGENTS]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run([sys.executable, "-m", "pip", *download], env=environment, check=True)
    subprocess.run(["tar", "-xf", *work.glob("*.tar.gz"), "--strip-components=1"], cwd=work, check=True)
    for source, place in PLACES.items():
        (files / place).parent.mkdir(parents=True, exist_ok=True)
        (work / source).rename(files / place)
    for path in (files / "usr").rglob("*"):
        if path.is_file():
            path.chmod(0o755 if path.read_bytes().startswith(b"#!") else 0o644)
