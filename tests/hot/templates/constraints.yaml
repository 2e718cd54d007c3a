heat_template_version: ocata
parameters:
  size: {type: number, default: 7, constraints: [{range: {min: "1", max: 7}}, {modulo: {step: 2, offset: 1}}]}
  name: {type: string, default: Ab1, constraints: [{length: {min: 3}}, {allowed_pattern: "[A-Z]\\w*"}]}
  version: {type: string, default: 4, constraints: [{allowed_values: [4, 6]}]}
  picks: {type: comma_delimited_list, default: "a,b", constraints: [{allowed_values: [a, b, c]}, {length: {max: 2}}]}
  cidr: {type: string, default: 10.0.0.0/8, constraints: [{custom_constraint: net_cidr}]}
  mac: {type: string, default: fa-16-3e-00-00-01, constraints: [{custom_constraint: mac_addr}]}
  flavor: {type: string, default: m1.tiny, constraints: [{custom_constraint: nova.flavor}]}
  key: {type: string, default: "", constraints: [{custom_constraint: nova.keypair}]}
outputs:
  all: {value: [{get_param: size}, {get_param: name}, {get_param: version}, {get_param: picks}, {get_param: cidr}, {get_param: mac}, {get_param: flavor}, {get_param: key}]}
