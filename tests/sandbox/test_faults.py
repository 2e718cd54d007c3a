from urllib.parse import urlsplit

import pytest
import requests

NETWORK = {"network": {"name": "n"}}
FORMATS = {"name": "i", "disk_format": "raw", "container_format": "bare"}


def count(api):
    return len(api.list("network", "networks", name="n"))


def post(api):
    return api.request("POST", "network", "networks", json=NETWORK)


@pytest.mark.parametrize(("after", "made"), [(False, 0), (True, 1)])
def test_a_status_comes_before_or_after_the_work(sandbox, api, after, made):
    sandbox.fail("POST", "^/networks$", status=429, headers={"Retry-After": 2}, after=after)
    reply = post(api)
    assert (reply.status_code, reply.headers["retry-after"]) == (429, "2")
    assert "NeutronError" in reply.json()
    assert count(api) == made


def test_a_fault_skips_and_repeats_and_keeps_to_its_service(sandbox, api):
    sandbox.fail("*", "", status=500, service="compute", times=-1)
    sandbox.fail("POST", "networks", status=502, body="<html>proxy</html>", skip=1, times=2)
    replies = [post(api) for _ in range(4)]
    assert [reply.status_code for reply in replies] == [201, 502, 502, 201]
    assert (replies[1].text, replies[1].headers["Content-Type"]) == ("<html>proxy</html>", "text/html")
    assert api.request("GET", "compute", "limits").status_code == 500
    sandbox.clear_faults()
    assert api.request("GET", "compute", "limits").ok


def test_a_dropped_reply_comes_after_the_work(sandbox, api):
    sandbox.clear_requests()
    sandbox.fail("POST", "networks", drop_reply=True)
    with pytest.raises(requests.ConnectionError):
        post(api)
    assert count(api) == 1
    assert sandbox.requests() == [("network", "POST", "/networks", 0), ("network", "GET", "/networks", 200)]


def test_a_delay_longer_than_the_client_waits_is_a_time_out(sandbox, api):
    sandbox.fail("POST", "networks", delay=600)
    with pytest.raises(requests.ReadTimeout):
        api.http.post(
            api.roots["network"] + "/networks",
            json=NETWORK,
            headers={"X-Auth-Token": api.token},
            timeout=0.01,
        )
    assert count(api) == 1


def test_a_late_create_is_invisible_until_released(sandbox, api):
    sandbox.fail("POST", "networks", late=True)
    with pytest.raises(requests.ConnectionError):
        post(api)
    sandbox.expire_tokens()
    assert count(api) == 0
    assert sandbox.release() == [201]
    assert count(api) == 1
    assert ("network", "GET", "/networks", 401) in sandbox.requests()


def test_lists_can_omit_what_a_get_finds(sandbox, api, boot):
    hidden, shown = boot("hidden"), boot("shown")
    sandbox.hide_from_lists(hidden.removeprefix("servers/"))
    assert [server["name"] for server in api.list("compute", "servers")] == ["shown"]
    sandbox.hide_from_lists()
    assert api.list("compute", "servers") == []
    assert api.one("compute", hidden) and api.one("compute", shown)


def test_pages_can_be_small_and_link_elsewhere(sandbox, api):
    sandbox.configure(page_size=2, foreign_links=True)
    first = api.get("compute", "flavors")
    link = urlsplit(first["flavors_links"][0]["href"])
    assert link.hostname == "elsewhere.invalid"
    last = api.call("GET", "compute", f"flavors?{link.query}")
    assert [flavor["id"] for flavor in first["flavors"] + last["flavors"]] == ["1", "2", "3"]
    assert "flavors_links" not in last


def test_only_the_named_server_goes_to_error(sandbox, api, boot):
    sandbox.fail_server("^bad$", "The rack is on fire.")
    servers = [boot("good"), boot("bad"), boot("bad")]
    sandbox.settle()
    found = [api.one("compute", server) for server in servers]
    assert [server["status"] for server in found] == ["ACTIVE", "ERROR", "ACTIVE"]
    assert found[1]["fault"]["message"] == "The rack is on fire."


def test_a_volume_and_an_import_can_fail(sandbox, api):
    sandbox.fail_volume()
    sandbox.fail_import(message="Out of disk")
    volume = api.post("volume", "volumes", {"volume": {"size": 1}})["volume"]["id"]
    image = "images/" + api.post("image", "images", FORMATS)["id"]
    api.post(
        "image", f"{image}/import", {"method": {"name": "web-download", "uri": "http://example.invalid/i"}}
    )
    sandbox.settle()
    assert api.one("volume", f"volumes/{volume}")["status"] == "error"
    found = api.one("image", image)
    assert (found["status"], found["os_glance_failed_import"]) == ("queued", "file")
    assert [task["message"] for task in api.list("image", f"{image}/tasks")] == ["Out of disk"]


def test_web_download_can_be_withheld(sandbox, api):
    sandbox.configure(web_download=False)
    assert "web-download" not in api.one("image", "info/import")["value"]
    image = api.post("image", "images", FORMATS)["id"]
    method = {"method": {"name": "web-download", "uri": "http://example.invalid/i"}}
    assert api.request("POST", "image", f"images/{image}/import", json=method).status_code == 400


def test_a_console_is_read_as_nova_gives_it_or_not_at_all(sandbox, api, boot):
    def read(**options):
        return api.request("POST", "compute", f"{server}/action", json={"os-getConsoleOutput": options})

    server = boot()
    assert read().status_code == 409
    sandbox.write_console(server.removeprefix("servers/"), "one\r\n\x1b[0mé\n")
    assert read().json() == {"output": "one\n[0m\ufffd\ufffd\n"}
    assert [read(length=length).json()["output"] for length in (1, 2, -1)] == ["", *["[0m\ufffd\ufffd\n"] * 2]
    sandbox.configure(console=False)
    assert read().status_code == 501


def test_the_log_is_bounded(sandbox, api):
    sandbox.configure(log_size=3)
    for _ in range(5):
        count(api)
    assert len(sandbox.requests()) == 3


def test_a_mistaken_fault_is_refused(sandbox):
    with pytest.raises(TypeError, match="page_size"):
        sandbox.configure(pagesize=1)
    with pytest.raises(ValueError, match="needs a status"):
        sandbox.fail("GET", "servers")
