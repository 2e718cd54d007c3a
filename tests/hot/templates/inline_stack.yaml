heat_template_version: wallaby
resources:
  other:
    type: OS::Heat::Stack
    properties:
      template: {get_file: parts/deeper/leaf.yaml}
      parameters: {text: inline}
outputs:
  all: {value: {get_attr: [other, outputs]}}
  one: {value: {get_attr: [other, outputs, both, 0]}}
