"""Zaqar's API. Its own entry point looks for the settings in the standard places only."""

import sys

from oslo_config import cfg
from oslo_log import log
from zaqar import bootstrap


def application():
    log.register_options(cfg.CONF)
    cfg.CONF(sys.argv[1:], project="zaqar")
    log.setup(cfg.CONF, "zaqar")
    return bootstrap.Bootstrap(cfg.CONF).transport.app
