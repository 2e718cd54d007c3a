"""Exercise a clean lab end to end.

Usage: lab-python check/check.py [--heat] [--swift] [--octavia] [--designate] [--barbican] [--manila] [--magnum] [--aodh]
    [--mistral] [--zaqar] [--blazar] [--trove] [--zun]
Run `lab reset` afterwards.
"""

import contextlib
import functools
import hmac
import http.server
import pathlib
import subprocess
import sys
import tempfile
import threading
import time
import urllib.parse

import openstack
import requests

admin, demo = openstack.connect("lab-admin"), openstack.connect("lab-demo")
nova, cinder = demo.compute, demo.block_storage
heat = demo.orchestration if "--heat" in sys.argv else None
failed = []


@contextlib.contextmanager
def step(title):
    began = time.monotonic()
    try:
        yield
    except Exception as error:
        failed.append(title)
        print(f"FAIL {title}: {error!r}")
    else:
        print(f"ok   {title} ({time.monotonic() - began:.1f} s)")


def until_shown(client, path, status):
    """For the services that openstacksdk has no objects for."""
    deadline = time.monotonic() + 60
    while f'"status":"{status}"' not in client.get(path).text.replace(" ", ""):
        assert time.monotonic() < deadline, f"{path} never became {status}"
        time.sleep(0.2)


def until(get, item, status):
    """Poll until the item has this status and no task running; a status of None means gone."""
    for _ in range(600):
        try:
            item = get(item.id)
        except openstack.exceptions.NotFoundException:
            if status is None:
                return None
            raise
        current = getattr(item, "provisioning_status", None) or item.status
        if current == status and not getattr(item, "task_state", None):
            return item
        if any(word in current.lower() for word in ("error", "fail", "killed")):
            break
        time.sleep(0.2)
    raise AssertionError(f"wanted {status}, got {item}")


def expect(status, response):
    assert response.status_code == status, (
        response.request.method,
        response.url,
        response.status_code,
        response.text,
    )
    return response


def create_stack(name, **parameters):
    template = pathlib.Path(__file__).with_name(f"{name}.yaml").read_text()
    return heat.create_stack(name=name, template=template, parameters=parameters)


def outputs(stack):
    stack = until(heat.get_stack, stack, "CREATE_COMPLETE")
    return {output["output_key"]: output["output_value"] for output in stack.outputs}


def delete_stack(stack):
    heat.delete_stack(stack)
    with contextlib.suppress(openstack.exceptions.NotFoundException):
        until(heat.get_stack, stack, "DELETE_COMPLETE")


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


folder = tempfile.TemporaryDirectory()
disk = f"{folder.name}/disk.qcow2"
subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", disk, "1M"], check=True)
web = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=folder.name))
threading.Thread(target=web.serve_forever, daemon=True).start()
url = f"http://127.0.0.1:{web.server_port}/disk.qcow2"
formats = {"disk_format": "qcow2", "container_format": "bare"}
cirros = demo.image.find_image("cirros")
networks = [{"uuid": demo.network.find_network("private").id}]

with step("image by web-download"):
    image = demo.image.create_image("web", **formats)
    demo.image.import_image(image, method="web-download", uri=url)
    until(demo.image.get_image, image, "active")
with step("image by glance-direct"):
    direct = demo.image.create_image("direct", filename=disk, use_import=True, **formats)
    until(demo.image.get_image, direct, "active")
with step("image by task"):
    source = {
        "import_from": url,
        "import_from_format": "qcow2",
        "image_properties": {"name": "task", **formats},
    }
    task = until(admin.image.get_task, admin.image.create_task(type="import", input=source), "success")
    until(admin.image.get_image, admin.image.get_image(task.result["image_id"]), "active")

with step("server with network and keypair"):
    key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
    nova.create_keypair(name="key", public_key=key)
    server = nova.create_server(
        name="one", flavor_id="1", image_id=cirros.id, networks=networks, key_name="key"
    )
    until(nova.get_server, server, "ACTIVE")
    (port,) = demo.network.ports(device_id=server.id)
    assert port.status == "ACTIVE"
