heat_template_version: wallaby
resources:
  group:
    type: OS::Heat::AutoScalingGroup
    properties:
      min_size: 1
      max_size: 4
      desired_capacity: 2
      cooldown: 60
      resource: {type: parts/named.yaml, properties: {text: same%index%}}
  least:
    type: OS::Heat::AutoScalingGroup
    properties: {min_size: 1, max_size: 2, resource: {type: OS::Heat::Value, properties: {value: [v]}}}
outputs:
  sizes: {value: [{get_attr: [group, current_size]}, {get_attr: [least, current_size]}]}
  lists: {value: [{get_attr: [group, outputs_list, text]}, {get_attr: [group, refs]}, {get_attr: [least, outputs_list, value, 0]}]}
  by_name: {value: {yaql: {expression: $.data.values(), data: {get_attr: [group, outputs, text]}}}}
  one: {value: [{get_attr: [group, resource.1]}, {get_attr: [group, resource.0.text]}]}
