{%- from "hotplate/layout.jinja" import clouds, each, expect_map, expect_switch, listed, state with context %}
{%- set top = ['neutron', 'client'] %}
{%- set client = salt['pillar.get']('neutron:client', {}) or {} %}

{#- Each kind comes after those that it can refer to. Its keys here are states of their own. #}
{%- set kinds = {'quota': [], 'qos_policy': ['rules', 'rbac'], 'subnetpool': ['rbac'], 'network': ['subnet', 'rbac'],
                 'security_group': ['rules', 'rbac'], 'router': ['interfaces']} %}
{%- set qos_rules = ['bandwidth_limit', 'dscp_marking', 'minimum_bandwidth', 'minimum_packet_rate'] %}

{#- `own` has the name of the object, its project and its login. #}
{%- macro parts(id, kind, item, at, own) %}
  {%- call(key, subnet, path) each(item if kind == 'network' else {}, at, 'subnet') %}
{{ state(id ~ '_subnet_' ~ key, 'neutronv2.subnet_present', path, own, {'name': key, 'network_id': own.name}, subnet,
         {'gateway_ip': ''} if subnet.get('gateway_ip', '-') is none else {}) }}
  {%- endcall %}
  {%- call(subnet, interface, path) each(item, at, 'interfaces') %}
{{ state(id ~ '_interface_' ~ subnet, 'neutronv2.router_interface_present', path, {'subnet_id': subnet}, interface, own) }}
  {%- endcall %}
  {%- call(project, access, path) each(item, at, 'rbac') %}
{{ state(id ~ '_rbac_' ~ project, 'neutronv2.rbac_policy_present', path, {'target_tenant': project}, access, own,
         {'object_type': kind}) }}
  {%- endcall %}
  {%- call(number, rule, path) listed(item, at, 'rules') %}
    {%- if kind == 'security_group' %}
{{ state(id ~ '_rule_' ~ number, 'neutronv2.security_group_rule_present', path, rule, own) }}
    {%- elif rule.get('type') in qos_rules %}
{{ state(id ~ '_rule_' ~ number, 'neutronv2.qos_' ~ rule.type ~ '_rule_present', path, rule, own, {'type': none}) }}
    {%- else %}
{{ raise("the pillar key '" ~ (path + ['type']) | join(':') ~ "' must be one of " ~ qos_rules | join(', ')) }}
    {%- endif %}
  {%- endcall %}
{%- endmacro %}

{%- macro catalogue(login, sections, at, suffix) %}
  {%- for kind, keys in kinds.items() %}
    {%- call(name, item, path) each(sections, at, kind) %}
{{ state('neutron_openstack_' ~ kind ~ '_' ~ name ~ suffix, 'neutronv2.' ~ kind ~ '_present', path, {'name': name},
         login, item, {}.fromkeys(keys)) }}
    {%- endcall %}
    {#- Parts go with what they are part of. #}
    {%- call(name, item, path) each(sections, at, kind) %}
      {%- if keys and item.get('status') != 'absent' %}
        {%- set own = dict(login, name=name) %}
        {%- for key in ('name', 'cloud_name', 'project_id', 'tenant', 'tenant_id') if key in item %}
          {%- do own.update({key: item[key]}) %}
        {%- endfor %}
{{ parts('neutron_openstack_' ~ kind ~ '_' ~ name ~ suffix, kind, item, path, own) }}
      {%- endif %}
    {%- endcall %}
  {%- endfor %}
{%- endmacro %}

{{ expect_map(client, top) }}
{%- if client.get('enabled', true) %}
{{ expect_map(client, top, ['enabled', 'resources', 'server', 'pkgs']) }}
{{ expect_switch(client, top, ['resources', 'server']) }}

{%- call(login, sections, at, suffix) clouds(client, top, 'v2', kinds | list) %}
{{ catalogue(login, sections, at, suffix) }}
{%- endcall %}

{%- call(profile, sections, at) each(client, top, 'server', kinds | list + ['endpoint_type']) %}
{{ catalogue({'profile': profile, 'endpoint_type': sections.get('endpoint_type')}, sections, at,
             '_' ~ profile if client.server | length > 1 or client.get('resources') else '') }}
{%- endcall %}

{%- endif %}
