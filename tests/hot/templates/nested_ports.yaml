heat_template_version: wallaby
resources:
  net: {type: OS::Neutron::Net, properties: {name: shared}}
  subnet: {type: OS::Neutron::Subnet, properties: {name: shared, network: {get_resource: net}, cidr: 10.9.0.0/24}}
  guard: {type: OS::Neutron::SecurityGroup, properties: {name: guard}}
  ports:
    type: OS::Heat::ResourceGroup
    depends_on: subnet
    properties:
      count: 2
      resource_def:
        type: parts/port.yaml
        properties: {network: {get_resource: net}, index: "%index%", group: {get_resource: guard}}
  open: {type: parts/port.yaml, depends_on: subnet, properties: {network: {get_resource: net}, index: 5}}
outputs:
  all: {value: [{get_attr: [ports, refs]}, {get_attr: [ports, address]}, {get_resource: open}]}
