{%- import_yaml "site.yaml" as site %}
{%- for service, version in {'nova': 'v21', 'cinder': 'v3', 'neutron': 'v2', 'octavia': 'v2'}.items() %}
{{ service }}:
  client:
    enabled: true
    resources:
      {{ version }}:
        {{ site.cloud | json }}:
          quota:
          {%- for name, project in site.projects.items() %}
            {{ (name ~ '{' ~ project.domain ~ '}') | json }}:
              {{ dict(site.sizes[project.size][service], status=project.get('status', 'present')) | json }}
          {%- endfor %}
{%- endfor %}
