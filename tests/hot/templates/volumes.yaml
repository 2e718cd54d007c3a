heat_template_version: wallaby
resources:
  disks:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def:
        type: OS::Cinder::Volume
        properties: {name: disk-%index%, size: "1", metadata: {slot: "%index%"}}
outputs:
  all: {value: [{get_attr: [disks, refs_map]}, {get_attr: [disks, display_name]}, {get_attr: [disks, size]}]}
