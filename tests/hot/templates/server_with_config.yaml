heat_template_version: wallaby
resources:
  cloud: {type: OS::Heat::CloudConfig, properties: {cloud_config: {hostname: {get_param: OS::stack_name}}}}
  parts: {type: OS::Heat::MultipartMime, properties: {parts: [{config: {get_resource: cloud}}, {config: "#!/bin/sh\ntrue\n"}]}}
  server:
    type: OS::Nova::Server
    properties:
      name: configured
      image: cirros
      flavor: m1.tiny
      networks: [{allocate_network: none}]
      metadata: {map_merge: [{role: web}, {port: 80}]}
      user_data_format: RAW
      user_data: {get_resource: parts}
outputs:
  all: {value: [{get_resource: server}, {get_attr: [server, name]}, {get_attr: [server, show, status]}]}
