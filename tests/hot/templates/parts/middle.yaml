heat_template_version: 2015-04-30
parameters:
  text: {type: string, default: middle}
resources:
  inner: {type: deeper/leaf.yaml, properties: {text: {get_param: text}}}
  aliased: {type: My::Part, properties: {text: aliased}}
outputs:
  leaf: {value: {get_attr: [inner, both]}}
  aliased: {value: {get_attr: [aliased, text]}}
