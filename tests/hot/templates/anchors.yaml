heat_template_version: wallaby
resources:
  one: &first
    type: OS::Heat::Value
    properties:
      value: &base {a: 1, b: 0x10, c: 1_000, d: 1e3, e: .5, f: 08}
  two:
    <<: *first
    depends_on: one
  three:
    type: OS::Heat::Value
    properties:
      value:
        a: kept
        <<: [{b: first}, *base]
        g: >
          folded
          text
outputs:
  all: {value: [{get_attr: [two, value]}, {get_attr: [three, value]}]}
