{%- from "hotplate/layout.jinja" import clouds, each, expect_map, expect_switch, state with context %}
{%- set top = ['octavia', 'client'] %}
{%- set client = salt['pillar.get']('octavia:client', {}) or {} %}
{{ expect_map(client, top) }}
{%- if client.get('enabled', true) %}
{{ expect_map(client, top, ['enabled', 'resources']) }}
{{ expect_switch(client, top, ['resources']) }}

{%- call(login, sections, at, suffix) clouds(client, top, 'v2', ['quota']) %}
  {%- call(name, quota, path) each(sections, at, 'quota') %}
{{ state('octavia_quota_' ~ name ~ suffix, 'octaviav2.quota_present', path, {'name': name}, login, quota) }}
  {%- endcall %}
{%- endcall %}

{%- endif %}
