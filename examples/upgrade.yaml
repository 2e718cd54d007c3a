# An environment for web-tier.yaml: it resizes one server and rebuilds the other.
parameters:
  web_flavor: m1.small
  worker_image: cirros
