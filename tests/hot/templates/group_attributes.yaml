heat_template_version: wallaby
resources:
  group:
    type: OS::Heat::ResourceGroup
    properties:
      count: 3
      removal_policies: [{resource_list: [1]}]
      resource_def: {type: parts/named.yaml, properties: {text: m%index%}}
  empty:
    type: OS::Heat::ResourceGroup
    properties: {count: 0, resource_def: {type: OS::Heat::Value}}
outputs:
  each: {value: {get_attr: [group, text]}}
  refs: {value: [{get_attr: [group, refs]}, {get_attr: [group, refs, 1]}, {get_attr: [group, refs_map]}]}
  by_index: {value: {get_attr: [group, attributes, text]}}
  one: {value: [{get_attr: [group, resource.2]}, {get_attr: [group, resource.3.text]}, {get_attr: [group, resource.0, text]}]}
  removed: {value: {get_attr: [group, removed_rsrc_list]}}
  empty: {value: [{get_attr: [empty, value]}, {get_attr: [empty, refs_map]}]}
