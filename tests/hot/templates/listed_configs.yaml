heat_template_version: wallaby
resources:
  cloud: {type: OS::Heat::CloudConfig, properties: {cloud_config: {final_message: "one, two"}}}
  script: {type: OS::Heat::SoftwareConfig, properties: {config: "#!/bin/sh\necho a,b\n"}}
  bundle: {type: parts/bundle.yaml, properties: {configs: [{get_resource: cloud}, {get_resource: script}]}}
outputs:
  message: {value: {get_attr: [bundle, message]}}