with step("console log"):
    assert nova.get_server_console_output(server)["output"] == ""
    console = pathlib.Path(sys.prefix).parent / "data/console" / server.id
    console.write_bytes("one\r\n\x1b[1m\ttwo\né\n".encode())
    assert nova.get_server_console_output(server)["output"] == "one\n[1m\ttwo\n\ufffd\ufffd\n"
    assert nova.get_server_console_output(server, length=2)["output"] == "\ufffd\ufffd\n"
with step("floating IP"):
    address = demo.network.create_ip(
        floating_network_id=demo.network.find_network("public").id, port_id=port.id
    )
    until(demo.network.get_ip, address, "ACTIVE")
with step("resize and confirm"):
    nova.resize_server(server, "2")
    until(nova.get_server, server, "VERIFY_RESIZE")
    nova.confirm_server_resize(server)
    assert until(nova.get_server, server, "ACTIVE").flavor.original_name == "m1.small"
with step("rebuild"):
    nova.rebuild_server(server.id, image=image.id)
    assert until(nova.get_server, server, "ACTIVE").image.id == image.id
with step("suspend and resume"):
    nova.suspend_server(server)
    until(nova.get_server, server, "SUSPENDED")
    nova.resume_server(server)
    until(nova.get_server, server, "ACTIVE")

with step("volume, snapshot, volume from snapshot"):
    volume = until(cinder.get_volume, cinder.create_volume(size=1), "available")
    snapshot = until(cinder.get_snapshot, cinder.create_snapshot(volume_id=volume.id), "available")
    until(cinder.get_volume, cinder.create_volume(size=1, snapshot_id=snapshot.id), "available")
with step("attach and detach"):
    nova.create_volume_attachment(server, volume=volume.id)
    until(cinder.get_volume, volume, "in-use")
    nova.delete_volume_attachment(server, volume.id)
    until(cinder.get_volume, volume, "available")
with step("bootable volume"):
    bootable = until(cinder.get_volume, cinder.create_volume(size=1, image_id=cirros.id), "available")
    assert bootable.is_bootable
for source_volume, disk_format in ((bootable, "qcow2"), (volume, "raw")):
    with step(f"volume to {disk_format} image"):
        upload = cinder.upload_volume_to_image(source_volume, disk_format, disk_format=disk_format)
        until(demo.image.get_image, demo.image.get_image(upload["image_id"]), "active")
        until(cinder.get_volume, source_volume, "available")
for kind, source_id in (("volume", bootable.id), ("image", cirros.id)):
    with step(f"boot from volume, source {kind}"):
        root = {
            "boot_index": 0,
            "uuid": source_id,
            "source_type": kind,
            "destination_type": "volume",
            "volume_size": 1,
        }
        booted = nova.create_server(name=kind, flavor_id="1", networks=networks, block_device_mapping=[root])
        until(nova.get_server, booted, "ACTIVE")
        nova.delete_server(booted)
        until(nova.get_server, booted, None)

with step("flavor extra specs"):
    admin.compute.create_flavor_extra_specs("3", {"hw:cpu_sockets": "2"})
    assert admin.compute.get_flavor("3").extra_specs == {"hw:cpu_sockets": "2"}
with step("quota update"):
    admin.compute.update_quota_set(demo.current_project_id, instances=600)
    assert admin.compute.get_quota_set(demo.current_project_id).instances == 600
with step("aggregate add host"):
    aggregate = admin.compute.create_aggregate(name="rack")
    assert admin.compute.add_host_to_aggregate(aggregate, "compute2").hosts == ["compute2"]

if heat:
    with step("stack create"):
        stack = create_stack("stack", image_url=url)
        until(heat.get_stack, stack, "CREATE_COMPLETE")
    with step("stack delete"):
        delete_stack(stack)

