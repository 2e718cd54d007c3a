heat_template_version: wallaby
parameters:
  table: {type: json, default: {"8": eight}}
resources:
  random: {type: OS::Heat::RandomString, properties: {length: 8, character_classes: [], character_sequences: [{sequence: z}]}}
  size: {type: OS::Heat::Value, properties: {value: {yaql: {expression: str($.data.len()), data: {get_resource: random}}}}}
  copy: {type: OS::Heat::Value, properties: {value: {get_param: table}}}
outputs:
  by_parameter: {value: {get_param: [table, {get_attr: [size, value]}]}}
  url: {value: {make_url: {scheme: db, password: {get_resource: random}, host: h, port: {get_attr: [size, value]}}}}
  merged: {value: {map_merge: [{a: {get_resource: random}}, {get_attr: [copy, value]}]}}
  repeated: {value: {repeat: {template: <x>., for_each: {<x>: {str_split: [zzz, {get_attr: [random, value]}]}}}}}
