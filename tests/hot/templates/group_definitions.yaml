heat_template_version: wallaby
parameters:
  kind: {type: string, default: My::Echo}
resources:
  group:
    type: OS::Heat::ResourceGroup
    update_policy: {batch_create: {max_batch_size: 2}, rolling_update: {max_batch_size: 2}}
    properties:
      count: "2"
      resource_def:
        type: {get_param: kind}
        properties: {text: null, number: "%index%", data: {k%index%: [v%index%]}}
outputs:
  all: {value: {get_attr: [group, all]}}
  path: {value: {get_attr: [group, all, 1]}}
