heat_template_version: wallaby
resources:
  pause: {type: OS::Heat::Delay, properties: {min_wait: 0.01, actions: [CREATE, DELETE]}}
  none: {type: OS::Heat::None, depends_on: pause, properties: {any: [thing]}}
  alarm: {type: OS::Aodh::EventAlarm, properties: {event_type: x}}
outputs:
  attributes: {value: [{get_attr: [none, whatever, 0]}, {get_attr: [alarm, name]}]}
  joined: {value: {list_join: [",", [a, {get_attr: [none, ip]}]]}}
