"""Aodh: alarms."""

from hotplate.cloud import Service

AODH = Service("Aodh", "alarm", "/v2", probe="alarms")
