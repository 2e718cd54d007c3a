"""Writing the services' configuration files from the templates in `etc/`."""

import re
import shlex

from kit.places import (
    BIN,
    COMPUTES,
    DB_URL,
    DIR,
    ETC,
    HERE,
    LOG,
    MY_CNF,
    PORT,
    RELEASE,
    USER,
    VENV,
    conf,
    tool,
)
from kit.processes import stop
from kit.services import PROBE

AUTH = (
    f"auth_type = password\nauth_url = http://127.0.0.1:{PORT['keystone']}/v3\nusername = service\n"
    "password = lab\nproject_name = service\nuser_domain_id = default\nproject_domain_id = default"
)


def render(target, *templates, **extra):
    values = {
        **PORT,
        "DIR": DIR,
        "VENV": VENV,
        "DB": DB_URL,
        "AUTH": AUTH,
        "USER": USER,
        "RELEASE": RELEASE,
        **extra,
    }
    paths = [HERE / "etc" / name for name in templates]
    if RELEASE != HERE:  # its settings come last, and so win
        paths += [path for name in templates if (path := RELEASE / "etc" / name).exists()]
    text = "".join(path.read_text() for path in paths)
    text = re.sub(r"@([\w-]+)@", lambda match: str(values[match[1]]), text)
    if not target.exists() or target.read_text() != text:
        target.write_text(text)
        stop(*(name for name in PROBE if conf(name) == target))  # `up` starts it again, with the new file


def render_project(project):
    render(conf(project), "common.conf", conf(project).name)


def configure():
    data = (f"data/{name}" for name in ("volumes", "console", *COMPUTES))
    for folder in ("etc", "run", "log", "tmp", "home", "bin", "snapshot", *data):
        (DIR / folder).mkdir(parents=True, exist_ok=True)
    for name in ("mariadb.cnf", "rabbitmq.conf", "clouds.yaml"):
        render(ETC / name, name)
    for project in ("keystone", "glance", "placement", "neutron", "cinder", "heat"):
        render_project(project)
    render(conf("nova"), "common.conf", "nova.conf", "nova-controller.conf")
    for host in COMPUTES:
        render(conf(host), "common.conf", "nova.conf", "compute.conf", HOST=host)

    wrappers = {
        "openstack": [BIN / "openstack"],
        "lab-python": [BIN / "python"],
        "lab-sql": ["mariadb", MY_CNF],
    }
    for project in ("keystone", "glance", "placement", "nova", "cinder", "heat"):
        wrappers[f"{project}-manage"] = tool(f"{project}-manage", f"--log-file={LOG}/{project}-manage.log")
    for name, command in wrappers.items():
        (DIR / "bin" / name).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
        (DIR / "bin" / name).chmod(0o755)
