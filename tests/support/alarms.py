"""What calls a scaling policy in real life: the lab's Aodh, and Prometheus Alertmanager."""

import contextlib
import json
import queue
import re
import subprocess
import threading
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests

from tests.support.api import eventually
from tests.support.world import LAB_DIR

ALERTMANAGER = LAB_DIR / "alertmanager/usr/bin/prometheus-alertmanager"


def fire_alarm(api, alarm_id, state="alarm"):
    """The lab's Aodh then POSTs to the alarm's actions for that state, a moment after this returns."""
    api.put("alarming", f"alarms/{alarm_id}/state", state)


class Alertmanager:
    def __init__(self, url):
        self._url, self._http = url, requests.Session()
        self._http.trust_env = False

    def fire(self, name="load"):
        self._post(name, timedelta(hours=1))

    def resolve(self, name="load"):
        """The webhook hears of it only if it has heard of the alert, so wait for that first."""
        self._post(name, timedelta())

    def _post(self, name, lasting):
        now = datetime.now(timezone.utc)
        times = {"startsAt": (now - timedelta(minutes=1)).isoformat(), "endsAt": (now + lasting).isoformat()}
        alerts = [{"labels": {"alertname": name}, **times}]
        self._http.post(f"{self._url}/api/v2/alerts", json=alerts, timeout=60).raise_for_status()


@contextlib.contextmanager
def alertmanager(folder, webhook_url):
    """A real one on loopback, with no cluster. It sends each alert to the URL once, and once more when resolved."""
    assert ALERTMANAGER.exists(), "the lab's option --aodh brings Alertmanager"
    route = {"receiver": "hook", "group_by": ["alertname"], "group_wait": "0s", "group_interval": "1s"}
    receiver = {"name": "hook", "webhook_configs": [{"url": webhook_url, "send_resolved": True}]}
    config, log = folder / "alertmanager.yml", folder / "alertmanager.log"
    config.write_text(json.dumps({"route": route, "receivers": [receiver]}))
    flags = {
        "config.file": config,
        "storage.path": folder / "alertmanager",
        "web.listen-address": "127.0.0.1:0",
        "web.external-url": "http://127.0.0.1",
        "cluster.listen-address": "",
    }
    with log.open("w") as output:
        command = [ALERTMANAGER, *(f"--{name}={value}" for name, value in flags.items())]
        process = subprocess.Popen(command, stdout=output, stderr=output, env={})

    def listening():
        assert process.poll() is None, log.read_text()
        return re.search(r'"Listening on" address=(\S+)\n', log.read_text())

    try:
        yield Alertmanager(f"http://{eventually(listening)[1]}")
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def webhook():
    """Gives a URL on loopback, and a function that waits for the next POST under it: its path, headers and JSON."""
    calls = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()
            calls.put((self.path, self.headers, body))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", lambda: calls.get(timeout=120)
        finally:
            server.shutdown()
