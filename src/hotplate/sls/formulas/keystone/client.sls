{%- from "hotplate/layout.jinja" import each, expect_map, expect_switch, state with context %}
{%- set client = salt['pillar.get']('keystone:client', {}) or {} %}
{{ expect_map(client, ['keystone', 'client']) }}
{%- if client.get('enabled', true) %}
{{ expect_map(client, ['keystone', 'client'], ['enabled', 'resources', 'server', 'os_client_config', 'pkgs']) }}
{{ expect_map(client.get('resources') or {}, ['keystone', 'client', 'resources'], ['v3']) }}
{#- A profile's `admin` is a login for other states. The rest of that older layout would have to be made. #}
{%- call(profile, sections, at) each(client, ['keystone', 'client'], 'server') %}
  {%- for key in sections if key != 'admin' and sections[key] %}
{{ raise("the pillar key '" ~ (at + [key]) | join(':') ~ "' is of an older layout, which is not applied: "
         ~ "write projects, users and roles under 'keystone:client:resources:v3'") }}
  {%- endfor %}
{%- endcall %}
{%- endif %}
{%- set top = ['keystone', 'client', 'resources', 'v3'] %}
{%- set resources = salt['pillar.get']('keystone:client:resources:v3', {}) or {} %}
{{ expect_map(resources, top) }}
{%- if resources.get('enabled', true) %}
{{ expect_map(resources, top, ['enabled', 'cloud_name', 'roles', 'domains', 'users']) }}
{{ expect_switch(resources, top, ['roles', 'domains', 'users']) }}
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
