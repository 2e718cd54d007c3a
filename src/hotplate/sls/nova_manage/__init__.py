"""What only `nova-manage` can do, on a controller. Salt states use these; templates cannot."""
