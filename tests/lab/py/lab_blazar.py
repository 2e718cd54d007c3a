"""Blazar's API and manager in one process. As a program, it makes the tables and the hosts.

Blazar's own plugins share out the hosts. What they would then ask of Nova and Placement goes nowhere, so that a
lease takes no host from other tests, and makes no aggregate, flavor or server group.
"""

import sys
import threading
import time
from types import SimpleNamespace
from unittest.mock import MagicMock

from blazar import config  # noqa: F401 (it declares the options)
from oslo_config import cfg

HOSTS = 24
HOST = {"vcpus": 16, "memory_mb": 65536, "local_gb": 1000, "cpu_info": "", "hypervisor_version": 1}


def leave_nova_alone():
    from blazar.plugins.instances.instance_plugin import VirtualInstancePlugin
    from blazar.utils.openstack import nova, placement

    pool = SimpleNamespace(id=0)
    client = MagicMock(**{"servers.list.return_value": []})
    nova.BlazarNovaClient = placement.BlazarPlacementClient = lambda **options: client
    nova.ReservationPool = lambda: MagicMock(
        **{"create.return_value": pool, "get_computehosts.return_value": []}
    )
    VirtualInstancePlugin._create_resources = lambda self, reservation: (
        SimpleNamespace(id=reservation["reservation_id"]),
        None,
        pool,
    )


def application():
    from blazar.api.v1 import app
    from blazar.manager import service
    from blazar.notification import notifier
    from blazar.utils.service import prepare_service

    cfg.CONF(sys.argv[1:], project="blazar")
    prepare_service()
    notifier.init()
    leave_nova_alone()
    manager = service.ManagerService()
    manager._server.start()

    def keep_time():
        while True:
            time.sleep(service.EVENT_INTERVAL)
            try:
                manager._process_events()
            except Exception:  # such as while a reset empties the tables
                service.LOG.exception("events were not processed")

    threading.Thread(target=keep_time, daemon=True).start()
    return app.make_app()


def make_database():
    from blazar.db import api
    from blazar.db.migration import cli

    sys.argv += ["upgrade", "head"]
    cli.main()
    for number in range(1, HOSTS + 1):
        names = dict.fromkeys(("hypervisor_hostname", "service_name"), f"reserved{number}")
        api.host_create(
            {
                "id": str(number),
                "hypervisor_type": "lab",
                "availability_zone": "",
                "trust_id": "",
                **names,
                **HOST,
            }
        )


if __name__ == "__main__":
    make_database()