if "--swift" in sys.argv:
    swift, absent = demo.object_store, {"If-None-Match": "*"}
    with step("container, read after write"):
        expect(201, swift.put("box"))
        for body in (b"old", b"new"):
            expect(201, swift.put("box/state", data=body))
            assert swift.get("box/state").content == body
        assert [item.name for item in swift.objects("box")] == ["state"]
        expect(401, requests.get(f"{swift.get_endpoint()}/box/state"))
    with step("If-None-Match on PUT"):
        expect(201, swift.put("box/lock", data=b"first", headers=absent))
        expect(412, swift.put("box/lock", data=b"second", headers=absent))
        assert swift.get("box/lock").content == b"first"
    with step("If-None-Match lets overlapping PUTs both succeed"):

        def slowly():
            time.sleep(0.5)
            expect(201, swift.put("box/race", data=b"later", headers=absent))
            yield b"earlier"

        expect(201, swift.put("box/race", data=slowly(), headers=absent))
        assert swift.get("box/race").content == b"later"
    with step("If-Match is ignored on PUT and DELETE"):
        wrong = "0" * 32
        expect(400, swift.put("box/lock", data=b"", headers={"If-None-Match": wrong}))
        expect(201, swift.put("box/lock", data=b"", headers={"If-Match": wrong}))
        expect(204, swift.delete("box/lock", headers={"If-Match": wrong}))
    with step("X-If-Delete-At on DELETE"):
        deadline = int(time.time()) + 600
        expect(201, swift.put("box/lock", data=b"", headers={"X-Delete-At": str(deadline)}))
        expect(412, swift.delete("box/lock", headers={"X-If-Delete-At": str(deadline + 1)}))
        expect(204, swift.delete("box/lock", headers={"X-If-Delete-At": str(deadline)}))
    with step("X-Delete-After"):
        expect(201, swift.put("box/lease", data=b"", headers={"X-Delete-After": "2"}))
        expect(200, swift.get("box/lease"))
        time.sleep(2.1)
        expect(404, swift.get("box/lease"))
        expect(201, swift.put("box/lease", data=b"", headers=absent))
    for scope, path in (("Container", "box"), ("Account", "")):
        with step(f"temp URL PUT, {scope.lower()} key"):
            target, expires = f"{swift.get_endpoint()}/box/{scope}", int(time.time()) + 600
            message = f"PUT\n{expires}\n{urllib.parse.urlsplit(target).path}"
            signature = hmac.new(scope.encode(), message.encode(), "sha256").hexdigest()
            signed = f"{target}?temp_url_sig={signature}&temp_url_expires={expires}"
            expect(401, requests.put(signed, b"signal"))
            expect(204, swift.post(path, headers={f"X-{scope}-Meta-Temp-URL-Key": scope}))
            expect(201, requests.put(signed, b"signal"))
            expect(401, requests.get(signed))
            assert swift.get(f"box/{scope}").content == b"signal"
    if heat:
        with step("stack with a Swift signal"):
            stack = create_stack("signal")
            for _ in range(100):
                handle = heat.get(f"/stacks/signal/{stack.id}/resources/handle").json().get("resource", {})
                if handle.get("resource_status") == "CREATE_COMPLETE":
                    break
                time.sleep(0.2)
            expect(201, requests.put(handle["attributes"]["endpoint"], json={"id": "a", "data": "done"}))
            assert outputs(stack) == {"data": '{"a": "done"}'}
            delete_stack(stack)

