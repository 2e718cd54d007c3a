"""Cinder's backup service, with its posix driver."""

from kit.places import BIN, conf
from kit.settings import render

SERVICES = {"cinder-backup": [BIN / "cinder-backup", "--config-file", conf("cinder-backup")]}
QUEUE = {"cinder-backup": "cinder-backup.controller"}


def configure():
    render(conf("cinder-backup"), "common.conf", "cinder.conf", "cinder-backup.conf")
