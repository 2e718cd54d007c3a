"""What a fresh lab contains. Usage: lab_seed.py identity PORTS_JSON | resources"""

import importlib.metadata
import json
import subprocess
import sys
import tempfile

import openstack

# Zed's Nova knows Cinder only by the name that it had then.
VOLUMES = "volumev3" if importlib.metadata.version("cinder").startswith("21.") else "block-storage"
CATALOG = {
    "glance": ("image", ""),
    "placement": ("placement", ""),
    "nova": ("compute", "/v2.1"),
    "neutron": ("network", ""),
    "cinder": (VOLUMES, "/v3/%(project_id)s"),
    "heat": ("orchestration", "/v1/%(project_id)s"),
}
FLAVORS = [("1", "m1.tiny", 1, 512, 1), ("2", "m1.small", 1, 2048, 20), ("3", "m1.medium", 2, 4096, 40)]


def identity(ports):
    keystone = openstack.connect("lab-admin").identity
    for name in {"heat_stack_user", "service"} - {r.name for r in keystone.roles()}:
        keystone.create_role(name=name)
    role = {r.name: r for r in keystone.roles()}
    for name, roles in (("service", ["admin", "service"]), ("demo", ["member"])):
        project = keystone.create_project(name=name, domain_id="default")
        user = keystone.create_user(name=name, password="lab", domain_id="default")
        for granted in roles:
            keystone.assign_project_role_to_user(project, user, role[granted])
    domain = keystone.create_domain(name="heat")
    user = keystone.create_user(name="heat_admin", password="lab", domain_id=domain.id)
    keystone.assign_domain_role_to_user(domain, user, role["admin"])
    for name, (kind, path) in CATALOG.items():
        service = keystone.create_service(name=name, type=kind)
        url = f"http://127.0.0.1:{ports[name]}{path}"
        for interface in ("public", "internal", "admin"):
            keystone.create_endpoint(
                service_id=service.id, interface=interface, url=url, region_id="RegionOne"
            )


def resources():
    admin, demo = openstack.connect("lab-admin"), openstack.connect("lab-demo")
    for flavor_id, name, vcpus, ram, disk in FLAVORS:
        admin.compute.create_flavor(id=flavor_id, name=name, vcpus=vcpus, ram=ram, disk=disk)
    with tempfile.NamedTemporaryFile() as file:
        subprocess.run(["qemu-img", "create", "-q", "-f", "qcow2", file.name, "1M"], check=True)
        admin.image.create_image(
            "cirros", filename=file.name, disk_format="qcow2", container_format="bare", visibility="public"
        )
    public = admin.network.create_network(
        name="public",
        is_router_external=True,
        provider_network_type="flat",
        provider_physical_network="public",
    )
    admin.network.create_subnet(
        name="public-subnet", network_id=public.id, ip_version=4, cidr="172.24.4.0/22", is_dhcp_enabled=False
    )
    private = demo.network.create_network(name="private")
    subnet = demo.network.create_subnet(
        name="private-subnet", network_id=private.id, ip_version=4, cidr="10.0.0.0/22"
    )
    router = demo.network.create_router(name="router", external_gateway_info={"network_id": public.id})
    demo.network.add_interface_to_router(router, subnet.id)


if sys.argv[1] == "identity":
    identity(json.loads(sys.argv[2]))
else:
    resources()