if "--octavia" in sys.argv:
    octavia = demo.load_balancer

    def settled(item=None):
        until(octavia.get_load_balancer, balancer, "ACTIVE")
        return item

    with step("load balancer, immutable while pending"):
        subnet = demo.network.find_subnet("private-subnet")
        balancer = octavia.create_load_balancer(vip_subnet_id=subnet.id)
        assert balancer.provisioning_status == "PENDING_CREATE"
        expect(
            409, octavia.put(f"/lbaas/loadbalancers/{balancer.id}", json={"loadbalancer": {"name": "early"}})
        )
        settled()
    with step("listener, pool, member, health monitor"):
        listener = settled(
            octavia.create_listener(load_balancer_id=balancer.id, protocol="HTTP", protocol_port=80)
        )
        pool = settled(
            octavia.create_pool(listener_id=listener.id, protocol="HTTP", lb_algorithm="ROUND_ROBIN")
        )
        member = settled(
            octavia.create_member(pool, address="10.0.1.10", protocol_port=8080, subnet_id=subnet.id)
        )
        monitor = settled(
            octavia.create_health_monitor(pool_id=pool.id, type="HTTP", delay=5, timeout=3, max_retries=3)
        )
        settled(octavia.update_member(member, pool, weight=5))
        member = octavia.get_member(member, pool)
        assert member.weight == 5
        children = [
            octavia.get_listener(listener),
            octavia.get_pool(pool),
            member,
            octavia.get_health_monitor(monitor),
        ]
        assert {child.provisioning_status for child in children} == {"ACTIVE"}
    with step("floating IP on the VIP port"):
        address = demo.network.create_ip(
            floating_network_id=address.floating_network_id, port_id=balancer.vip_port_id
        )
        assert until(demo.network.get_ip, address, "ACTIVE").fixed_ip_address == balancer.vip_address
    with step("cascade delete"):
        expect(400, octavia.delete(f"/lbaas/loadbalancers/{balancer.id}"))
        octavia.delete_load_balancer(balancer, cascade=True)
        until(octavia.get_load_balancer, balancer, None)
        assert demo.network.find_port(balancer.vip_port_id) is None
    if heat:
        with step("stack with a load balancer"):
            stack = create_stack("balancer")
            result = outputs(stack)
            assert result["vip"] == result["target"] and result["vip"].startswith("10.0.")
            delete_stack(stack)
            assert not list(octavia.load_balancers())

if "--designate" in sys.argv:
    dns = demo.dns
    with step("zone, pending and then active"):
        zone = dns.create_zone(name="check.test.", email="hostmaster@check.test")
        assert (zone.status, zone.action) == ("PENDING", "CREATE")
        until(dns.get_zone, zone, "ACTIVE")
    with step("record set: create, update, delete"):
        get_records = functools.partial(dns.get_recordset, zone=zone)
        records = dns.create_recordset(zone, name="www.check.test.", type="A", records=["192.0.2.1"])
        assert records.status == "PENDING"
        records = until(get_records, records, "ACTIVE")
        assert dns.update_recordset(records, records=["192.0.2.2"]).status == "PENDING"
        assert until(get_records, records, "ACTIVE").records == ["192.0.2.2"]
        dns.delete_recordset(records, zone)
        until(get_records, records, None)
    with step("secondary zone, never transferred"):
        secondary = dns.create_zone(name="secondary.test.", type="SECONDARY", masters=["127.0.0.1"])
        until(dns.get_zone, secondary, "ACTIVE")
        changed = expect(202, dns.patch(f"/zones/{secondary.id}", json={"masters": ["127.0.0.2"]})).json()
        assert changed["transferred_at"] is None
        until(dns.get_zone, secondary, "ACTIVE")
    with step("zone delete"):
        for doomed in (zone, secondary):
            assert expect(202, dns.delete(f"/zones/{doomed.id}")).json()["action"] == "DELETE"
            until(dns.get_zone, doomed, None)
    if heat:
        with step("stack with a zone"):
            stack = create_stack("zone")
            assert outputs(stack) == {"www": "www.stack.test."}
            delete_stack(stack)
            assert not list(dns.zones())

if "--barbican" in sys.argv:
    barbican = demo.key_manager
    with step("secret and payload"):
        body = {"payload": "sesame", "payload_content_type": "text/plain"}
        secret = expect(201, barbican.post("/secrets", json=body)).json()["secret_ref"]
        assert barbican.get(f"{secret}/payload", headers={"Accept": "text/plain"}).text == "sesame"
        expect(401, requests.get(secret))
        expect(204, barbican.delete(secret))
        expect(404, barbican.get(secret))
    for kind, algorithm, bits, result in (
        ("key", "aes", 256, "secret"),
        ("asymmetric", "rsa", 2048, "container"),
    ):
        with step(f"{kind} order"):
            body = {"type": kind, "meta": {"algorithm": algorithm, "bit_length": bits}}
            order = barbican.get(expect(202, barbican.post("/orders", json=body)).json()["order_ref"]).json()
            assert order["status"] == "ACTIVE"
            expect(200, barbican.get(order[f"{result}_ref"]))
    if heat:
        with step("stack with secrets, orders and containers"):
            stack = create_stack("keys")
            result = outputs(stack)
            assert result["payload"] == "sesame" and "BEGIN PUBLIC KEY" in result["public_key"], result
            delete_stack(stack)

