"""Real Horizon with heat-dashboard, on loopback, and Debian's Chromium to look at it. All are installed on first use."""

import hashlib
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.api import eventually
from tests.support.sshd import CACHE, exclusively, free_port, need_packages
from tests.support.world import LAB_DIR, lab_admin_auth

PINS, SETTINGS = Path(__file__).with_name("horizon.txt"), Path(__file__).with_name("horizon_settings.py")
DRIVER = ("playwright==1.66.1", "greenlet==3.5.6")
ENVIRONMENT = {"DJANGO_SETTINGS_MODULE": "openstack_dashboard.settings", "LANG": "C.UTF-8"}
NOISE = ("/static/", "Warning: ", "warnings.warn(")
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def install():
    """Gives a folder with Horizon's `venv`, and the `driver` that this process imports."""
    digest = hashlib.sha256(repr((PINS.read_text(), SETTINGS.read_text(), DRIVER, sys.version)).encode())
    folder = CACHE / f"horizon-{digest.hexdigest()[:12]}"
    with exclusively("horizon"):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            _install(folder)
            (folder / "complete").touch()
    return folder


def _install(folder):
    uv = [shutil.which("uv") or LAB_DIR / "uv/bin/uv", "-q", "--no-config", f"--cache-dir={LAB_DIR}/uv-cache"]
    python = folder / "venv/bin/python"
    subprocess.run([*uv, "venv", "--python", sys.executable, folder / "venv"], check=True)
    pip = [*uv, "pip", "install", "--no-deps", "--link-mode=copy", "--python", python]
    subprocess.run([*pip, "-r", PINS], check=True)
    subprocess.run([*pip, "--target", folder / "driver", *DRIVER], check=True)
    [packages] = folder.glob("venv/lib/python3*/site-packages")
    plugin, dashboard = packages / "heat_dashboard", packages / "openstack_dashboard"
    shutil.copytree(plugin / "enabled", dashboard / "local/enabled", dirs_exist_ok=True)
    shutil.copytree(plugin / "conf", dashboard / "conf", dirs_exist_ok=True)
    shutil.copy(SETTINGS, dashboard / "local/local_settings.py")
    for command in (["collectstatic", "--noinput"], ["compress"]):
        done = subprocess.run(
            [python, "-m", "django", *command], env=ENVIRONMENT, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr


@contextmanager
def horizon(url):
    """Gives Horizon's address. `url` is the root of the orchestration server that it will use, without `/v1`."""
    port = free_port()
    command = [install() / "venv/bin/python", "-m", "django", "runserver", f"127.0.0.1:{port}"]
    command += [
        "--noreload",
        "--insecure",
        "--skip-checks",
    ]  # "insecure" means that it serves its own scripts
    places = {"KEYSTONE_URL": lab_admin_auth()["auth_url"], "ORCHESTRATION_URL": url.rstrip("/")}
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, env=ENVIRONMENT | places, stdout=log, stderr=log)

        def listens():
            assert process.poll() is None, "Horizon did not start"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            eventually(listens)
            yield f"http://127.0.0.1:{port}"
        except Exception:
            log.seek(0)
            lines = [line for line in log if not any(word in line for word in NOISE)]
            print("Horizon's log:\n", *lines[-60:], sep="")
            raise
        finally:
            process.kill()
            process.wait()


@contextmanager
def browser(address, patience=60):
    """A Playwright page, whose relative links lead to `address`. No other host has a name or a number for it."""
    need_packages("chromium")
    if (driver := str(install() / "driver")) not in sys.path:
        sys.path.append(driver)
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        page = chromium.new_page(base_url=address, viewport={"width": 1400, "height": 900})
        page.set_default_timeout(patience * 1000)
        yield page
        chromium.close()
