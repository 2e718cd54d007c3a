from tests.support.object_stores import swift_with, versioning_ceph  # noqa: F401
