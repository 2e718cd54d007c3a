# hotplate salt apply keystone.client nova.client --pillar examples/salt/pillar.sls --os-cloud sandbox
keystone:
  client:
    resources:
      v3:
        enabled: true
        cloud_name: admin_identity
        domains:
          default:
            projects:
              research: {description: Long jobs}
nova:
  client:
    enabled: true
    resources:
      v21:
        admin_identity:
          flavor:
            c1.large: {vcpus: 8, ram: 16384, disk: 40, extra_specs: {'hw:cpu_policy': dedicated}}
          quota:
            research: {cores: 64, ram: 131072}
