heat_template_version: 2021-04-16

description: One web server, its configuration, and its place in the pool.

parameters:
  image: {type: string}
  flavor: {type: string}
  page: {type: string}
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
      inputs: [{name: page}]
      config: |
        #!/bin/sh
        set -eu
        mkdir -p /srv/site
        printf '%s\n' "$page" > /srv/site/index.html
        cat > /etc/systemd/system/site.service <<END
        [Service]
        ExecStart=/usr/bin/python3 -m http.server 80 --directory /srv/site
        DynamicUser=yes
        AmbientCapabilities=CAP_NET_BIND_SERVICE
        [Install]
        WantedBy=multi-user.target
        END
        chmod -R a+rX /srv/site
        systemctl daemon-reload
        systemctl enable site
        systemctl restart site

  setup:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_resource: server}
      config: {get_resource: script}
      input_values: {page: {get_param: page}}
      signal_transport: TEMP_URL_SIGNAL

  place:
    type: OS::Octavia::PoolMember
    depends_on: setup
    properties:
      pool: {get_param: pool}
      address: {get_attr: [server, first_address]}
      protocol_port: 80
