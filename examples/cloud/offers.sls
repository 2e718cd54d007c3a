{%- import_yaml "site.yaml" as site %}
nova:
  client:
    resources:
      v21:
        {{ site.cloud | json }}:
          flavor: {{ site.flavors | json }}
cinder:
  client:
    resources:
      v3:
        {{ site.cloud | json }}:
          qos_specs: {{ site.qos_specs | json }}
          volume_type: {{ site.volume_types | json }}
glance:
  client:
    enabled: true
    cloud_name: {{ site.cloud | json }}
    identity:
      public:
        image: {{ site.images | json }}
