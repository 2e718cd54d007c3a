heat_template_version: wallaby
resources:
  defaults: {type: parts/echo.yaml}
  converted:
    type: parts/echo.yaml
    properties: {text: 5, number: "2", items: ["a,b", null, c], data: [1, {a: 2}], flag: "False"}
  from_text: {type: parts/echo.yaml, properties: {text: true, items: "p,q", data: '{"a": 1}'}}
  nulls: {type: parts/echo.yaml, properties: {text: null, number: null, items: null, data: null, flag: null}}
  omitted: {type: parts/echo.yaml, properties: {text: {if: [false, x]}, items: [{k: v, l: 1}]}}
  computed: {type: parts/echo.yaml, properties: {text: {get_attr: [defaults, text]}, items: []}}
outputs:
  defaults: {value: {get_attr: [defaults, all]}}
  converted: {value: {get_attr: [converted, all]}}
  from_text: {value: {get_attr: [from_text, all]}}
  nulls: {value: {get_attr: [nulls, all]}}
  omitted: {value: {get_attr: [omitted, all]}}
  computed: {value: {get_attr: [computed, all]}}
