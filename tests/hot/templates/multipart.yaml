heat_template_version: wallaby
resources:
  cloud: {type: OS::Heat::CloudConfig, properties: {cloud_config: {packages: [a]}}}
  inner:
    type: OS::Heat::MultipartMime
    properties:
      parts: [{config: {get_resource: cloud}}, {config: "#!/bin/sh\ntrue\n", filename: x-shellscript.sh}]
  outer:
    type: OS::Heat::MultipartMime
    properties:
      parts:
        - {config: {get_resource: inner}, type: multipart}
        - {config: {get_file: parts/note.txt}, subtype: cloud-boothook, filename: note}
outputs:
  message: {value: {get_attr: [outer, config]}}
