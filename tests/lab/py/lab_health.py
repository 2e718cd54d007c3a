"""The amphorae's health checks. Usage: lab_health.py CONFIG_FILE FOLDER PORT

Their findings go to Octavia's own code for heartbeats, which writes the statuses. The file FOLDER/SERVER_ID
says how a server answers: `up`, `down`, or `port N` to probe 127.0.0.1:N. The port only tells that this runs.
"""

import http.client
import socket
import ssl
import sys
import time
import traceback
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from octavia.amphorae.drivers.health.heartbeat_udp import UpdateHealthDb
from octavia.common import config
from octavia.db import api as database
from sqlalchemy import text

BUSY_SECONDS, IDLE_SECONDS = 0.25, 1
# Every member of each balancer that has a monitor.
MEMBERS = text("""
    SELECT m.id, m.ip_address, m.subnet_id, m.project_id, m.enabled, m.weight, m.operating_status,
           m.pool_id, p.load_balancer_id, h.enabled AS monitored, h.type, h.delay, h.timeout,
           h.rise_threshold, h.fall_threshold, h.http_method, h.url_path, h.expected_codes
    FROM member m JOIN pool p ON p.id = m.pool_id LEFT JOIN health_monitor h ON h.pool_id = p.id
    WHERE p.load_balancer_id IN (SELECT load_balancer_id FROM pool JOIN health_monitor ON pool_id = pool.id)
""")
SERVER = text("""
    SELECT i.uuid, i.vm_state, i.task_state
    FROM neutron.ipallocations a JOIN neutron.ports p ON p.id = a.port_id
    JOIN nova_cell1.instances i ON i.uuid = CONVERT(p.device_id USING utf8mb3) COLLATE utf8mb3_general_ci
    WHERE a.ip_address = :address AND (a.subnet_id = :subnet OR p.project_id = :project) AND i.deleted = 0
    ORDER BY a.subnet_id = :subnet DESC
""")
AMPHORA = text("SELECT id FROM amphora WHERE load_balancer_id = :id AND status = 'ALLOCATED'")
LISTENERS = text("SELECT id FROM listener WHERE load_balancer_id = :id AND enabled")
STATUSES = {
    "UP": "ONLINE",
    "DOWN": "ERROR",
    "DRAIN": "DRAINING",
    "MAINT": "OFFLINE",
    "no check": "NO_MONITOR",
}


@dataclass
class Check:
    """As in HAProxy, the first probe decides, and it then takes several in a row to change the verdict."""

    is_up: bool | None = None
    against: int = 0
    due: float = 0

    def note(self, member, answered):
        self.against = 0 if answered == self.is_up else self.against + 1
        if self.is_up is None or self.against >= (
            member.rise_threshold if answered else member.fall_threshold
        ):
            self.is_up, self.against = answered, 0
        self.due = time.monotonic() + member.delay


def is_expected(status, codes):
    ranges = ([int(code) for code in entry.split("-")] for entry in codes.split(","))
    return any(ends[0] <= status <= ends[-1] for ends in ranges)


def probe(member, port):
    place = {"host": "127.0.0.1", "port": port, "timeout": member.timeout or 1}
    try:
        if member.type == "HTTPS":
            connection = http.client.HTTPSConnection(**place, context=ssl._create_unverified_context())
        else:
            connection = http.client.HTTPConnection(**place)
        with closing(connection):
            connection.connect()
            if not member.type.startswith("HTTP"):
                return True
            connection.request(member.http_method or "GET", member.url_path or "/")
            return is_expected(connection.getresponse().status, member.expected_codes or "200")
    except (OSError, http.client.HTTPException):
        return False


def answers(member, server, folder):
    if server is None:
        return True
    try:
        words = (folder / server.uuid).read_text().split()
    except FileNotFoundError:
        return server.vm_state == "active" and not (server.task_state or "").startswith(("rebuild", "resize"))
    if len(words) == 2 and words[0] == "port" and words[1].isdecimal():
        return probe(member, int(words[1]))
    return words == ["up"]


def verdict(member, check):
    if not member.enabled:
        return "MAINT"
    if not check:
        return "no check"
    return "DOWN" if not check.is_up else "UP" if member.weight else "DRAIN"


def heartbeat(session, balancer, members, verdicts):
    pools = defaultdict(lambda: {"status": "DOWN", "members": {}})
    for member in members:
        pool = pools[f"{member.pool_id}:listener"]
        pool["members"][member.id] = verdicts[member.id]
        if verdicts[member.id] in ("UP", "no check"):
            pool["status"] = "UP"
    listeners = {row.id: {"status": "OPEN"} for row in session.execute(LISTENERS, {"id": balancer})}
    for amphora in session.execute(AMPHORA, {"id": balancer}).all():
        message = {
            "id": amphora.id,
            "ver": 2,
            "listeners": listeners,
            "pools": pools,
            "recv_time": time.time(),
        }
        UpdateHealthDb().update_health(message, "127.0.0.1")


def one_round(session, checks, folder, threads):
    members = session.execute(MEMBERS).all()
    checks = {each.id: checks.get(each.id, Check()) for each in members if each.enabled and each.monitored}
    due = [each for each in members if each.id in checks and checks[each.id].due <= time.monotonic()]
    places = ({"address": m.ip_address, "subnet": m.subnet_id or "", "project": m.project_id} for m in due)
    servers = [session.execute(SERVER, place).first() for place in places]
    for member, answered in zip(due, threads.map(answers, due, servers, [folder] * len(due)), strict=True):
        checks[member.id].note(member, answered)
    verdicts = {each.id: verdict(each, checks.get(each.id)) for each in members}
    for balancer in {m.load_balancer_id for m in members if STATUSES[verdicts[m.id]] != m.operating_status}:
        heartbeat(session, balancer, [m for m in members if m.load_balancer_id == balancer], verdicts)
    return checks


def main(config_file, folder, port):
    config.init(["--config-file", config_file])
    Path(folder).mkdir(parents=True, exist_ok=True)
    checks = {}
    with socket.create_server(("127.0.0.1", int(port))) as door, ThreadPoolExecutor(16) as threads:
        while True:
            try:
                with database.get_session() as session:
                    checks = one_round(session, checks, Path(folder), threads)
            except Exception:  # a reset takes the tables away for a moment
                traceback.print_exc(limit=-1)
                checks = {}
            door.settimeout(BUSY_SECONDS if checks else IDLE_SECONDS)
            try:
                door.accept()[0].close()
            except TimeoutError:
                continue


if __name__ == "__main__":
    main(*sys.argv[1:])
