heat_template_version: 2013-05-23
parameters:
  word: {type: string, default: "a,b"}
resources:
  text: {type: OS::Heat::Value, properties: {value: {"Fn::Split": [",", {Ref: word}]}}}
  group:
    type: OS::Heat::ResourceGroup
    properties:
      count: 2
      resource_def:
        type: OS::Heat::Value
        properties: {value: [m%index%, {repeat: {template: <x>!, for_each: {<x>: [p]}}}]}
outputs:
  joined: {value: {"Fn::Join": [+, {get_attr: [text, value]}]}}
  second: {value: {"Fn::Select": [1, {get_attr: [text, value]}]}}
  path_into_the_list: {value: {get_attr: [group, value, 1]}}
  zones: {value: {"Fn::GetAZs": ""}}
