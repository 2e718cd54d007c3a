heat_template_version: 2013-05-23
resources:
  net: {type: OS::Quantum::Net, properties: {name: old}}
  subnet:
    type: OS::Neutron::Subnet
    properties:
      name: old
      network_id: {Ref: net}
      cidr: 10.8.0.0/24
      gateway_ip: null
      enable_dhcp: "false"
      allocation_pools: [{start: 10.8.0.10, end: 10.8.0.20}]
  port:
    type: OS::Neutron::Port
    properties:
      name: 7
      network_id: {get_resource: net}
      fixed_ips: [{subnet_id: {get_resource: subnet}, ip_address: 10.8.0.11}]
outputs:
  all: {value: [{get_attr: [port, fixed_ips]}, {get_attr: [subnet, cidr]}, {get_attr: [net, name]}]}