if "--manila" in sys.argv:
    manila = demo.shared_file_system
    with step("share"):
        share = until(manila.get_share, manila.create_share(share_protocol="NFS", size=1), "available")
        assert list(manila.export_locations(share.id))
        manila.delete_share(share)
        until(manila.get_share, share, None)

if "--magnum" in sys.argv:
    magnum = demo.container_infrastructure_management
    with step("cluster"):
        formats = {"disk_format": "raw", "container_format": "bare"}
        image = expect(201, demo.image.post("/images", json={"os_distro": "ubuntu", **formats})).json()["id"]
        flavors = {"flavor_id": "m1.small", "master_flavor_id": "m1.small"}
        settings = magnum.create_cluster_template(coe="kubernetes", image_id=image, **flavors)
        cluster = magnum.create_cluster(cluster_template_id=settings.id)
        while not magnum.find_cluster(cluster.id):
            time.sleep(0.2)
        until(magnum.get_cluster, cluster, "CREATE_COMPLETE")
        magnum.delete_cluster(cluster)
        until(magnum.get_cluster, cluster, None)
        magnum.delete_cluster_template(settings)
        demo.image.delete_image(image)

if "--mistral" in sys.argv:
    mistral = demo.workflow
    with step("workflow"):
        definition = "version: '2.0'\ncheck: {tasks: {rest: {action: std.noop}}}"
        text = {"Content-Type": "text/plain", "Accept": "*/*"}
        expect(201, mistral.post("/workflows", data=definition, headers=text))
        until(mistral.get_execution, mistral.create_execution(workflow_name="check"), "SUCCESS")
        expect(204, mistral.delete("/workflows/check"))

if "--zaqar" in sys.argv:
    zaqar, client = demo.message, {"headers": {"Client-ID": "0" * 32}}
    with step("queue"):
        message = {"messages": [{"body": "hello", "ttl": 60}]}
        expect(201, zaqar.post("/queues/check/messages", json=message, **client))
        assert expect(200, zaqar.get("/queues/check/stats", **client)).json()["messages"]["total"] == 1
        expect(204, zaqar.delete("/queues/check", **client))

if "--aodh" in sys.argv:
    with step("alarm"):
        alarms = f"{demo.endpoint_for('alarming')}/v2/alarms"
        body = {"name": "check", "type": "event", "event_rule": {"event_type": "*"}}
        alarm = f"{alarms}/{expect(201, demo.session.post(alarms, json=body)).json()['alarm_id']}"
        assert demo.session.put(f"{alarm}/state", json="ok").json() == "ok"
        expect(204, demo.session.delete(alarm))

if "--blazar" in sys.argv:
    blazar = demo.config.get_session_client("reservation")
    with step("lease"):
        hosts = {"resource_type": "physical:host", "min": 1, "max": 1}
        hosts |= {"hypervisor_properties": "", "resource_properties": ""}
        terms = {
            "name": "check",
            "start_date": "now",
            "end_date": "2099-01-01 00:00",
            "reservations": [hosts],
        }
        path = "/leases/" + expect(201, blazar.post("/leases", json=terms)).json()["lease"]["id"]
        until_shown(blazar, path, "ACTIVE")
        expect(204, blazar.delete(path))

if "--trove" in sys.argv:
    with step("database instance"):
        request = {"name": "check", "flavorRef": demo.get_flavor("m1.tiny").id, "volume": {"size": 1}}
        made = expect(200, demo.database.post("/instances", json={"instance": request})).json()["instance"]
        until_shown(demo.database, f"/instances/{made['id']}", "ACTIVE")
        expect(202, demo.database.delete(f"/instances/{made['id']}"))

if "--zun" in sys.argv:
    zun = demo.config.get_session_client("container")
    with step("container"):
        made = expect(202, zun.post("/containers?run=true", json={"image": "nginx"})).json()
        until_shown(zun, path := f"/containers/{made['uuid']}", "Running")
        expect(204, zun.delete(f"{path}?stop=true", headers={"OpenStack-API-Version": "container 1.36"}))

sys.exit(bool(failed))
