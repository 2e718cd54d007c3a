"""Talking to OpenStack. Importing this loads no HTTP or OpenStack library; connecting does."""

from .client import Cloud
from .errors import ApiError, Conflict, Forbidden, Intercepted, NotFound
from .service import Reply, Service

__all__ = ["ApiError", "Cloud", "Conflict", "Forbidden", "Intercepted", "NotFound", "Reply", "Service"]
