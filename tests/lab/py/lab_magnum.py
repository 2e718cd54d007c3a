"""A driver for Magnum that makes no machines, and so asks no discovery service or registry for anything."""

import contextlib
import threading

from magnum import objects
from magnum.common import context as contexts
from magnum.drivers.common import driver
from oslo_service import loopingcall

FINISHING = threading.Lock()


def finish(uuid):
    """What the conductor's own timer would do, up to ten seconds later."""
    from magnum.service.periodic import ClusterUpdateJob

    context = contexts.make_admin_context(all_tenants=True)
    contexts.set_ctx(context)
    with FINISHING, contextlib.suppress(loopingcall.LoopingCallDone):
        ClusterUpdateJob(context, objects.Cluster.get_by_uuid(context, uuid)).update_status()


class Driver(driver.Driver):
    provides = [{"server_type": "vm", "os": "ubuntu", "coe": "kubernetes"}]

    def update_cluster_status(self, context, cluster, use_admin_ctx=False):
        if not cluster.status.endswith("_IN_PROGRESS"):
            return
        is_doomed = cluster.status == "CREATE_IN_PROGRESS" and "lab_fail" in cluster.labels
        cluster.status = cluster.status.replace("IN_PROGRESS", "FAILED" if is_doomed else "COMPLETE")
        cluster.status_reason = cluster.labels["lab_fail"] if is_doomed else None
        cluster.api_address, cluster.coe_version = "https://192.0.2.10:6443", "v1.33.0"
        for group in cluster.nodegroups:
            first = 10 if group.role == "master" else 100
            group.node_addresses = [f"192.0.2.{first + number}" for number in range(group.node_count)]
            group.status = cluster.status
            group.save()
        cluster.save()

    def validate_master_resize(self, node_count):
        self.validate_master_size(node_count)

    def _begin(self, context, cluster, *arguments, **options):
        threading.Timer(0.7, finish, [cluster.uuid]).start()

    def _refuse(self, *arguments, **options):
        raise NotImplementedError

    create_cluster = update_cluster = resize_cluster = delete_cluster = _begin
    upgrade_cluster = create_nodegroup = update_nodegroup = delete_nodegroup = _refuse
    create_federation = update_federation = delete_federation = _refuse
