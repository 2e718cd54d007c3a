"""Usage: lab_heat_types.py HEAT_CONF  Prints each of Heat's types with its status.

Heat's API lists only those that are not hidden, and whose service is in the catalog.
"""

import sys

from heat.engine import environment, resources
from oslo_config import cfg

cfg.CONF(["--config-file", sys.argv[1]], project="heat")
for name, info in sorted(resources.global_env().registry._registry.items()):
    if isinstance(info, environment.ClassResourceInfo):
        print(name, info.value.support_status.status.lower())
    elif isinstance(info, environment.TemplateResourceInfo):
        print(name, "supported")
