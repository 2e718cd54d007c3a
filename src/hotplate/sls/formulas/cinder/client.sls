{%- from "hotplate/layout.jinja" import each, expect_map, expect_switch, state with context %}
{%- set top = ['cinder', 'client'] %}
{%- set client = salt['pillar.get']('cinder:client', {}) or {} %}
{{ expect_map(client, top) }}
{%- if client.get('enabled', true) %}
{#- The formula logs in with `identity`, and waits for Keystone by `connection_params`. #}
{{ expect_map(client, top, ['enabled', 'cloud_name', 'backend', 'identity', 'connection_params', 'pkgs']) }}
{{ expect_switch(client, top, ['backend']) }}

{#- A backend's other keys configure the volume service, which shares this part of the pillar. #}
{%- call(name, backend, path) each(client, top, 'backend') %}
  {%- set type = {'name': backend.get('type_name', name), 'cloud_name': client.get('cloud_name', 'admin_identity')} %}
  {%- set after = {'require': [{'cinderv3': 'cinder_type_create_' ~ name}]} %}
  {%- set specs = backend.get('key') or {} %}
{{ expect_map(specs, path + ['key']) }}
{{ state('cinder_type_create_' ~ name, 'cinderv3.volume_type_present', path, type) }}
  {%- if 'volume_backend_name' not in specs %}
{{ state('cinder_type_update_' ~ name, 'cinderv3.volume_type_key_present', path, type, after,
         {'key': 'volume_backend_name', 'value': name}) }}
  {%- endif %}
  {%- for key, value in specs.items() %}
{{ state('cinder_type_update_' ~ name ~ '_' ~ key, 'cinderv3.volume_type_key_present', path + ['key', key], type, after,
         {'key': key, 'value': value}) }}
  {%- endfor %}
{%- endcall %}

{%- endif %}
