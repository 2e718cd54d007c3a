heat_template_version: 2021-04-16

resources:
  secret:
    type: OS::Barbican::Secret
    properties: {name: word, payload: sesame, payload_content_type: text/plain}
  other:
    type: OS::Barbican::Secret
    properties: {payload: AAEC, payload_content_type: application/octet-stream, payload_content_encoding: base64}
  key:
    type: OS::Barbican::Order
    properties: {type: key, algorithm: aes, bit_length: 256, mode: cbc}
  pair:
    type: OS::Barbican::Order
    properties: {type: asymmetric, algorithm: rsa, bit_length: 2048}
  generic:
    type: OS::Barbican::GenericContainer
    properties:
      secrets: [{name: key, ref: {get_attr: [key, secret_ref]}}]
  certificate:
    type: OS::Barbican::CertificateContainer
    properties: {certificate_ref: {get_resource: secret}}
  rsa:
    type: OS::Barbican::RSAContainer
    properties: {public_key_ref: {get_resource: secret}, private_key_ref: {get_resource: other}}

outputs:
  payload: {value: {get_attr: [secret, decrypted_payload]}}
  public_key: {value: {get_attr: [pair, public_key]}}
