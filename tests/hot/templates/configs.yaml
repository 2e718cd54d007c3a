heat_template_version: wallaby
resources:
  cloud:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config:
        write_files: [{path: /etc/note, permissions: "0644", content: {get_file: parts/note.txt}}]
        runcmd: [[echo, "yes"], a very long line that goes on and on so that the writer of the document has to fold it]
        package_update: true
  script:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs: [{name: a, default: 1}]
      outputs: [{name: b}]
      config: {str_replace: {template: {get_file: parts/note.txt}, params: {$name: world}}}
  structured: {type: OS::Heat::StructuredConfig, properties: {config: {a: [1]}}}
outputs:
  all: {value: [{get_attr: [cloud, config]}, {get_attr: [script, config]}, {get_attr: [structured, config]}]}
