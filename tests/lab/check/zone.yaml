heat_template_version: 2021-04-16

resources:
  zone:
    type: OS::Designate::Zone
    properties: {name: stack.test., email: hostmaster@stack.test}
  www:
    type: OS::Designate::RecordSet
    properties: {zone: {get_resource: zone}, name: www, type: A, records: [192.0.2.1]}

outputs:
  www: {value: {get_attr: [www, show, name]}}
