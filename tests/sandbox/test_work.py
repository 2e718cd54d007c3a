"""Changes that take time, and what only the sandbox can be asked quickly."""

from hotplate.sandbox import work


def statuses(api, server, times):
    return [(api.one("compute", server) or {}).get("status") for _ in range(times)]


def test_a_change_takes_more_than_one_poll(api, boot):
    server = boot()
    assert statuses(api, server, 2) == ["BUILD", "ACTIVE"]
    api.delete("compute", server)
    assert statuses(api, server, 3) == ["ACTIVE", None, None]
    assert api.list("network", "ports", device_id=server.removeprefix("servers/")) == []


def test_a_filtered_list_counts_as_a_poll(api, boot):
    boot(tags=["t"])
    assert [len(api.list("compute", "servers", tags="t", status="ACTIVE")) for _ in range(2)] == [0, 1]


def test_work_can_be_slow_or_stall(sandbox, api, boot):
    sandbox.configure(polls=3, stalled=True)
    server = boot()
    assert statuses(api, server, 4) == ["BUILD"] * 4
    sandbox.configure(stalled=False)
    assert statuses(api, server, 3) == ["BUILD", "BUILD", "ACTIVE"]


def test_a_client_that_does_not_wait_is_refused_once(api, boot):
    suspend = ("POST", "compute", f"{boot()}/action")
    assert [api.request(*suspend, json={"suspend": None}).status_code for _ in range(2)] == [409, 202]


def test_work_that_nobody_watches_ends_by_itself(api, boot, monkeypatch):
    monkeypatch.setattr(work, "UNWATCHED_SECONDS", 0)
    assert api.request("POST", "compute", f"{boot()}/action", json={"suspend": None}).status_code == 202


def test_anti_affinity_runs_out_of_hosts(sandbox, api, boot):
    group = api.post(
        "compute", "os-server-groups", {"server_group": {"name": "g", "policies": ["anti-affinity"]}}
    )
    servers = [boot(hints={"group": group["server_group"]["id"]}) for _ in range(3)]
    sandbox.settle()
    hosts = [api.one("compute", server)["OS-EXT-SRV-ATTR:host"] for server in servers]
    assert (set(hosts[:2]), hosts[2]) == ({"compute1", "compute2"}, None)
    assert api.one("compute", servers[2])["fault"]["message"].startswith("No valid host")


def test_a_boot_volume_goes_with_its_server_only_if_asked(sandbox, api, boot):
    [image] = api.list("image", "images")
    new = {"destination_type": "volume", "volume_size": 1}
    root = {
        **new,
        "boot_index": 0,
        "source_type": "image",
        "uuid": image["id"],
        "delete_on_termination": True,
    }
    server = boot(imageRef="", block_device_mapping_v2=[root, {**new, "source_type": "blank"}])
    sandbox.settle()
    assert api.one("compute", server)["image"] == ""
    assert [volume["status"] for volume in api.list("volume", "volumes/detail")] == ["in-use"] * 2
    api.delete("compute", server)
    sandbox.settle()
    assert [(left["status"], left["bootable"]) for left in api.list("volume", "volumes/detail")] == [
        ("available", "false")
    ]
    assert api.one("volume", f"os-quota-sets/{api.project_id}?usage=true")["volumes"]["in_use"] == 1


def test_projects_do_not_see_each_other(api, member, boot):
    server = boot()
    assert member.one("compute", server) is None
    assert [network["name"] for network in member.list("network", "networks")] == ["public"]
    member.post("network", "networks", {"network": {"name": "demo's"}})
    assert len(api.list("network", "networks")) == 3
