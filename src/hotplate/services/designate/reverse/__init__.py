"""Reverse DNS. It needs Neutron, which zones do not, so it is imported only when it is named."""
