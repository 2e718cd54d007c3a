# A whole cloud's catalogue. Edit site.yaml; the other files turn it into each formula's pillar.
#
#   hotplate salt apply keystone.client,nova.client,cinder.client,neutron.client,octavia.client,glance.client \
#     --pillar-root examples/cloud --test
base:
  '*':
    - identity
    - quotas
    - offers
    - networks
