heat_template_version: newton
parameters:
  stage: {type: string, default: prod}
  debug: {type: boolean, default: false}
conditions:
  prod: {equals: [{get_param: stage}, prod]}
  debug: {get_param: debug}
  quiet: {and: [prod, {not: debug}]}
  always: true
resources:
  made: {type: OS::Heat::Value, condition: quiet, depends_on: [skipped], properties: {value: made}}
  skipped: {type: Not::Even::A::Type, condition: {or: [debug, {not: always}]}}
outputs:
  made: {condition: prod, value: {get_attr: [made, value]}}
  skipped: {condition: debug, value: {get_resource: skipped}}
  chosen: {value: {if: [debug, {get_resource: skipped}, fallback]}}
