heat_template_version: wallaby
parameters:
  text: {type: string}
outputs:
  OS::stack_id: {value: {list_join: ["-", [id, {get_param: text}]]}}
  text: {value: {list_join: ["-", [named, {get_param: text}]]}}
