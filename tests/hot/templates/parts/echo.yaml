heat_template_version: wallaby
parameters:
  text: {type: string, default: unset}
  number: {type: number, default: 7}
  items: {type: comma_delimited_list, default: [x]}
  data: {type: json, default: {k: v}}
  flag: {type: boolean, default: true}
resources:
  kept:
    type: OS::Heat::Value
    properties: {value: {get_param: text}}
outputs:
  text: {value: {get_attr: [kept, value]}}
  all:
    value:
      - {get_param: text}
      - {get_param: number}
      - {get_param: items}
      - {get_param: data}
      - {get_param: flag}
