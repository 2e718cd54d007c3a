import asyncio
import inspect

import pytest

from tests.store.places import Bucket, Container, Database, File
from tests.store.postgres import Postgres
from tests.support.object_stores import S3Server, gateway, minio, swift_with, use_ceph, use_swift_at  # noqa: F401
from tests.support.web import web  # noqa: F401

REAL = pytest.mark.real


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
    return True


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


def _place(request, monkeypatch):
    kind, fixture = request.param, request.getfixturevalue
    world = fixture("lab_world" if kind in ("swift", "ceph", "unversioned swift") else "sandbox_world")
    if kind == "ceph":
        use_ceph(world)
    elif kind == "unversioned swift":
        use_swift_at(
            world, fixture("swift_with")(allow_object_versioning="false", allow_versioned_writes="false")
        )
    if kind == "postgresql":
        made = Database(world, fixture("postgres").new_database())
    elif kind in ("minio", "ceph's s3"):
        made = Bucket(world, fixture("minio") if kind == "minio" else S3Server(gateway()), monkeypatch)
    else:
        made = File(world) if kind == "sqlite" else Container(world)
    request.addfinalizer(made.close)
    return made


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.name == "test_twenty_racing_processes_make_one_stack[ceph]":
            item.add_marker(pytest.mark.exhaustive)


def _real(*kinds):
    return [pytest.param(kind, marks=REAL) for kind in kinds]


SWIFTS = ["the sandbox's swift", *_real("swift", "ceph")]
RARER = [pytest.param(kind, marks=pytest.mark.exhaustive) for kind in ("unversioned swift", "ceph's s3")]
place = pytest.fixture(
    _place, name="place", params=["sqlite", *SWIFTS, *_real("postgresql", "minio"), *RARER]
)
container = pytest.fixture(_place, name="container", params=SWIFTS)
bucket = pytest.fixture(_place, name="bucket", params=_real("minio", "ceph's s3"))
database = pytest.fixture(_place, name="database", params=[pytest.param("postgresql", marks=REAL)])
