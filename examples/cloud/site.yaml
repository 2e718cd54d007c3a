# To retire anything here, give it `status: absent`.
cloud: admin_identity

domains:
  science: {description: The faculties}
  operations: {description: The services of the university}

# Each gets a user NAME-lead. `network` gives it a routed network, and `campus` lets it use the campus VLAN.
projects:
  astronomy: {domain: science, size: large, network: 10.10.0.0/24}
  biology: {domain: science, size: large, campus: true}
  chemistry: {domain: science, size: large}
  climate: {domain: science, size: large}
  economics: {domain: science, size: small}
  geology: {domain: science, size: small}
  history: {domain: science, size: small}
  linguistics: {domain: science, size: small}
  mathematics: {domain: science, size: small}
  medicine: {domain: science, size: large}
  physics: {domain: science, size: large}
  summer-school: {domain: science, size: small, network: 10.11.0.0/24, campus: true}
  backup: {domain: operations, size: large}
  builds: {domain: operations, size: large}
  helpdesk: {domain: operations, size: small}
  library: {domain: operations, size: small}
  mail: {domain: operations, size: small, campus: true}
  monitoring: {domain: operations, size: small}
  payroll: {domain: operations, size: small}
  website: {domain: operations, size: small}

sizes:
  small:
    nova: {instances: 8, cores: 16, ram: 32768}
    cinder: {volumes: 20, gigabytes: 500}
    neutron: {network: 4, router: 2, floatingip: 4}
    octavia: {loadbalancer: 1}
  large:
    nova: {instances: 64, cores: 256, ram: 1048576}
    cinder: {volumes: 200, gigabytes: 20000}
    neutron: {network: 16, router: 4, floatingip: 32}
    octavia: {loadbalancer: 8}

flavors:
  c1.tiny: {vcpus: 1, ram: 512, disk: 5}
  c1.medium: {vcpus: 4, ram: 8192, disk: 40}
  c1.large: {vcpus: 16, ram: 32768, disk: 80}
  g1.large:
    vcpus: 16
    ram: 65536
    disk: 80
    extra_specs: {'hw:cpu_policy': dedicated}
    is_public: false
    projects: ['astronomy{science}', 'physics{science}']

qos_specs:
  throttled:
    specs: {consumer: front-end, total_iops_sec: 500}

volume_types:
  standard: {description: For most uses, qos_specs: throttled}
  confidential:
    is_public: false
    projects: ['medicine{science}', 'payroll{operations}']
    encryption: {provider: luks, cipher: aes-xts-plain64, key_size: 256}

qos_policies:
  fair-share:
    shared: true
    rules:
      - {type: bandwidth_limit, max_kbps: 1000000}

networks:
  internet:
    provider_network_type: flat
    provider_physical_network: uplink
    router_external: true
    subnet:
      internet-v4: {cidr: 203.0.113.0/24, enable_dhcp: false}
  campus:
    provider_network_type: vlan
    provider_physical_network: physnet1
    provider_segmentation_id: 3100
    qos_policy_id: fair-share
    subnet:
      campus-v4: {cidr: 198.51.100.0/24, dns_nameservers: [198.51.100.53]}

images:
  debian-12:
    location: https://cloud.debian.org/images/cloud/bookworm/latest/debian-12-genericcloud-amd64.qcow2
    checksum: https://cloud.debian.org/images/cloud/bookworm/latest/SHA512SUMS
    disk_format: qcow2
    container_format: bare
    visibility: public
    replace: true
    keep: 2
