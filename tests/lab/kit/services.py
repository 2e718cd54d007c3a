"""The services that always run. Each option adds its own to these tables."""

from kit.places import BIN, COMPUTES, HERE, MY_CNF, PORT, USER, api, conf, tool

RABBITMQ = "/usr/lib/rabbitmq/bin/rabbitmq-server"
DEBIAN = {
    "mariadb-server": "/usr/sbin/mariadbd",
    "mariadb-client": "/usr/bin/mariadb-dump",
    "rabbitmq-server": RABBITMQ,
    "memcached": "/usr/bin/memcached",
    "qemu-utils": "/usr/bin/qemu-img",
}
SERVICES = {
    "mariadb": ["mariadbd", MY_CNF, f"--user={USER}"],
    "memcached": [
        "memcached",
        "-l",
        "127.0.0.1",
        "-p",
        PORT["memcached"],
        "-U",
        0,
        "-t",
        1,
        "-m",
        256,
        "-u",
        USER,
    ],
    "epmd": ["epmd"],
    "rabbitmq": [RABBITMQ],
    **{name: api(name) for name in ("keystone", "placement", "glance", "neutron", "cinder")},
    "nova": api("nova", "osapi_compute"),
    **{
        name: tool(name) for name in ("nova-conductor", "nova-scheduler", "cinder-scheduler", "cinder-volume")
    },
    **{host: [BIN / "python", HERE / "py/lab_nova.py", "--config-file", conf(host)] for host in COMPUTES},
}
# The command that makes the tables of a database. It runs on first use, so that a lab without it does not wait.
SCHEMA = {}
# The type and path of the services that are in the catalog only while they run.
CATALOG = {}
# A request that an API answers once it is ready. `{}` is the project's id.
PROBE = {
    "keystone": "/v3/auth/tokens",
    "placement": "/resource_providers",
    "glance": "/v2/images",
    "neutron": "/v2.0/networks",
    "cinder": "/v3/{}/types",
    "nova": "/v2.1/flavors",
}
# The RPC workers, each with the queue that it consumes once it is ready.
QUEUE = {
    "nova-conductor": "conductor",
    "nova-scheduler": "scheduler",
    "cinder-scheduler": "cinder-scheduler",
    "cinder-volume": "cinder-volume.controller@files",
    **{host: f"compute.{host}" for host in COMPUTES},
}
