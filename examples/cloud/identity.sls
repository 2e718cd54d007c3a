{%- import_yaml "site.yaml" as site %}
# Passwords belong in a file of their own, under `#!yaml|gpg`, at domains:DOMAIN:users:NAME:password.
keystone:
  client:
    resources:
      v3:
        enabled: true
        cloud_name: {{ site.cloud | json }}
        domains:
        {%- for domain, about in site.domains.items() %}
          {%- set projects = site.projects.items() | selectattr('1.domain', 'eq', domain) | list %}
          {{ domain }}:
            description: {{ about.description | json }}
            status: {{ about.get('status', 'present') }}
            projects:
            {%- for name, project in projects %}
              {{ name }}: {status: {{ project.get('status', 'present') }}}
            {%- endfor %}
            groups:
              auditors:
                roles:
                  reader: {domain_id: {{ domain }}}
            users:
            {%- for name, project in projects %}
              {{ name }}-lead:
                status: {{ project.get('status', 'present') }}
                email: {{ name }}@example.org
                roles:
                  member: {project_id: {{ (name ~ '{' ~ domain ~ '}') | json }}}
            {%- endfor %}
        {%- endfor %}
