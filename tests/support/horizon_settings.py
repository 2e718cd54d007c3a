"""Horizon's `local_settings.py`. `horizon.py` copies it into Horizon's own environment."""

import os

from openstack_dashboard.settings import DEFAULT_POLICY_FILES, MIDDLEWARE, POLICY_FILES

DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1"]
SECRET_KEY = "for tests on loopback"
OPENSTACK_KEYSTONE_URL = os.environ.get("KEYSTONE_URL")
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
SESSION_ENGINE = "django.contrib.sessions.backends.cache"
LOGIN_REDIRECT_URL = "/project/stacks/"
AVAILABLE_THEMES = [("default", "Default", "themes/default")]
COMPRESS_OFFLINE = True
POLICY_FILES = {**POLICY_FILES, "orchestration": "heat_policy.yaml"}
DEFAULT_POLICY_FILES = {**DEFAULT_POLICY_FILES, "orchestration": "default_policies/heat.yaml"}
MIDDLEWARE = (*MIDDLEWARE, f"{__name__}.use_our_endpoint")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
}


def use_our_endpoint(get_response):
    """The dashboard knows only the catalog's `orchestration`, which other tests are using."""
    from openstack_dashboard.api import base

    in_the_catalog = base.url_for

    def url_for(request, service_type, *others, **options):
        if service_type == "orchestration":
            return f"{os.environ['ORCHESTRATION_URL']}/v1/{request.user.project_id}"
        return in_the_catalog(request, service_type, *others, **options)

    base.url_for = url_for
    return get_response
