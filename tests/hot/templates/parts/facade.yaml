heat_template_version: wallaby
outputs:
  seen: {value: [{resource_facade: metadata}, {resource_facade: deletion_policy}, {resource_facade: update_policy}]}
