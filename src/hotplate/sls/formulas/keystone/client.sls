{%- from "hotplate/layout.jinja" import each, expect_map, expect_switch, state with context %}
{%- set client = salt['pillar.get']('keystone:client', {}) or {} %}
{{ expect_map(client, ['keystone', 'client']) }}
{%- if client.get('enabled', true) %}
{{ expect_map(client, ['keystone', 'client'], ['enabled', 'resources', 'server', 'os_client_config', 'pkgs']) }}
{{ expect_map(client.get('resources') or {}, ['keystone', 'client', 'resources'], ['v3']) }}
  {%- if client.get('server') %}
{% include "hotplate/keystone_server.jinja" %}
  {%- endif %}
{%- endif %}

{%- set top = ['keystone', 'client', 'resources', 'v3'] %}
{%- set resources = salt['pillar.get']('keystone:client:resources:v3', {}) or {} %}
{{ expect_map(resources, top) }}
{%- if resources.get('enabled', true) %}
{%- set sections = ['regions', 'services', 'domains', 'roles', 'groups', 'users'] %}
{{ expect_map(resources, top, ['enabled', 'cloud_name'] + sections) }}
{{ expect_switch(resources, top, sections) }}
{%- set cloud = {'cloud_name': resources.cloud_name} if 'cloud_name' in resources else {} %}

{#- By domain, a requisite for each project that goes. #}
{%- set going = {} %}

{#- A user or a group, with its roles and its groups. `home` is what its domain passes on. #}
{%- macro actors(kind, parent, place, home={}, suffix='') %}
  {%- call(key, actor, at) each(parent, place, kind ~ 's') %}
    {%- set id, own = 'keystone_' ~ kind ~ '_' ~ key ~ suffix, dict(cloud, name=key) %}
    {%- do own.update(actor) %}
    {%- do own.update(home) %}
    {#- While a project of a domain that goes is still there, someone has to be able to log in to it.
       Salt, which alone has `opts`, gets only the order: 3008 runs a requisite with a negative order first of all. #}
    {%- if home.get('status') == 'absent' and going.get(suffix) %}
      {%- do own.setdefault('order', -1.5) %}
      {%- do own.update({} if opts is defined else {'require': own.get('require', []) + going[suffix]}) %}
    {%- endif %}
{{ state(id, 'keystonev3.' ~ kind ~ '_present', at, own, {'roles': none}, {'groups': none} if kind == 'user' else {}) }}
    {%- if own.get('status') != 'absent' %}
      {%- set login = {'cloud_name': own.cloud_name} if 'cloud_name' in own else {} %}
      {%- set name = own.name ~ ('{' ~ own.domain_id ~ '}' if own.get('domain_id') else '') %}
      {%- call(key, role, path) each(actor, at, 'roles') %}
{{ state(id ~ '_role_' ~ key ~ '_assigned', 'keystonev3.' ~ kind ~ '_role_assigned', path, login,
         {'role_id': role.get('name', key)}, role, {'name': name}) }}
      {%- endcall %}
      {%- call(group, member, path) each(actor, at, 'groups') %}
{{ state(id ~ '_group_' ~ group, 'keystonev3.group_member_present', path, login, {'name': group}, member,
         {'user_id': name}) }}
      {%- endcall %}
    {%- endif %}
  {%- endcall %}
{%- endmacro %}

{#- Calls its body with each domain's sections and their path, what those inherit from it, and a suffix for IDs. #}
{%- macro in_domains() %}
  {%- set body = caller %}
  {%- call(key, domain, at) each(resources, top, 'domains') %}
    {%- set name = domain.get('name', key) %}
{{ body(domain, at, dict({'status': 'absent'} if domain.get('status') == 'absent' else {}, domain_id=name), '_' ~ key) }}
  {%- endcall %}
{%- endmacro %}

{%- call(name, region, path) each(resources, top, 'regions') %}
{{ state('keystone_region_' ~ name, 'keystonev3.region_present', path, {'name': name}, cloud, region) }}
{%- endcall %}

{%- call(key, service, at) each(resources, top, 'services') %}
  {%- set id = 'keystone_service_' ~ key ~ '_' ~ service.get('type') %}
{{ state(id, 'keystonev3.service_present', at, {'name': key}, cloud, service, {'endpoints': none}) }}
  {%- call(name, endpoint, path) each(service if service.get('status') != 'absent' else {}, at, 'endpoints') %}
{{ state(id ~ '_endpoint_' ~ name, 'keystonev3.endpoint_present', path,
         {'name': name, 'service_id': service.get('name', key)},
         {'cloud_name': service.cloud_name} if 'cloud_name' in service else cloud, endpoint) }}
  {%- endcall %}
{%- endcall %}

{%- call(name, domain, path) each(resources, top, 'domains') %}
  {%- set contents = ['projects', 'groups', 'users'] %}
  {#- Every cloud has the default one. #}
  {%- if name | lower != 'default' or domain | reject('in', contents) | list %}
{{ state('keystone_domain_' ~ name, 'keystonev3.domain_present', path, {'name': name}, cloud, domain, {}.fromkeys(contents)) }}
  {%- endif %}
{%- endcall %}

{%- call(name, role, path) each(resources, top, 'roles') %}
{{ state('keystone_role_' ~ name, 'keystonev3.role_present', path, {'name': name}, cloud, role, {'enabled': none},
         {} if role.get('enabled', true) else {'status': 'absent'}) }}
{%- endcall %}

{%- call(domain, at, home, suffix) in_domains() %}
  {%- set absent = [] %}
  {%- call(name, project, path) each(domain, at, 'projects') %}
    {%- set id = 'keystone_project_' ~ name ~ (suffix if resources.domains | length > 1 else '') %}
    {%- if 'absent' in (project.get('status'), home.get('status')) %}
      {%- do absent.append((id, name, project, path)) %}
    {%- else %}
{{ state(id, 'keystonev3.project_present', path, {'name': name}, home, cloud, project) }}
    {%- endif %}
  {%- endcall %}
  {#- A child is listed after its parent, and has to go before it. #}
  {%- for id, name, project, path in absent | reverse %}
{{ state(id, 'keystonev3.project_present', path, {'name': name, 'only_if_empty': true}, home, cloud, project, {'status': 'absent'}) }}
    {%- do going.setdefault(suffix, []).append({'keystonev3': id}) %}
  {%- endfor %}
{%- endcall %}

{%- for kind in ('group', 'user') %}
  {%- call(domain, at, home, suffix) in_domains() %}
{{ actors(kind, domain, at, home, suffix) }}
  {%- endcall %}
{{ actors(kind, resources, top) }}
{%- endfor %}

{%- endif %}
