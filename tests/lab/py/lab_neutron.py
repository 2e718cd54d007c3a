"""An ML2 mechanism driver that stands in for the agents. No packet ever moves."""

from neutron.services.trunk.drivers.base import DriverBase
from neutron_lib.callbacks import events, registry, resources
from neutron_lib.plugins import directory
from neutron_lib.plugins.ml2 import api
from neutron_lib.services.qos import base as qos
from neutron_lib.services.qos.constants import VALID_RULE_TYPES


class Trunks(DriverBase):
    is_loaded = True  # the trunk plugin does not start without a driver


class EveryQosRule(qos.DriverBase):
    def is_rule_supported(self, rule):
        return True


class BindEverything(api.MechanismDriver):
    def initialize(self):
        self._trunks = Trunks("lab", ("ovs",), ("vlan",), can_trunk_bound_port=True)
        self._qos = EveryQosRule("lab", ("ovs",), ("normal",), {kind: {} for kind in VALID_RULE_TYPES})
        for event in (events.AFTER_CREATE, events.AFTER_UPDATE):
            registry.subscribe(self._floating_ip_changed, resources.FLOATING_IP, event)

    @property
    def connectivity(self):
        return "l2"

    def bind_port(self, context):
        segment = context.segments_to_bind[0]
        context.set_binding(segment[api.ID], "ovs", {"port_filter": True}, status="ACTIVE")

    def _floating_ip_changed(self, resource, event, trigger, payload):
        """Do what an L3 agent would: a floating IP is ACTIVE while it has a port."""
        router_plugin = directory.get_plugin("L3_ROUTER_NAT")
        context = payload.context.elevated()
        address = router_plugin.get_floatingip(context, payload.resource_id)
        status = "ACTIVE" if address["port_id"] else "DOWN"
        if address["status"] != status:
            router_plugin.update_floatingip_status(context, address["id"], status)
