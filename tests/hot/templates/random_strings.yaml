heat_template_version: wallaby
resources:
  usual: {type: OS::Heat::RandomString}
  old: {type: OS::Heat::RandomString, properties: {sequence: octdigits, length: 200}}
  mixed:
    type: OS::Heat::RandomString
    properties:
      length: 5
      character_classes: [{class: uppercase, min: 2}]
      character_sequences: [{sequence: "!", min: 3}]
outputs:
  usual: {value: {yaql: {expression: "$.data =~ '^[a-zA-Z0-9]{32}$'", data: {get_attr: [usual, value]}}}}
  old: {value: {yaql: {expression: "$.data =~ '^[0-7]{200}$'", data: {get_resource: old}}}}
  mixed: {value: {yaql: {expression: "$.data.replace('!', '') =~ '^[A-Z]{2}$'", data: {get_resource: mixed}}}}
