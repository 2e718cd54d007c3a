heat_template_version: wallaby
parameters:
  network: {type: string, constraints: [{custom_constraint: neutron.network}]}
  index: {type: string}
  group: {type: string, default: ""}
conditions:
  guarded: {not: {equals: [{get_param: group}, ""]}}
resources:
  port:
    type: OS::Neutron::Port
    properties:
      name: {list_join: ["-", [port, {get_param: index}]]}
      network: {get_param: network}
      fixed_ips: [{ip_address: {list_join: ["", [10.9.0.1, {get_param: index}]]}}]
      security_groups: {if: [guarded, [{get_param: group}], []]}
outputs:
  OS::stack_id: {value: {get_resource: port}}
  address: {value: {get_attr: [port, fixed_ips, 0, ip_address]}}
