heat_template_version: wallaby
parameters:
  text: {type: string}
  items: {type: comma_delimited_list}
  shallow: {type: json}
  deep: {type: json}
  replaced: {type: json}
  untouched: {type: number, default: 1}
outputs:
  all: {value: [{get_param: text}, {get_param: items}, {get_param: shallow}, {get_param: deep}, {get_param: replaced}, {get_param: untouched}]}
