heat_template_version: wallaby
resources:
  plain: {type: My::Part, properties: {text: a}}
  special: {type: My::Part, properties: {text: b}}
  chained: {type: My::Alias, properties: {text: c}}
  wild: {type: Short::Value, properties: {value: d}}
  middle: {type: parts/middle.yaml}
outputs:
  texts: {value: [{get_attr: [plain, text]}, {get_attr: [special, text]}, {get_attr: [chained, text]}]}
  others: {value: [{get_attr: [wild, value]}, {get_attr: [middle, aliased]}]}
