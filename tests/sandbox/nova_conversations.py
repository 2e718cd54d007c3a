"""Requests to Nova, each with the status that a real cloud gives."""

from tests.sandbox.talk import NOTHING
from tests.support.api import eventually

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB a"


def around_servers(talk):
    say, admin, name = talk.to("compute"), talk.to("compute", admin=True), talk.unique
    say(406, "GET limits", version="2.999")
    size = {"name": name, "id": name, "ram": 64, "vcpus": 1, "disk": 1, "os-flavor-access:is_public": False}
    say(403, "POST flavors", {"flavor": size})
    admin(400, "POST flavors", {"flavor": {**size, "ram": 0}})
    admin(200, "POST flavors", {"flavor": size})
    admin(409, "POST flavors", {"flavor": {**size, "id": None}})
    say(404, f"GET flavors/{name}")
    admin(400, f"POST flavors/{name}/action", {"addTenantAccess": {"tenant": "nobody"}})
    admin(200, f"POST flavors/{name}/action", {"addTenantAccess": {"tenant": talk.project}})
    admin(400, f"POST flavors/{name}/os-extra_specs", {"extra_specs": {"hw:nonsense": "1"}}, version="2.86")
    admin(200, f"POST flavors/{name}/os-extra_specs", {"extra_specs": {"hw:nonsense": 1}})
    for version in ("2.1", "2.61", "2.75", "2.102"):
        say(200, f"GET flavors/{name}", version=version)
    admin(200, f"DELETE flavors/{name}/os-extra_specs/hw:nonsense")
    admin(202, f"DELETE flavors/{name}")
    say(400, "POST os-keypairs", {"keypair": {"name": "k", "public_key": "nonsense"}})
    say(400, "POST os-keypairs", {"keypair": {"name": "a.b", "public_key": PUBLIC_KEY}})
    say(400, "POST os-keypairs", {"keypair": {"name": "k"}}, version="2.92")
    say(201, "POST os-keypairs", {"keypair": {"name": "k", "public_key": PUBLIC_KEY}})
    say(409, "POST os-keypairs", {"keypair": {"name": "k", "public_key": PUBLIC_KEY}})
    say(200, "GET os-keypairs")
    say(200, "GET os-keypairs/k", ignore=["id"])
    admin(404, "GET os-keypairs/k")
    say(204, "DELETE os-keypairs/k")
    say(400, "POST os-server-groups", {"server_group": {"name": "g", "policy": "affinity"}})
    group = say(200, "POST os-server-groups", {"server_group": {"name": "g", "policies": ["affinity"]}})["id"]
    say(200, "GET os-server-groups", version="2.64")
    say(204, f"DELETE os-server-groups/{group}")
    made = admin(200, "POST os-aggregates", {"aggregate": {"name": name}}, ignore=["id"])
    aggregate = f"os-aggregates/{made['id']}"
    admin(409, "POST os-aggregates", {"aggregate": {"name": name}})
    for status, action in (
        (404, {"add_host": {"host": "lacking"}}),
        (200, {"add_host": {"host": "compute1"}}),
        (409, {"add_host": {"host": "compute1"}}),
        (200, {"set_metadata": {"metadata": {"a": "b", "c": None}}}),
    ):
        admin(status, f"POST {aggregate}/action", action, ignore=["id"])
    admin(400, f"DELETE {aggregate}")
    admin(200, f"POST {aggregate}/action", {"remove_host": {"host": "compute1"}}, ignore=["id"])
    admin(200, f"DELETE {aggregate}")
    quota = f"os-quota-sets/{talk.project}"
    say(403, f"PUT {quota}", {"quota_set": {"cores": 1}})
    admin(400, f"PUT {quota}", {"quota_set": {"floating_ips": 1}})
    admin(400, "PUT os-quota-sets/nobody", {"quota_set": {"cores": 1}})
    say(200, f"GET {quota}/detail")
    say(200, f"GET {quota}/detail", version="2.56")
    admin(200, f"PUT {quota}", {"quota_set": {"floating_ips": 1}}, version="2.35", compare=False)
    admin(202, f"DELETE {quota}")
    assert say(200, f"GET {quota}", version="2.35", compare=False)["floating_ips"] == -1


