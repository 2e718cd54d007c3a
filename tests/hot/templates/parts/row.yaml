heat_template_version: wallaby
parameters:
  row: {type: number}
  labels: {type: comma_delimited_list}
resources:
  cells:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: row}
      index_var: <column>
      resource_def:
        type: OS::Heat::Value
        properties:
          value: {list_join: [":", [{get_param: [labels, {get_param: row}]}, <column>]]}
outputs:
  cells: {value: {get_attr: [cells, value]}}
