heat_template_version: 2021-04-16

description: Two servers on a network of their own, with a data volume and a public address.

parameters:
  image_url:
    type: string
    description: Where to import the servers' image from.
    default: https://download.cirros-cloud.net/0.6.2/cirros-0.6.2-x86_64-disk.img
  web_flavor:
    type: string
    default: m1.tiny
  worker_flavor:
    type: string
    default: m1.tiny
  worker_image:
    type: string
    description: An image that the cloud already has. By default the worker uses the imported one.
    default: ""
  public_network:
    type: string
    default: public
  data_size:
    type: number
    description: In GB. It can grow, but not shrink.
    default: 1
    constraints:
      - range: {min: 1}

conditions:
  worker_uses_import: {equals: [{get_param: worker_image}, ""]}

resources:
  network:
    type: OS::Neutron::Net

  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 192.168.10.0/24

  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info: {network: {get_param: public_network}}

  uplink:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}

  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 22, port_range_max: 22}
        - {protocol: tcp, port_range_min: 80, port_range_max: 80}

  image:
    type: OS::Glance::WebImage
    properties:
      location: {get_param: image_url}
      disk_format: qcow2
      container_format: bare

  key:
    type: OS::Nova::KeyPair
    properties:
      name: {list_join: ["-", [{get_param: OS::stack_name}, key]]}
      save_private_key: true

  web_port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: network}
      security_groups: [{get_resource: firewall}]

  web:
    type: OS::Nova::Server
    properties:
      image: {get_resource: image}
      flavor: {get_param: web_flavor}
      key_name: {get_resource: key}
      networks: [{port: {get_resource: web_port}}]
      metadata: {role: web}
      user_data_format: RAW
      user_data: {get_file: web.sh}

  worker:
    type: OS::Nova::Server
    properties:
      image: {if: [worker_uses_import, {get_resource: image}, {get_param: worker_image}]}
      flavor: {get_param: worker_flavor}
      key_name: {get_resource: key}
      networks: [{network: {get_resource: network}}]
      security_groups: [{get_resource: firewall}]
      metadata: {role: worker}

  data:
    type: OS::Cinder::Volume
    properties:
      size: {get_param: data_size}

  data_on_worker:
    type: OS::Cinder::VolumeAttachment
    properties:
      volume_id: {get_resource: data}
      instance_uuid: {get_resource: worker}

  address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: public_network}
      port_id: {get_resource: web_port}

outputs:
  url:
    value:
      str_replace:
        template: http://ADDRESS/
        params: {ADDRESS: {get_attr: [address, floating_ip_address]}}
  worker_address:
    value: {get_attr: [worker, first_address]}
  private_key:
    description: For SSH. Plans and logs mask it; `hotplate output STACK private_key` prints it.
    value: {get_attr: [key, private_key]}
