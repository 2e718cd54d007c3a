"""What Prometheus is told. No label names a project, a user or a stack."""

from prometheus_client import Counter, Gauge, Histogram

REQUESTS = Histogram(
    "hotplate_request_seconds",
    "Requests that were answered.",
    ["route", "status"],
    buckets=(0.01, 0.05, 0.25, 1, 5, 30),
)
OPERATIONS = Counter("hotplate_operations", "Operations that this process has ended.", ["action", "state"])
RUNNING = Gauge("hotplate_operations_running", "Operations that this process is carrying out.")
BUSY = Gauge("hotplate_stacks_busy", "Stacks that have, or wait for, a worker of any process.")
