{%- from "hotplate/layout.jinja" import each, expect_map, state with context %}
{%- set top = ['keystone', 'client', 'resources', 'v3'] %}
{%- set resources = salt['pillar.get']('keystone:client:resources:v3', {}) or {} %}
{{ expect_map(resources, top) }}
{%- if resources.get('enabled') %}
{{ expect_map(resources, top, ['enabled', 'cloud_name', 'roles', 'domains', 'users']) }}
{%- set cloud = {'cloud_name': resources.cloud_name} if 'cloud_name' in resources else {} %}

{%- call(name, role, path) each(resources, top, 'roles') %}
  {%- set function = 'keystonev3.role_present' if role.get('enabled', true) else 'keystonev3.role_absent' %}
{{ state('keystone_role_' ~ name, function, path, {'name': name}, cloud, role, {'enabled': none}) }}
{%- endcall %}

{%- call(domain, sections, at) each(resources, top, 'domains', ['projects']) %}
  {%- call(name, project, path) each(sections, at, 'projects') %}
{{ state('keystone_project_' ~ name ~ ('_' ~ domain if resources.domains | length > 1 else ''),
         'keystonev3.project_present', path, {'name': name, 'domain_id': domain}, cloud, project) }}
  {%- endcall %}
{%- endcall %}

{%- call(name, user, at) each(resources, top, 'users') %}
{{ state('keystone_user_' ~ name, 'keystonev3.user_present', at, {'name': name}, cloud, user, {'roles': none}) }}
  {%- call(key, role, path) each(user, at, 'roles') %}
{{ state('keystone_user_' ~ name ~ '_role_' ~ key ~ '_assigned', 'keystonev3.user_role_assigned', path,
         {'cloud_name': user.cloud_name} if 'cloud_name' in user else cloud, {'role_id': role.get('name', key)},
         role, {'name': user.get('name', name)}) }}
  {%- endcall %}
{%- endcall %}

{%- endif %}
