"""As the lab's own `lab_octavia.py`, for an Octavia that still uses python-neutronclient."""

import types

from octavia.certificates.manager import noop
from octavia.common import clients
from octavia.compute.drivers.noop_driver import driver


def _give(port_id, device_id):
    neutron = clients.NeutronAuth.get_neutron_client(region=None)
    return neutron.update_port(port_id, {"port": {"device_id": device_id}})["port"]


class Compute(driver.NoopComputeDriver):
    def attach_network_or_port(self, compute_id, network_id=None, ip_address=None, port_id=None):
        port = _give(port_id, compute_id)
        return types.SimpleNamespace(port_id=port_id, net_id=port["network_id"], fixed_ips=port["fixed_ips"])

    def detach_port(self, compute_id, port_id):
        _give(port_id, "")


class Certificates(noop.NoopCertManager):
    def generate_cert_key_pair(self, **request):
        return types.SimpleNamespace(certificate=self.local_cert.certificate.encode(), private_key=b"")
