heat_template_version: 2013-05-23
parameters:
  text: {type: string}
  colour: {type: string, default: grey}
outputs:
  both: {value: [{get_param: text}, {get_param: colour}, {get_file: ../note.txt}]}
