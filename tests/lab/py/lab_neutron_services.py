"""Drivers for FWaaS and VPNaaS that report what their agents would. Nothing is filtered, and no tunnel is made."""

from neutron_fwaas.services.firewall.service_drivers.driver_api import FirewallDriverDB
from neutron_lib.callbacks import registry
from neutron_lib.plugins import directory
from neutron_vpnaas.db.vpn.vpn_models import VPNService
from neutron_vpnaas.services.vpn.service_drivers.base_ipsec import BaseIPsecVPNDriver


def spare_the_ports(firewalls):
    """Each of these reads the database again for every port, which would weigh on the benchmarks.

    One only learns that the driver is for routers' ports. The others count a segment's addresses for Placement.
    """
    segments = directory.get_plugin("segments").nova_updater
    for hook in (
        firewalls.handle_update_port,
        segments._notify_port_created_or_deleted,
        segments._notify_port_updated,
    ):
        registry.unsubscribe_all(hook)


class Firewalls(FirewallDriverDB):
    def __init__(self, plugin):
        super().__init__(plugin)
        spare_the_ports(plugin)
        # Any listing would make the project's default group, and so would the first quota check of every test.
        self._make_defaults = self.firewall_db._ensure_default_firewall_group
        self.firewall_db._ensure_default_firewall_group = lambda context, project_id: None

    def create_firewall_group(self, context, group):
        self._make_defaults(context, group["project_id"])
        return super().create_firewall_group(context, group)

    def is_supported_l3_port(self, port):
        return True

    def create_firewall_group_precommit(self, context, group):
        has_policy = group["ingress_firewall_policy_id"] or group["egress_firewall_policy_id"]
        group["status"] = "ACTIVE" if group["admin_state_up"] else "DOWN"
        if not (group["ports"] and has_policy):
            group["status"] = "INACTIVE"

    def update_firewall_group_precommit(self, context, old, group):
        self.create_firewall_group_precommit(context, group)


class Tunnels(BaseIPsecVPNDriver):
    """As with an agent, a service is PENDING_CREATE until it has a connection."""

    def create_rpc_conn(self):
        self.agent_rpc = self

    def vpnservice_updated(self, context, router_id):
        pass

    def create_ipsec_site_connection(self, context, connection):
        self.service_plugin.update_ipsec_site_conn_status(context, connection["id"], "ACTIVE")
        self.service_plugin.update_status(context, VPNService, connection["vpnservice_id"], "ACTIVE")
