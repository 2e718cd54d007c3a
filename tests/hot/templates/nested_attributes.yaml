heat_template_version: wallaby
resources:
  echo: {type: parts/echo.yaml, properties: {text: {get_resource: named}}}
  named: {type: parts/named.yaml, properties: {text: a}}
  facade: {type: parts/facade.yaml, metadata: {from: {get_attr: [named, text]}}, deletion_policy: delete}
outputs:
  reference: {value: {get_resource: named}}
  path: {value: {get_attr: [echo, all, 3, k]}}
  inner: {value: {get_attr: [echo, resource.kept.value]}}
  every: {value: {get_attr: [named]}}
  facade: {value: {get_attr: [facade, seen]}}
