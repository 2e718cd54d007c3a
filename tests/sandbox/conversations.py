"""Requests to Keystone, Glance, Cinder, Swift and Octavia, each with the status that a real cloud gives."""

import hmac
import time
from urllib.parse import urlsplit

from tests.sandbox.talk import NOTHING

PATCH = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
BYTES = {"Content-Type": "application/octet-stream"}
JSON = {"Accept": "application/json"}


def identity(talk):
    say, admin, name = talk.to("identity"), talk.to("identity", admin=True), talk.unique
    say(403, "GET projects")
    say(200, f"GET projects/{talk.project}")
    say(200, "GET auth/projects")
    say(403, "POST projects", {"project": {"name": f"{name}-a"}})
    admin(400, "POST projects", {"project": {}})
    admin(409, "POST projects", {"project": {"name": name.upper()}})
    project = admin(201, "POST projects", {"project": {"name": f"{name}-a", "tags": ["x"], "colour": "red"}})[
        "id"
    ]
    admin(200, f"PATCH projects/{project}", {"project": {"enabled": False, "description": "d"}})
    admin(200, f"GET projects?name={name}-a")
    say(403, f"GET projects/{project}")
    user = admin(201, "POST users", {"user": {"name": f"{name}-u", "email": "a@example.com"}})["id"]
    role = admin(201, "POST roles", {"role": {"name": f"{name}-r"}})["id"]
    admin(409, "POST roles", {"role": {"name": f"{name}-r"}})
    grant = f"projects/{project}/users/{user}/roles/{role}"
    for status, method in ((404, "HEAD"), (204, "PUT"), (204, "PUT"), (204, "HEAD")):
        admin(status, f"{method} {grant}")
    admin(200, f"GET role_assignments?user.id={user}&include_names=true")
    admin(200, f"GET projects/{project}/users/{user}/roles")
    admin(204, f"DELETE roles/{role}")
    admin(404, f"DELETE {grant}")
    admin(204, f"DELETE users/{user}")
    admin(204, f"DELETE projects/{project}")
    admin(404, f"GET projects/{project}")
    admin(200, "GET domains/default")
    credentials = f"users/{talk.world.api.user_id}/application_credentials"
    made = say(201, f"POST {credentials}", {"application_credential": {"name": "ci"}})
    say(409, f"POST {credentials}", {"application_credential": {"name": "ci"}})
    say(204, f"DELETE {credentials}/{made['id']}")


def images(talk):
    member, admin = talk.to("image"), talk.to("image", admin=True)

    def say(status, line, body=None, headers=None, **options):
        return member(status, line, body, headers={**JSON, **(headers or {})}, **options)

    def patch(status, op, name, *value):
        change = {"op": op, "path": f"/{name}", **dict(zip(["value"], value, strict=False))}
        say(status, f"PATCH {image}", [change], PATCH, without=["stores"])

    formats = {"disk_format": "raw", "container_format": "bare"}
    for status, wrong in (
        (403, {"visibility": "public"}),
        (403, {"status": "active"}),
        (403, {"os_glance_x": "1"}),
        (403, {"owner": "someone"}),
        (400, {"disk_format": "zip"}),
        (400, {"weight": 3}),
        (400, {"min_ram": "3"}),
    ):
        say(status, "POST images", wrong)
    made = say(201, "POST images", {"name": talk.unique, "tags": ["a"], "os_distro": "x", **formats})
    image = f"images/{made['id']}"
    say(409, "POST images", {"id": made["id"]})
    say(403, f"POST {image}/actions/deactivate")
    say(415, f"PATCH {image}", [])
    patch(409, "replace", "lacking", "1")
    patch(409, "remove", "lacking")
    patch(403, "remove", "name")
    patch(403, "replace", "size", 1)
    patch(200, "add", "os_distro", "y")
    patch(200, "replace", "disk_format", "qcow2")
    say(415, f"PUT {image}/file", None, BYTES, data=b"x" * 4096)
    say(200, f"GET {image}", ignore=("size", "virtual_size"))
    say(204, f"DELETE {image}")
    say(409, "POST images", {"id": made["id"]})
    image = "images/" + say(201, "POST images", {"name": talk.unique, "tags": ["a"], **formats})["id"]
    say(204, f"GET {image}/file")
    say(204, f"PUT {image}/file", None, BYTES, data=b"x" * 4096)
    say(409, f"PUT {image}/file", None, BYTES, data=b"x" * 4096)
    say(409, f"POST {image}/import", {"method": {"name": "web-download", "uri": "http://127.0.0.1:1/"}})
    patch(403, "replace", "disk_format", "iso")
    say(204, f"PUT {image}/tags/b")
    say(404, f"DELETE {image}/tags/c")
    say(200, f"GET images?owner={talk.project}&tag=b")
    say(200, f"GET images?owner={talk.project}&tag=c")
    say(400, f"GET images?marker={NOTHING}")
    say(400, "GET images?name=a:b")
    say(200, "GET images?name=eq:a:b")
    say(200, "GET images?colour=a:b")
    say(200, f"POST {image}/members", {"member": "friend"})
    say(409, f"POST {image}/members", {"member": "friend"})
    say(403, f"PUT {image}/members/friend", {"status": "accepted"})
    say(200, f"GET {image}/members")
    patch(200, "replace", "visibility", "private")
    say(403, f"GET {image}/members")
    say(204, f"POST {image}/actions/deactivate")
    say(403, f"GET {image}/file")
    patch(200, "replace", "protected", True)
    say(403, f"DELETE {image}")
    patch(200, "replace", "protected", False)
    say(204, f"DELETE {image}")
    say(403, "GET tasks")
    admin(404, f"GET tasks/{NOTHING}", headers=JSON)
    image = "images/" + say(201, "POST images", {"name": talk.unique, **formats})["id"]
    say(400, f"POST {image}/import", {"method": {"name": "web-download", "uri": "file:///etc/passwd"}})
    say(
        202,
        f"POST {image}/import",
        {"method": {"name": "web-download", "uri": "http://127.0.0.1:1/"}},
        compare=False,
    )
    # Glance lets go of its lock on the image in a later write than the one that reports the failure.
    talk.until("image", image, status="queued", os_glance_failed_import="file", os_glance_import_task=None)
    say(200, f"GET {image}", ignore=("os_glance_stage_host",))
    say(204, f"DELETE {image}")


