heat_template_version: wallaby
resources:
  text: {type: OS::Heat::Value, properties: {type: string, value: 12}}
  number: {type: OS::Heat::Value, properties: {type: number, value: "1.5"}}
  flag: {type: OS::Heat::Value, properties: {type: boolean, value: "False"}}
  tree: {type: OS::Heat::Value, properties: {type: json, value: {a: [{b: deep}], key: a}}}
  items: {type: OS::Heat::Value, properties: {type: comma_delimited_list, value: [1, b]}}
outputs:
  scalars: {value: [{get_attr: [text, value]}, {get_attr: [number, value]}, {get_attr: [flag, value]}, {get_attr: [items, value]}]}
  path: {value: {get_attr: [tree, value, a, 0, b]}}
  nowhere: {value: [{get_attr: [tree, value, a, 5]}, {get_attr: [tree, value, z, z]}]}
  all_attributes: {value: {get_attr: [tree]}}
