"""Talking to OpenStack. Importing this loads no HTTP or OpenStack library; connecting does."""

from .client import Cloud
from .errors import ApiError, Conflict, Forbidden, Intercepted, NotFound
from .patience import briefly
from .service import Endpoint, Service
from .wire import Reply

__all__ = [
    "ApiError",
    "Cloud",
    "Conflict",
    "Endpoint",
    "Forbidden",
    "Intercepted",
    "NotFound",
    "Reply",
    "Service",
    "briefly",
]
