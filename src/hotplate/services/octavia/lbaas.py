"""The names from when Neutron balanced loads. Heat now ignores them; here they are Octavia's types."""

from .health_monitor import HealthMonitor
from .listener import Listener
from .load_balancer import LoadBalancer
from .pool import Pool
from .pool_member import PoolMember


class OldLoadBalancer(LoadBalancer, name="OS::Neutron::LBaaS::LoadBalancer"):
    """An older name for OS::Octavia::LoadBalancer."""


class OldListener(Listener, name="OS::Neutron::LBaaS::Listener"):
    """An older name for OS::Octavia::Listener."""


class OldPool(Pool, name="OS::Neutron::LBaaS::Pool"):
    """An older name for OS::Octavia::Pool."""


class OldPoolMember(PoolMember, name="OS::Neutron::LBaaS::PoolMember"):
    """An older name for OS::Octavia::PoolMember."""


class OldHealthMonitor(HealthMonitor, name="OS::Neutron::LBaaS::HealthMonitor"):
    """An older name for OS::Octavia::HealthMonitor."""
