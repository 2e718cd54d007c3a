heat_template_version: 2021-04-16

description: One web server, its configuration, and its place in the pool.

parameters:
  image: {type: string}
  flavor: {type: string}
  page: {type: string}
  web_root: {type: string}
  network: {type: string}
  firewall: {type: string}
  pool: {type: string}

resources:
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{network: {get_param: network}}]
      security_groups: [{get_param: firewall}]
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: POLL_TEMP_URL

  script:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs: [{name: page}, {name: web_root}]
      config: |
        #!/bin/sh
        set -eu
        umask 022
        mkdir -p "$web_root"
        printf '%s\n' "$page" > "$web_root/index.html"

  setup:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_resource: server}
      config: {get_resource: script}
      input_values: {page: {get_param: page}, web_root: {get_param: web_root}}
      signal_transport: TEMP_URL_SIGNAL

  place:
    type: OS::Octavia::PoolMember
    depends_on: setup
    properties:
      pool: {get_param: pool}
      address: {get_attr: [server, first_address]}
      protocol_port: 80
