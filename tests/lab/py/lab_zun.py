"""Zun's API and compute manager in one process. As a program, it makes the tables and the host.

Containers get real ports and volumes, and run nothing. No image is pulled, and `lab-missing` is one that does not
exist. The host has no limits and is kept out of Placement, where Nova's scheduler would meet it.
"""

import contextlib
import sys
import threading
from types import SimpleNamespace

import oslo_messaging
from zun import objects
from zun.common import consts, context, exception, rpc_service, service, utils
from zun.conf import CONF
from zun.container import driver
from zun.network.neutron import NeutronAPI
from zun.volume.cinder_api import CinderAPI


class Driver(driver.BaseDriver, driver.ContainerDriver):
    def pull_image(self, context, repo, tag, policy, driver_name, registry=None):
        if repo == "lab-missing":
            raise exception.ImageNotFound(image=repo)
        return {"driver": driver_name, "path": None}, True

    def read_tar_image(self, image):
        pass

    def create(self, context, container, image, requested_networks, requested_volumes):
        container.container_id, container.addresses = container.uuid, {}
        container.hostname = container.hostname or container.uuid[-12:]
        for network in requested_networks:
            self.network_attach(context, container, network)
        return self._become(context, container, consts.CREATED)

    def _become(self, context, container, status):
        container.status = status
        container.save(context)
        return container

    def start(self, context, container):
        return self._become(context, container, consts.RUNNING)

    def stop(self, context, container, timeout):
        return self._become(context, container, consts.STOPPED)

    def show(self, context, container):
        return container

    def update(self, context, container):
        pass

    def delete(self, context, container, force):
        for network in list(container.addresses or ()):
            self.network_detach(context, container, network)

    def network_attach(self, context, container, requested):
        addresses, _ = NeutronAPI(context).create_or_update_port(
            container,
            requested["network"],
            requested,
            "compute:kuryr",
            container.security_groups or None,
            True,
        )
        container.addresses = {**container.addresses, requested["network"]: addresses}
        container.save(context)

    def network_detach(self, context, container, network):
        entries = container.addresses[network]
        own = {entry["port"] for entry in entries if not entry["preserve_on_delete"]}
        NeutronAPI(context).delete_or_unbind_ports({entry["port"] for entry in entries}, own)
        container.addresses = {key: value for key, value in container.addresses.items() if key != network}
        container.save(context)

    def attach_volume(self, context, mapping):
        cinder = CinderAPI(context)
        cinder.reserve_volume(mapping.cinder_volume_id)
        cinder.attach(mapping.cinder_volume_id, "/dev/null", CONF.host, mapping.container_uuid)

    def detach_volume(self, context, mapping):
        CinderAPI(context).detach(mapping)


class Host:
    """In place of the scheduler, the resource tracker and Placement."""

    compute_node = SimpleNamespace(cpus=1000, mem_total=2**30)

    def select_destinations(self, context, containers, extra_specs):
        return [{"host": CONF.host, "limits": {}}]

    def container_claim(self, context, container, *rest):
        container.host = CONF.host
        container.save(context)
        return contextlib.nullcontext()

    def container_update_claim(self, *arguments):
        return contextlib.nullcontext()

    def remove_usage_from_container(self, *arguments):
        pass

    delete_allocation_for_container = remove_usage_from_container


def application():
    from zun.scheduler.client import query, report

    query.SchedulerClient = report.SchedulerReportClient = Host
    driver.load_container_driver = driver.load_capsule_driver = lambda name=None: Driver()
    utils.spawn_n = lambda work: threading.Thread(target=work, daemon=True).start()

    from zun.compute.manager import Manager
    from zun.wsgi.api import application

    CONF.set_override("cpu_allocation_ratio", 1, "compute")
    CONF.set_override("ram_allocation_ratio", 1, "compute")
    manager = Manager()
    manager._resource_tracker = Host()
    oslo_messaging.get_rpc_server(
        oslo_messaging.get_rpc_transport(CONF),
        oslo_messaging.Target(topic=CONF.compute.topic, server=CONF.host),
        [manager],
        executor="threading",
        serializer=rpc_service._init_serializer(),
    ).start()
    return application


def make_database():
    from zun.db import migration

    service.prepare_service(sys.argv)
    migration.upgrade("head")
    admin = context.get_admin_context()
    host = objects.ZunService(admin, host=CONF.host, binary="zun-compute", availability_zone="nova")
    host.create()
    host.report_state_up()


if __name__ == "__main__":
    make_database()
