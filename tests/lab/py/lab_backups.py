"""Cinder's backup manager without os-brick, which needs sudo. A volume's file is opened where it lies."""

from unittest import mock

from cinder.backup import manager
from cinder.volume import volume_utils

volume_utils.brick_get_connector_properties = lambda *args, **kwargs: {}


class Manager(manager.BackupManager):
    def _connect_device(self, conn):
        return {"conn": conn, "device": {"path": conn["data"]["device_path"]}, "connector": mock.Mock()}
