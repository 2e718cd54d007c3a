heat_template_version: pike
parameters:
  ports: {type: comma_delimited_list, default: "22,443"}
resources:
  group:
    type: OS::Neutron::SecurityGroup
    properties:
      name: web
      description: Made by a repeat
      rules:
        list_concat:
          - [{protocol: icmp}]
          - repeat:
              for_each: {<port>: {get_param: ports}, <from>: [10.0.0.0/8, 192.0.2.0/24]}
              template: {protocol: tcp, port_range_min: <port>, port_range_max: <port>, remote_ip_prefix: <from>}
outputs:
  id: {value: {get_resource: group}}
