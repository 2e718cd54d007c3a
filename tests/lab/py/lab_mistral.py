"""Mistral's API with its engine beside it. Its own launcher takes a process for each, and one to watch them."""

import sys

import mistral.cmd  # noqa: F401  (chooses threads, which has to come first)
from mistral import config
from mistral.api import app
from mistral.engine import engine_server
from oslo_log import log


def application():
    config.parse_args(sys.argv[1:])
    log.setup(config.CONF, "Mistral")
    engine_server.get_oslo_service(setup_profiler=False).start()
    return app.setup_app()
