"""Where the lab keeps its files, which ports it takes, and how its programs are called."""

import getpass
import os
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent.parent
DIR = Path(os.environ.get("LAB_DIR") or "~/.cache/openstack-lab").expanduser().resolve()
VENV, ETC, RUN, LOG, SNAPSHOT = (DIR / name for name in ("venv", "etc", "run", "log", "snapshot"))
BIN = VENV / "bin"
USER = getpass.getuser()

# The folder of an older release, or else this one. The choice made at `install` is kept from then on.
RELEASE_FILE = DIR / "release"
RELEASE_NAME = RELEASE_FILE.read_text() if RELEASE_FILE.exists() else os.environ.get("LAB_RELEASE", "")
RELEASE = HERE / "releases" / RELEASE_NAME if RELEASE_NAME else HERE
if not RELEASE.is_dir():
    sys.exit(f"lab: there is no release {RELEASE_NAME}; there is {', '.join(os.listdir(RELEASE.parent))}")

# The catalog records the ports, so the base in force at the first `up` is kept from then on.
BASE_FILE = SNAPSHOT / "port-base"
BASE = int(BASE_FILE.read_text() if BASE_FILE.exists() else os.environ.get("LAB_PORT_BASE", 15000))
LISTENERS = "keystone glance placement nova neutron cinder heat mariadb memcached rabbitmq epmd erlang"
PORT = {name: BASE + offset for offset, name in enumerate(LISTENERS.split())}

DATABASES = [
    "keystone",
    "glance",
    "placement",
    "nova_api",
    "nova_cell0",
    "nova_cell1",
    "neutron",
    "cinder",
    "heat",
]
DB_URL = f"mysql+pymysql://lab:lab@127.0.0.1:{PORT['mariadb']}"
MY_CNF = f"--defaults-file={ETC}/mariadb.cnf"
COMPUTES = ["compute1", "compute2"]

# Nothing is inherited: no proxy settings, no OS_* credentials, no home directory.
ENV = {
    "PATH": f"{BIN}:/usr/sbin:/usr/bin:/sbin:/bin",
    "LANG": "C.UTF-8",
    "HOME": f"{DIR}/home",
    "TMPDIR": f"{DIR}/tmp",
    "PYTHONPATH": f"{RELEASE}/py:{HERE}/py",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUNBUFFERED": "1",
    "OS_CLIENT_CONFIG_FILE": f"{ETC}/clouds.yaml",
    **{f"OS_{name}_CONFIG_DIR": str(ETC) for name in ("KEYSTONE", "GLANCE", "PLACEMENT", "NOVA", "NEUTRON")},
    "OS_NOVA_CONFIG_FILES": f"{VENV}/etc/nova/api-paste.ini;nova.conf",
    "OS_NEUTRON_CONFIG_FILES": "neutron.conf",
    "ASGI_WORKERS": "1",  # how Neutron learns its worker count outside uWSGI
    "ERL_EPMD_ADDRESS": "127.0.0.1",
    "ERL_EPMD_PORT": str(PORT["epmd"]),
    "ERL_FLAGS": "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
    "RABBITMQ_NODENAME": "lab@localhost",
    "RABBITMQ_DIST_PORT": str(PORT["erlang"]),
    "RABBITMQ_CONFIG_FILE": f"{ETC}/rabbitmq.conf",
    "RABBITMQ_CONF_ENV_FILE": f"{ETC}/rabbitmq-env.conf",
    "RABBITMQ_ADVANCED_CONFIG_FILE": f"{ETC}/rabbitmq-advanced.config",
    "RABBITMQ_ENABLED_PLUGINS_FILE": f"{ETC}/rabbitmq-plugins",
    "RABBITMQ_MNESIA_BASE": f"{DIR}/tmp/rabbitmq",
    "RABBITMQ_LOG_BASE": str(LOG),
    "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "+sbwt none +sbwtdcpu none +sbwtdio none",
}


def claim_port(name, offset):
    assert BASE + offset not in PORT.values(), f"{name} asks for a port that is taken"
    PORT[name] = BASE + offset


def conf(project):
    return ETC / ("glance-api.conf" if project == "glance" else f"{project}.conf")


def tool(name, *args):
    """The command line for one of a project's programs, such as nova-manage."""
    return [BIN / name, "--config-file", conf(name.split("-")[0]), *args]


def api(project, module="api", package=None, factory=None):
    entry = factory or f"{package or project}.wsgi.{module}"
    return [
        BIN / "gunicorn", f"--bind=127.0.0.1:{PORT[project]}", "--workers=1", "--threads=16", "--timeout=0",
        "--keep-alive=600", "--limit-request-line=0", "--no-control-socket",
        f"--access-logfile={LOG}/{project}.access.log", "--access-logformat=%(t)s %(m)s %(U)s?%(q)s %(s)s %(M)sms %(a)s",
        f"lab_wsgi:load({entry!r}, {str(conf(project))!r})",
    ]  # fmt: skip
