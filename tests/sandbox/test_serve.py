import json
import signal
import subprocess
import sys
import threading

import pytest
import requests
import yaml

from hotplate.sandbox.server import Server
from tests.support.api import Api
from tests.support.world import LAB_DIR, run_cli


@pytest.fixture
def server(sandbox):
    with Server(sandbox.store) as listening:
        threading.Thread(target=listening.serve_forever, args=[0.01]).start()
        yield listening
        listening.shutdown()


def test_it_answers_over_http(sandbox, server):
    assert server.server_address[0] == "127.0.0.1"
    api = Api(sandbox.settings(origin=server.origin)["auth"])
    api.put("swift", "box")
    api.put("swift", "box/o", data=iter([b"in ", b"chunks"]))
    assert api.http.put(f"{server.origin}/lacking", data=b"unread").status_code == 404
    assert api.request("GET", "swift", "box/o").content == b"in chunks"
    sandbox.fail("GET", "/box", drop_reply=True)
    with pytest.raises(requests.ConnectionError):
        api.request("GET", "swift", "box/o")


def test_a_port_in_use_is_a_clear_error(server):
    ran = run_cli("sandbox", "serve", "--port", server.server_address[1])
    assert (ran.code, ran.out) == (1, "")
    assert "Address already in use" in ran.err and "--port" in ran.err


LISTS = {
    "server list": "made-here",
    "server show made-here": "ACTIVE",
    "network list": "private",
    "port list": "fa:16:3e",
    "image list": "cirros",
    "volume list": "disk",
    "container list": "box",
}


@pytest.mark.real
def test_the_openstack_command_lists_what_was_made(sandbox, api, boot, tmp_path):
    boot("made-here")
    api.post("volume", "volumes", {"volume": {"name": "disk", "size": 1}})
    api.put("swift", "box")
    sandbox.settle()
    command = [sys.executable, "-m", "hotplate", "sandbox", "serve"]
    with (
        (tmp_path / "clouds.yaml").open("w") as clouds,
        subprocess.Popen(command, stdout=clouds, stderr=subprocess.PIPE, text=True) as serving,
    ):
        try:
            assert "Serving" in serving.stderr.readline()
            assert set(yaml.safe_load((tmp_path / "clouds.yaml").read_text())["clouds"]) == {
                "sandbox",
                "sandbox-demo",
            }
            for words, expected in LISTS.items():
                client = [
                    LAB_DIR / "venv/bin/openstack",
                    "--os-cloud",
                    "sandbox",
                    *words.split(),
                    "-f",
                    "json",
                ]
                ran = subprocess.run(client, capture_output=True, text=True, timeout=180)
                assert ran.returncode == 0, f"{words}: {ran.stderr}"
                assert json.loads(ran.stdout) and expected in ran.stdout, words
        finally:
            serving.send_signal(signal.SIGINT)
        assert (serving.stderr.read(), serving.wait()) == ("", 0)
