{%- from "hotplate/layout.jinja" import each, expect_map, expect_switch, state with context %}
{%- set top = ['glance', 'client'] %}
{%- set client = salt['pillar.get']('glance:client', {}) or {} %}
{{ expect_map(client, top) }}
{%- if client.get('enabled', true) %}
{{ expect_map(client, top, ['enabled', 'cloud_name', 'identity', 'server', 'pkgs']) }}
{{ expect_switch(client, top, ['identity', 'server']) }}

{#- The formula reads `identity`, while its README shows `server`. #}
{%- set seen = {} %}
{%- for layout in ('identity', 'server') %}
  {%- call(profile, sections, at) each(client, top, layout, ['image', 'endpoint_type']) %}
    {%- call(key, image, path) each(sections, at, 'image') %}
      {%- set id = 'glance_openstack_image_' ~ key ~ ('_' ~ layout ~ '_' ~ profile if key in seen else '') %}
      {%- do seen.update({key: true}) %}
      {%- set arguments = {'name': key} %}
      {%- set properties = {} %}
      {%- for field, value in image.items() %}
        {%- if field == 'wait_timeout' %}
          {%- do arguments.update({'timeout': value}) %}
        {%- elif client.get('cloud_name') and field in ('container_format', 'disk_format', 'protected', 'tags', 'visibility') %}
          {%- do properties.update({field: value}) %}
        {%- else %}
          {%- do arguments.update({field: value}) %}
        {%- endif %}
      {%- endfor %}
      {%- if client.get('cloud_name') %}
{{ expect_map(image.get('image_properties') or {}, path + ['image_properties']) }}
        {%- do properties.update(image.get('image_properties') or {}) %}
        {%- do arguments.update({'owner': properties.get('owner')} if image.get('status') == 'absent' else {}) %}
{{ state(id, 'glancev2.image_present', path, {'cloud_name': client.cloud_name}, arguments, {'image_properties': properties}) }}
      {%- else %}
{{ state(id, 'glanceng.image_import', path, {'profile': profile, 'endpoint_type': sections.get('endpoint_type')}, arguments) }}
      {%- endif %}
    {%- endcall %}
  {%- endcall %}
{%- endfor %}

{%- endif %}
