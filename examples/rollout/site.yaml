heat_template_version: 2021-04-16

description: Three web servers behind a load balancer. A change reaches one at a time, and only while they stay healthy.

parameters:
  image:
    type: string
    description: It needs a web server on port 80, and Heat's agent with the script hook.
    default: debian-12
  flavor:
    type: string
    default: m1.small
  page:
    type: string
    description: What the servers serve.
    default: Hello
  web_root:
    type: string
    description: The folder that the image's web server serves.
    default: /var/www/html
  public_network:
    type: string
    default: public

resources:
  network:
    type: OS::Neutron::Net

  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 192.168.20.0/24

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
        - {protocol: tcp, port_range_min: 80, port_range_max: 80, remote_ip_prefix: 192.168.20.0/24}

  balancer:
    type: OS::Octavia::LoadBalancer
    properties:
      vip_subnet: {get_resource: subnet}

  listener:
    type: OS::Octavia::Listener
    properties:
      loadbalancer: {get_resource: balancer}
      protocol: HTTP
      protocol_port: 80

  pool:
    type: OS::Octavia::Pool
    properties:
      listener: {get_resource: listener}
      protocol: HTTP
      lb_algorithm: ROUND_ROBIN

  monitor:
    type: OS::Octavia::HealthMonitor
    properties:
      pool: {get_resource: pool}
      type: HTTP
      delay: 1
      timeout: 1
      max_retries: 2

  web:
    type: OS::Heat::ResourceGroup
    depends_on: uplink
    update_policy:
      rolling_update: {max_batch_size: 1, min_in_service: 2}
    properties:
      count: 3
      resource_def:
        type: member.yaml
        properties:
          image: {get_param: image}
          flavor: {get_param: flavor}
          page: {get_param: page}
          web_root: {get_param: web_root}
          network: {get_resource: network}
          firewall: {get_resource: firewall}
          pool: {get_resource: pool}

outputs:
  address:
    value: {get_attr: [balancer, vip_address]}
