heat_template_version: wallaby
resources:
  chain:
    type: OS::Heat::ResourceChain
    properties:
      resources: [My::Echo, My::Named]
      resource_properties: {text: t}
outputs:
  all: {value: [{get_attr: [chain, text]}, {get_attr: [chain, attributes, text]}, {get_attr: [chain, resource.1]}]}
