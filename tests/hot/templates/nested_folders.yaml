heat_template_version: wallaby
parameters:
  colour: {type: string, default: red}
resources:
  middle: {type: parts/middle.yaml}
outputs:
  all: {value: [{get_param: colour}, {get_attr: [middle, leaf]}, {get_attr: [middle, aliased]}]}