def volumes(talk):
    say, admin = talk.to("volume"), talk.to("volume", admin=True)
    say(403, "POST types", {"volume_type": {"name": talk.unique}})
    kind = admin(200, "POST types", {"volume_type": {"name": talk.unique, "extra_specs": {"a": "b"}}})["id"]
    admin(409, "POST types", {"volume_type": {"name": talk.unique}})
    admin(200, f"POST types/{kind}/extra_specs", {"extra_specs": {"c": "d"}})
    admin(202, f"DELETE types/{kind}/extra_specs/a")
    admin(404, f"DELETE types/{kind}/extra_specs/a")
    admin(200, f"GET types/{kind}")
    say(200, f"GET types/{kind}")
    for status, wrong in (
        (400, {}),
        (400, {"size": 0}),
        (400, {"size": 1, "availability_zone": "moon"}),
        (400, {"size": 1, "imageRef": NOTHING}),
        (400, {"size": 1, "metadata": {"a": 1}}),
        (404, {"size": 1, "volume_type": "lacking"}),
        (404, {"size": 1, "snapshot_id": NOTHING}),
    ):
        say(status, "POST volumes", {"volume": wrong})
    admin(200, f"PUT os-quota-sets/{talk.project}", {"quota_set": {"gigabytes": 4}}, compare=False)
    say(413, "POST volumes", {"volume": {"size": 5}})
    volume_id = say(202, "POST volumes", {"volume": {"size": 1, "name": "v", "metadata": {"k": "v"}}})["id"]
    volume = f"volumes/{volume_id}"
    talk.until("volume", volume, status="available")
    say(200, 'GET volumes/detail?metadata={"k":"v"}')
    say(200, 'GET volumes?metadata={"k":"w"}')
    say(200, "GET volumes?description=ignored")
    say(400, "GET volumes?description=ignored", version="3.34")
    say(404, f"GET volumes?marker={NOTHING}")
    say(200, f"POST {volume}/metadata", {"metadata": {"l": "w"}})
    say(200, f"PUT {volume}", {"volume": {"description": "d", "metadata": {"m": "x"}}})
    say(400, f"POST {volume}/action", {"os-extend": {"new_size": 1}})
    say(413, f"POST {volume}/action", {"os-extend": {"new_size": 5}})
    say(202, f"POST {volume}/action", {"os-extend": {"new_size": 2}})
    talk.until("volume", volume, status="available", size=2)
    say(202, f"POST {volume}/action", {"os-retype": {"new_type": talk.unique}})
    talk.until("volume", volume, status="available", volume_type="__DEFAULT__")
    admin(202, f"DELETE types/{kind}/extra_specs/c")
    say(202, f"POST {volume}/action", {"os-retype": {"new_type": talk.unique}})
    talk.until("volume", volume, status="available", volume_type=talk.unique)
    say(202, f"POST {volume}/action", {"os-update_readonly_flag": {"readonly": True}})
    say(200, f"PUT {volume}/metadata", {"metadata": {"n": "y"}})
    say(200, f"GET {volume}")
    admin(200, f"GET {volume}")
    admin(400, f"DELETE types/{kind}")
    snapshot = "snapshots/" + say(202, "POST snapshots", {"snapshot": {"volume_id": volume_id}})["id"]
    talk.until("volume", snapshot, status="available")
    say(200, f"GET {snapshot}")
    assert say(200, f"GET os-quota-sets/{talk.project}?usage=true", compare=False)["gigabytes"]["in_use"] == 4
    say(400, f"DELETE {volume}")
    say(202, f"DELETE {snapshot}")
    talk.until("volume", snapshot)
    say(202, f"DELETE {volume}")
    talk.until("volume", volume)
    admin(202, f"DELETE types/{kind}")


