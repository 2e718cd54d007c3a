"""One of Swift's servers, kept away from /etc/swift and syslog. Usage: lab_swift.py KIND CONFIG_FILE"""

import logging
import pathlib
import sys

from swift.common import utils

kind, config = sys.argv[1], pathlib.Path(sys.argv[2])
etc, log = config.with_name("swift"), config.parent.with_name("log")


class Log(logging.Handler):
    """Takes the place of syslog, which Swift has no option to turn off."""

    def __init__(self, **syslog_options):
        super().__init__()

    def emit(self, record):
        name = "swift.access" if record.name == "proxy-access" else config.stem
        with open(log / f"{name}.log", "a") as file:
            print(self.format(record), file=file)


getattr(utils, "logs", utils).ThreadSafeSysLogHandler = Log  # Zed has no such module
utils.set_swift_dir(str(etc))

from swift.common import ring, wsgi  # noqa: E402 (they read swift.conf on import)

if kind == "proxy":
    for name in ("account", "container", "object"):
        port = int(utils.readconf(str(config.with_stem(f"swift-{name}")), f"app:{name}-server")["bind_port"])
        builder = ring.RingBuilder(part_power=4, replicas=1, min_part_hours=0)
        builder.add_dev(
            {"region": 1, "zone": 1, "ip": "127.0.0.1", "port": port, "device": "disk", "weight": 1}
        )
        builder.rebalance()
        builder.get_ring().save(str(etc / f"{name}.ring.gz"))

sys.exit(wsgi.run_wsgi(str(config), f"{kind}-server"))