def servers(talk):
    say, admin, network, cinder = (
        talk.to("compute"),
        talk.to("compute", admin=True),
        talk.to("network"),
        talk.to("volume"),
    )
    net = network(201, "POST networks", {"network": {"name": "n"}})["id"]
    image = talk.named("image", "images", "cirros")
    plain = {"name": "s", "flavorRef": "1", "imageRef": image, "networks": [{"uuid": net}]}
    say(400, "POST servers", {"server": plain})
    network(201, "POST subnets", {"subnet": {"network_id": net, "ip_version": 4, "cidr": "10.0.0.0/24"}})
    volume = cinder(202, "POST volumes", {"volume": {"size": 1}})["id"]
    talk.until("volume", f"volumes/{volume}", status="available")
    device = {"boot_index": 0, "source_type": "volume", "destination_type": "volume", "uuid": volume}
    admin(200, f"PUT os-quota-sets/{talk.project}", {"quota_set": {"cores": 1}}, compare=False)
    for status, wrong in (
        (400, {"flavorRef": "m1.tiny"}),
        (400, {"imageRef": NOTHING}),
        (400, {"imageRef": ""}),
        (400, {"imageRef": "", "block_device_mapping_v2": [device]}),
        (400, {"key_name": "lacking"}),
        (400, {"availability_zone": "moon"}),
        (400, {"security_groups": [{"name": "lacking"}]}),
        (400, {"networks": [{"port": NOTHING}]}),
        (400, {"metadata": {"a/b": "c"}}),
        (400, {"metadata": {"a": 1}}),
        (400, {"tags": ["a/b"]}),
        (400, {"personality": []}),
        (400, {"name": " s"}),
        (403, {"flavorRef": "3"}),
    ):
        say(status, "POST servers", {"server": {**plain, **wrong}})
    server_id = say(202, "POST servers", {"server": {**plain, "tags": ["t"], "config_drive": True}})["id"]
    server = f"servers/{server_id}"

    def act(status, name, details=None, then=None, **options):
        say(status, f"POST {server}/action", {name: details}, **options)
        if then:
            talk.until("compute", server, status=then, **{"OS-EXT-STS:task_state": None})

    talk.until("compute", server, status="ACTIVE")
    for version in ("2.1", "2.61", "2.100"):
        admin(200, f"GET {server}", version=version)
    say(200, "GET servers/detail?tags=t", version="2.100")
    say(200, "GET servers?tags=u")
    say(400, f"GET servers?marker={NOTHING}")
    say(400, "GET servers?colour=red", version="2.75")
    say(200, f"PUT {server}", {"server": {"name": "r"}})
    say(200, f"POST {server}/metadata", {"metadata": {"a": "b"}})
    say(404, f"DELETE {server}/metadata/c")
    say(201, f"PUT {server}/tags/u")
    say(400, f"POST {server}/remote-consoles", {"remote_console": {"protocol": "vnc", "type": "novnc"}})
    act(200, "os-getConsoleOutput", {})
    act(409, "resume")
    act(409, "confirmResize")
    act(400, "resize", {"flavorRef": "1"})
    act(403, "resize", {"flavorRef": "3"})
    act(202, "resize", {"flavorRef": "2"}, "VERIFY_RESIZE")
    say(409, f"PUT {server}/tags", {"tags": []})
    act(204, "confirmResize", then="ACTIVE")
    act(202, "rebuild", {"imageRef": image}, "ACTIVE")
    say(
        409,
        f"POST {server}/os-volume_attachments",
        {"volumeAttachment": {"volumeId": volume, "device": "/dev/vda"}},
    )
    say(
        200,
        f"POST {server}/os-volume_attachments",
        {"volumeAttachment": {"volumeId": volume, "device": "/dev/vdc"}},
    )
    talk.until("volume", f"volumes/{volume}", status="in-use")
    say(400, f"POST {server}/os-volume_attachments", {"volumeAttachment": {"volumeId": volume}})
    say(200, f"GET {server}/os-volume_attachments", version="2.89")
    cinder(200, f"GET volumes/{volume}")
    cinder(400, f"DELETE volumes/{volume}")
    say(404, f"POST {server}/os-interface", {"interfaceAttachment": {"port_id": NOTHING}})
    [interface] = say(200, f"GET {server}/os-interface")
    say(409, f"POST {server}/os-interface", {"interfaceAttachment": {"port_id": interface["port_id"]}})
    network(409, f"DELETE networks/{net}")
    act(202, "suspend", then="SUSPENDED")
    act(409, "suspend")
    say(409, f"DELETE {server}/os-volume_attachments/{volume}")
    say(204, f"DELETE {server}")
    talk.until("compute", server)
    say(200, "GET servers/detail?changes-since=2020-01-01T00:00:00Z")
    say(200, "GET servers?changes-since=2020-01-01T00:00:00Z&tags=t")
    talk.until("volume", f"volumes/{volume}", status="available")
    cinder(202, f"DELETE volumes/{volume}")
    network(204, f"DELETE networks/{net}")


