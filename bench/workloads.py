"""The same jobs, written for each tool that is compared.

fleet    a network, subnet, router, security group, key pair and SIZE servers, each on its own port
catalog  SIZE flavors with two extra specs each, and SIZE/3 key pairs
web      a network, a subnet and SIZE servers that boot from volumes and are slow to build, behind a load balancer

`revision` adds one label to one resource, for the one-change update.
"""

import base64
import struct

CLOUD = {"fleet": "lab-demo", "catalog": "lab-admin", "web": "lab-demo"}
# The lab's hypervisor takes this long over a server that has it as metadata.
SLOW_BUILD = {"lab_build_seconds": "20"}
MONITOR = {"type": "HTTP", "delay": 5, "timeout": 3, "max_retries": 3}
CIDR = "10.77.0.0/20"
_BLOB = b"".join(struct.pack(">I", len(p)) + p for p in (b"ssh-ed25519", bytes(range(32))))
PUBLIC_KEY = "ssh-ed25519 " + base64.b64encode(_BLOB).decode()


def labels(index, revision):
    return {"role": "web", "tier": "front"} | ({"rev": "r1"} if revision and index == 0 else {})


def hot(job, prefix, size, revision):
    resources = {}

    def add(key, kind, **properties):
        resources[key] = {"type": "OS::" + kind, "properties": properties}
        return {"get_resource": key}

    if job == "catalog":
        for i in range(size):
            add(
                f"f{i}",
                "Nova::Flavor",
                name=f"{prefix}-f{i}",
                vcpus=1,
                ram=256 + i,
                disk=1,
                extra_specs=labels(i, revision),
            )
        for i in range(size // 3):
            add(f"k{i}", "Nova::KeyPair", name=f"{prefix}-k{i}", public_key=PUBLIC_KEY)
    elif job == "web":
        net = add("net", "Neutron::Net", name=prefix)
        subnet = add("subnet", "Neutron::Subnet", name=prefix, network=net, cidr=CIDR)
        balancer = add("balancer", "Octavia::LoadBalancer", name=prefix, vip_subnet=subnet)
        listener = add("http", "Octavia::Listener", loadbalancer=balancer, protocol="HTTP", protocol_port=80)
        pool = add("pool", "Octavia::Pool", listener=listener, protocol="HTTP", lb_algorithm="ROUND_ROBIN")
        add("monitor", "Octavia::HealthMonitor", pool=pool, **MONITOR)
        disk = {"image": "cirros", "volume_size": 1, "boot_index": 0, "delete_on_termination": True}
        for i in range(size):
            add(
                f"s{i}",
                "Nova::Server",
                name=f"{prefix}-s{i}",
                flavor="m1.tiny",
                block_device_mapping_v2=[disk],
                networks=[{"network": net}],
                metadata=labels(i, revision) | SLOW_BUILD,
                user_data_format="RAW",
            )
            resources[f"s{i}"]["depends_on"] = "subnet"
            address = {"get_attr": [f"s{i}", "first_address"]}
            add(f"m{i}", "Octavia::PoolMember", pool=pool, address=address, protocol_port=80)
    else:
        net = add("net", "Neutron::Net", name=prefix)
        subnet = add("subnet", "Neutron::Subnet", name=prefix, network=net, cidr=CIDR)
        router = add("router", "Neutron::Router", name=prefix, external_gateway_info={"network": "public"})
        add("uplink", "Neutron::RouterInterface", router=router, subnet=subnet)
        group = add(
            "group",
            "Neutron::SecurityGroup",
            name=prefix,
            rules=[{"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}],
        )
        key = add("key", "Nova::KeyPair", name=prefix, public_key=PUBLIC_KEY)
        for i in range(size):
            port = add(
                f"p{i}",
                "Neutron::Port",
                name=f"{prefix}-p{i}",
                network=net,
                fixed_ips=[{"subnet": subnet}],
                security_groups=[group],
            )
            add(
                f"s{i}",
                "Nova::Server",
                name=f"{prefix}-s{i}",
                image="cirros",
                flavor="m1.tiny",
                key_name=key,
                networks=[{"port": port}],
                metadata=labels(i, revision),
                user_data_format="RAW",
            )
    return {"heat_template_version": "2018-08-31", "resources": resources}


def tofu(job, prefix, size, revision, public_network_id):
    resources = {}

    def add(key, kind, **arguments):
        resources.setdefault(f"openstack_{kind}_v2", {})[key] = arguments
        return f"${{openstack_{kind}_v2.{key}.id}}"

    if job == "catalog":
        for i in range(size):
            add(
                f"f{i}",
                "compute_flavor",
                name=f"{prefix}-f{i}",
                vcpus=1,
                ram=256 + i,
                disk=1,
                is_public=True,
                extra_specs=labels(i, revision),
            )
        for i in range(size // 3):
            add(f"k{i}", "compute_keypair", name=f"{prefix}-k{i}", public_key=PUBLIC_KEY)
    else:
        net = add("net", "networking_network", name=prefix)
        subnet = add("subnet", "networking_subnet", name=prefix, network_id=net, cidr=CIDR)
        router = add("router", "networking_router", name=prefix, external_network_id=public_network_id)
        add("uplink", "networking_router_interface", router_id=router, subnet_id=subnet)
        group = add("group", "networking_secgroup", name=prefix)
        add(
            "ssh",
            "networking_secgroup_rule",
            security_group_id=group,
            direction="ingress",
            ethertype="IPv4",
            protocol="tcp",
            port_range_min=22,
            port_range_max=22,
        )
        key = add("key", "compute_keypair", name=prefix, public_key=PUBLIC_KEY)
        for i in range(size):
            port = add(
                f"p{i}",
                "networking_port",
                name=f"{prefix}-p{i}",
                network_id=net,
                fixed_ip=[{"subnet_id": subnet}],
                security_group_ids=[group],
            )
            add(
                f"s{i}",
                "compute_instance",
                name=f"{prefix}-s{i}",
                image_name="cirros",
                flavor_name="m1.tiny",
                key_pair=key,
                network=[{"port": port}],
                metadata=labels(i, revision),
            )
    return {
        "terraform": {
            "required_providers": {"openstack": {"source": "registry.terraform.io/hashicorp/openstack"}}
        },
        "provider": {"openstack": {"cloud": CLOUD[job]}},
        "resource": resources,
    }


def ansible(job, prefix, size, revision, state):
    tasks = []

    def add(module, **arguments):
        if state == "absent":
            arguments = {"name": arguments["name"]}
        tasks.append({"openstack.cloud." + module: {"cloud": CLOUD[job], "state": state, **arguments}})

    if job == "catalog":
        for i in range(size):
            add(
                "compute_flavor",
                name=f"{prefix}-f{i}",
                vcpus=1,
                ram=256 + i,
                disk=1,
                extra_specs=labels(i, revision),
            )
        for i in range(size // 3):
            add("keypair", name=f"{prefix}-k{i}", public_key=PUBLIC_KEY)
    else:
        add("network", name=prefix)
        add("subnet", name=prefix, network=prefix, cidr=CIDR)
        add("router", name=prefix, network="public", interfaces=[prefix])
        add(
            "security_group",
            name=prefix,
            security_group_rules=[{"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}],
        )
        add("keypair", name=prefix, public_key=PUBLIC_KEY)
        for i in range(size):
            add("port", name=f"{prefix}-p{i}", network=prefix, security_groups=[prefix])
            add(
                "server",
                name=f"{prefix}-s{i}",
                image="cirros",
                flavor="m1.tiny",
                key_name=prefix,
                nics=[{"port-name": f"{prefix}-p{i}"}],
                metadata=labels(i, revision),
                security_groups=[prefix],
                auto_ip=False,
            )
    if state == "absent":
        tasks.reverse()
    return [{"hosts": "localhost", "connection": "local", "gather_facts": False, "tasks": tasks}]
