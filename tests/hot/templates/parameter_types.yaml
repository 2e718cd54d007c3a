heat_template_version: 2013-05-23
parameter_groups:
  - {label: Some, parameters: [number_as_text, list_as_text]}
parameters:
  number_as_text: {type: string, default: 010}
  flag_as_text: {type: string, default: yes}
  list_as_text: {type: string, default: [a, 1]}
  date: {type: string, default: 2020-01-31}
  fraction: {type: number, default: "1.50"}
  empty_list: {type: comma_delimited_list, default: ""}
  numbers: {type: comma_delimited_list, default: [1, true, b]}
  json_text: {type: json, default: '{"a": [1e3]}'}
  json_empty: {type: json, default: ""}
  odd_keys: {type: json, default: {2: two, true: yes, ~: none}}
  flag: {type: boolean, default: N}
  secret: {type: string, default: hush-hush, hidden: true}
outputs:
  texts: {value: [{get_param: number_as_text}, {get_param: flag_as_text}, {get_param: list_as_text}, {get_param: date}]}
  lists: {value: [{get_param: empty_list}, {get_param: numbers}]}
  json: {value: [{get_param: json_text}, {get_param: json_empty}, {get_param: odd_keys}]}
  others: {value: [{get_param: fraction}, {get_param: flag}, {get_param: secret}, {get_param: OS::stack_name}]}
