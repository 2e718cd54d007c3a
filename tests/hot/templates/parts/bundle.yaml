heat_template_version: wallaby
parameters:
  configs: {type: comma_delimited_list}
resources:
  bundle:
    type: OS::Heat::MultipartMime
    properties:
      parts: {repeat: {for_each: {<config>: {get_param: configs}}, template: {config: <config>}}}
outputs:
  message: {value: {get_attr: [bundle, config]}}
