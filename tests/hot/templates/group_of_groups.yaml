heat_template_version: wallaby
resources:
  size: {type: OS::Heat::RandomString, properties: {length: 1, character_classes: [], character_sequences: [{sequence: "3"}]}}
  rows:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_attr: [size, value]}
      resource_def: {type: parts/row.yaml, properties: {row: "%index%", labels: [a, b, c]}}
outputs:
  cells: {value: {get_attr: [rows, cells]}}
