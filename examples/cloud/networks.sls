{%- import_yaml "site.yaml" as site %}
{%- set networks, routers, groups, on_campus = dict(site.networks), {}, {}, {} %}
{%- for name, project in site.projects.items() %}
  {%- set own = {'project_id': name ~ '{' ~ project.domain ~ '}', 'status': project.get('status', 'present')} %}
  {%- if project.get('campus') %}
    {%- do on_campus.update({own.project_id: {'status': own.status}}) %}
  {%- endif %}
  {%- if project.get('network') %}
    {%- do networks.update({name: dict(own, name='internal', subnet={'internal-v4': {'cidr': project.network}})}) %}
    {%- do routers.update({name: dict(own, name='gateway', gateway_network='internet', interfaces=['internal-v4'])}) %}
    {%- do groups.update({name: dict(own, name='ssh', rules=[{'protocol': 'tcp', 'port_range_min': 22, 'port_range_max': 22}])}) %}
  {%- endif %}
{%- endfor %}
{%- do networks.campus.update(rbac=on_campus) %}
neutron:
  client:
    resources:
      v2:
        {{ site.cloud | json }}:
          qos_policy: {{ site.qos_policies | json }}
          network: {{ networks | json }}
          router: {{ routers | json }}
          security_group: {{ groups | json }}
