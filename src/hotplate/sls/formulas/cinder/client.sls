{%- from "hotplate/layout.jinja" import clouds, each, expect_map, expect_switch, state with context %}
{%- set top = ['cinder', 'client'] %}
{%- set client = salt['pillar.get']('cinder:client', {}) or {} %}
{{ expect_map(client, top) }}
{%- if client.get('enabled', true) %}
{#- The formula logs in with `identity`, and waits for Keystone by `connection_params`. #}
{{ expect_map(client, top, ['enabled', 'cloud_name', 'backend', 'resources', 'identity', 'connection_params', 'pkgs']) }}
{{ expect_switch(client, top, ['backend', 'resources']) }}

{#- A backend's other keys configure the volume service, which shares this part of the pillar. #}
{%- call(name, backend, path) each(client, top, 'backend') %}
  {%- set type = {'name': backend.get('type_name', name), 'cloud_name': client.get('cloud_name', 'admin_identity')} %}
  {%- set after = {'require': [{'cinderv3': 'cinder_type_create_' ~ name}]} %}
  {%- set specs = backend.get('key') or {} %}
{{ expect_map(specs, path + ['key']) }}
{{ state('cinder_type_create_' ~ name, 'cinderv3.volume_type_present', path, type,
         {'status': backend.get('status'), 'is_public': backend.get('is_public'), 'projects': backend.get('projects')}) }}
  {%- set is_present = backend.get('status') != 'absent' %}
  {%- if is_present and 'volume_backend_name' not in specs %}
{{ state('cinder_type_update_' ~ name, 'cinderv3.volume_type_key_present', path, type, after,
         {'key': 'volume_backend_name', 'value': name}) }}
  {%- endif %}
  {%- for key, value in specs.items() if is_present %}
{{ state('cinder_type_update_' ~ name ~ '_' ~ key, 'cinderv3.volume_type_key_present', path + ['key', key], type, after,
         {'key': key, 'value': value}) }}
  {%- endfor %}
{%- endcall %}

{%- call(login, sections, at, suffix) clouds(client, top, 'v3', ['qos_specs', 'volume_type', 'quota']) %}
  {%- for kind in ('qos_specs', 'quota') %}
    {%- call(name, item, path) each(sections, at, kind) %}
{{ state('cinder_' ~ kind ~ '_' ~ name ~ suffix, 'cinderv3.' ~ kind ~ '_present', path, {'name': name}, login, item) }}
    {%- endcall %}
  {%- endfor %}
  {%- call(name, type, path) each(sections, at, 'volume_type') %}
    {%- set id = 'cinder_volume_type_' ~ name ~ suffix %}
    {%- set own = {'name': type.get('name', name), 'cloud_name': type.get('cloud_name', login.cloud_name)} %}
{{ state(id, 'cinderv3.volume_type_present', path, own, type, {'encryption': none, 'qos_specs': none}) }}
    {%- if type.get('status') != 'absent' %}
      {%- if type.get('encryption') %}
{{ expect_map(type.encryption, path + ['encryption']) }}
{{ state(id ~ '_encryption', 'cinderv3.volume_type_encryption_present', path + ['encryption'], type.encryption, own) }}
      {%- endif %}
      {%- set named = {'qos_specs': [type.qos_specs]} if type.get('qos_specs') is string else type %}
      {%- call(specs, item, place) each(named, path, 'qos_specs') %}
        {#- A type has one at most, so one that goes must go first. #}
{{ state(id ~ '_qos_' ~ specs, 'cinderv3.qos_association_present', place, {'qos_specs': specs}, item, own,
         {'order': 1} if item.get('status') == 'absent' else {}) }}
      {%- endcall %}
    {%- endif %}
  {%- endcall %}
{%- endcall %}

{%- endif %}