def objects(talk):
    say = talk.to("swift")
    say(404, "PUT box/o")
    say(201, "PUT box", headers={"X-Container-Meta-Temp-URL-Key": "k", "X-Container-Meta-A": "b"})
    say(202, "PUT box")
    say(204, "POST box", headers={"X-Remove-Container-Meta-A": "x", "X-Container-Read": ".referrer:*, other"})
    say(201, "PUT box/a/b", data=b"one", headers={"If-None-Match": "*"}, shown=["Etag"])
    say(412, "PUT box/a/b", data=b"two", headers={"If-None-Match": "*"})
    say(400, "PUT box/a/b", data=b"two", headers={"If-None-Match": "x"})
    say(422, "PUT box/a/b", data=b"two", headers={"Etag": "0" * 32})
    say(201, "PUT box/a/b", data=b"three", headers={"If-Match": "stale", "X-Object-Meta-C": "d"})
    say(200, "HEAD box/a/b", shown=["Etag", "Content-Length", "X-Object-Meta-C", "Content-Type"])
    say(
        204,
        "HEAD box",
        shown=[
            "X-Container-Object-Count",
            "X-Container-Bytes-Used",
            "X-Container-Read",
            "X-Container-Meta-A",
        ],
    )
    say(200, "GET box?delimiter=/")
    say(200, "GET box?format=json&delimiter=/")
    say(412, "DELETE box/a/b", headers={"X-If-Delete-At": "2000000000"})
    say(400, "POST box/a/b", headers={"X-Delete-At": "1"})
    url, expires = talk.world.api.roots["object-store"] + "/box/a/b", int(time.time()) + 600
    signature = hmac.new(b"k", f"PUT\n{expires}\n{urlsplit(url).path}".encode(), "sha256").hexdigest()
    for method, until, status in (
        ("PUT", expires, 201),
        ("HEAD", expires, 200),
        ("DELETE", expires, 401),
        ("PUT", expires + 1, 401),
    ):
        signed = {"temp_url_sig": signature, "temp_url_expires": until}
        assert talk.world.api.http.request(method, url, params=signed).status_code == status
    say(202, "POST box/a/b", headers={"X-Delete-After": "2"})
    talk.until("swift", "box/a/b")
    say(200, "GET box?format=json")
    say(409, "DELETE box")
    say(404, "DELETE box/a/b")
    say(204, "DELETE box")
    say(404, "HEAD box")


def balancers(talk):
    network, say = talk.to("network"), talk.to("load-balancer")
    net = network(201, "POST networks", {"network": {}}, compare=False)["id"]
    subnet = network(
        201, "POST subnets", {"subnet": {"network_id": net, "ip_version": 4, "cidr": "10.1.0.0/24"}}
    )["id"]

    def create(status, kind, path="", **fields):
        made = say(status, f"POST lbaas/{path}{kind}s", {kind: fields})
        if status == 201 and kind != "loadbalancer":
            talk.until("load-balancer", balancer, provisioning_status="ACTIVE")
        return made.get("id")

    create(400, "loadbalancer")
    create(400, "loadbalancer", vip_subnet_id=NOTHING)
    balancer_id = create(201, "loadbalancer", vip_subnet_id=subnet, vip_address="10.1.0.9")
    balancer = f"lbaas/loadbalancers/{balancer_id}"
    talk.until("load-balancer", balancer, provisioning_status="ACTIVE")
    create(409, "loadbalancer", vip_subnet_id=subnet, vip_address="10.1.0.9")
    listener = create(201, "listener", loadbalancer_id=balancer_id, protocol="HTTP", protocol_port=80)
    create(409, "listener", loadbalancer_id=balancer_id, protocol="TCP", protocol_port=80)
    create(400, "pool", listener_id=listener, protocol="UDP", lb_algorithm="ROUND_ROBIN")
    create(400, "pool", listener_id=listener, protocol="HTTP")
    pool = create(201, "pool", listener_id=listener, protocol="HTTP", lb_algorithm="ROUND_ROBIN")
    create(409, "pool", listener_id=listener, protocol="HTTP", lb_algorithm="ROUND_ROBIN")
    create(201, "member", f"pools/{pool}/", address="10.1.0.5", protocol_port=80)
    create(409, "member", f"pools/{pool}/", address="10.1.0.5", protocol_port=80)
    timing = {"pool_id": pool, "delay": 3, "timeout": 2, "max_retries": 2}
    create(400, "healthmonitor", type="TCP", url_path="/", **timing)
    create(201, "healthmonitor", type="TCP", **timing)
    create(409, "healthmonitor", type="TCP", **timing)
    say(400, f"PUT lbaas/listeners/{listener}", {"listener": {"protocol_port": 81}})
    say(200, f"GET lbaas/pools/{pool}", ignore=["operating_status"])
    say(200, f"GET lbaas/listeners?loadbalancer_id={balancer_id}", ignore=["operating_status"])
    network(409, f"DELETE subnets/{subnet}")
    say(400, f"DELETE {balancer}")
    say(204, f"DELETE {balancer}?cascade=true")
    talk.until("load-balancer", balancer)
    say(404, f"GET lbaas/pools/{pool}")
    network(204, f"DELETE networks/{net}")