def disks_and_failures(talk):
    say, admin, network = talk.to("compute"), talk.to("compute", admin=True), talk.to("network")
    net = network(201, "POST networks", {"network": {"name": "n"}})["id"]
    network(201, "POST subnets", {"subnet": {"network_id": net, "ip_version": 4, "cidr": "10.0.0.0/24"}})
    port = network(201, "POST ports", {"port": {"network_id": net}})["id"]
    image = talk.named("image", "images", "cirros")

    def boot(status, **fields):
        made = say(
            status, "POST servers", {"server": {"name": "s", "flavorRef": "1", "networks": "none", **fields}}
        )
        return f"servers/{made.get('id')}"

    huge = {"name": talk.unique, "id": talk.unique, "ram": 64, "vcpus": 2000, "disk": 1}
    admin(200, "POST flavors", {"flavor": {**huge, "os-flavor-access:is_public": False}})
    admin(200, f"POST flavors/{talk.unique}/action", {"addTenantAccess": {"tenant": talk.project}})
    failed = boot(202, imageRef=image, flavorRef=talk.unique)
    root = {"boot_index": 0, "source_type": "image", "destination_type": "volume", "uuid": image}
    boot(400, block_device_mapping_v2=[root])
    root |= {"volume_size": 1, "delete_on_termination": True}
    boot(400, block_device_mapping_v2=[{**root, "boot_index": 1}])
    boot(
        400,
        imageRef=image,
        block_device_mapping_v2=[{"source_type": "blank", "destination_type": "local", "volume_size": 1}],
    )
    server = boot(202, block_device_mapping_v2=[root], networks=[{"port": port}])
    talk.until("compute", failed, status="ERROR")
    admin(202, f"DELETE flavors/{talk.unique}")
    say(200, f"GET {failed}")
    say(409, f"POST {failed}/action", {"os-getConsoleOutput": {}})
    say(409, f"POST {failed}/action", {"rebuild": {"imageRef": image}})
    say(409, f"POST {failed}/metadata", {"metadata": {"a": "b"}})
    say(200, f"GET {failed}/os-instance-actions")
    say(204, f"DELETE {failed}")
    talk.until("compute", server, status="ACTIVE")
    [volume] = say(200, f"GET {server}")["os-extended-volumes:volumes_attached"]
    say(400, f"DELETE {server}/os-volume_attachments/{volume['id']}")
    network(200, f"GET ports/{port}")
    say(200, f"POST {server}/os-interface", {"interfaceAttachment": {"net_id": net}})
    say(202, f"DELETE {server}/os-interface/{port}")
    talk.until("network", f"ports/{port}", device_id="")
    # Nova rewrites its own list of interfaces after it has let go of the port.
    eventually(lambda: len(talk.world.api.one("compute", server)["addresses"]["n"]) == 1, 120)
    say(202, f"DELETE {server}/os-interface/{port}")
    say(202, f"POST {server}/action", {"os-stop": None})
    talk.until("compute", server, status="SHUTOFF")
    say(202, f"POST {server}/action", {"lock": None})
    say(409, f"DELETE {server}")
    say(200, f"GET {server}", version="2.46")
    say(202, f"POST {server}/action", {"unlock": None})
    say(204, f"DELETE {server}")
    talk.until("compute", server)
    talk.until("volume", f"volumes/{volume['id']}")
    network(204, f"DELETE ports/{port}")
    network(204, f"DELETE networks/{net}")
