"""Octavia's health checks, which the amphorae would make. It needs --octavia."""

from kit.places import BIN, DIR, HERE, PORT, claim_port, conf

claim_port("octavia-health", 40)

SERVICES = {
    "octavia-health": [
        BIN / "python",
        HERE / "py/lab_health.py",
        conf("octavia"),
        DIR / "data/health",
        PORT["octavia-health"],
    ]
}
