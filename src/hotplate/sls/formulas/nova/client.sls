{%- from "hotplate/layout.jinja" import clouds, each, expect_map, expect_switch, state with context %}
{%- set top = ['nova', 'client'] %}
{%- set client = salt['pillar.get']('nova:client', {}) or {} %}
{{ expect_map(client, top) }}
{%- if client.get('enabled', true) %}
{#- `pkgs` is for the states that install the client. #}
{{ expect_map(client, top, ['enabled', 'cells', 'resources', 'server', 'runas', 'command_prefix', 'pkgs']) }}
{{ expect_switch(client, top, ['cells', 'resources', 'server']) }}

{%- set controller = {'runas': client.get('runas'), 'command_prefix': client.get('command_prefix')} %}
{%- call(name, cell, path) each(client, top, 'cells') %}
{{ state('nova_cell_' ~ name, 'novav21.cell_present', path, {'name': name}, controller, cell) }}
{%- endcall %}

{%- set kinds = ['aggregate', 'flavor', 'keypair', 'quota'] %}
{%- call(login, sections, at, suffix) clouds(client, top, 'v21', kinds) %}
  {%- for kind in kinds %}
    {%- call(name, item, path) each(sections, at, kind) %}
{{ state('nova_openstack_' ~ kind ~ '_' ~ name ~ suffix, 'novav21.' ~ kind ~ '_present', path,
         {'name': name}, login, item) }}
    {%- endcall %}
  {%- endfor %}
{%- endcall %}

{%- set older = {'flavor': 'flavor', 'keypair': 'keypair', 'quota': 'quota',
                 'availability_zones': 'availability_zone', 'aggregates': 'aggregate'} %}
{%- call(profile, sections, at) each(client, top, 'server', older | list + ['endpoint_type']) %}
  {%- set suffix = '_' ~ profile if client.server | length > 1 or (client.get('resources') or {}).get('v21') else '' %}
  {%- for section, kind in older.items() %}
    {%- call(name, item, path) each(sections, at, section) %}
{{ state('nova_openstack_' ~ kind ~ '_' ~ name ~ suffix, 'novang.' ~ kind ~ '_present', path,
         {'name': name, 'profile': profile, 'endpoint_type': sections.get('endpoint_type')}, item) }}
    {%- endcall %}
  {%- endfor %}
{%- endcall %}

{%- endif %}
