# By default, Zed's Octavia serves only those who have roles of its own.
load-balancer:read: role:admin or project_id:%(project_id)s
load-balancer:read-quota: role:admin or project_id:%(project_id)s
load-balancer:write: role:admin or project_id:%(project_id)s
