import asyncio
import inspect

import pytest

from tests.store.places import Container, Database, File
from tests.store.postgres import Postgres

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


def _place(request):
    world = request.getfixturevalue("lab_world" if request.param == "swift" else "sandbox_world")
    if request.param == "postgresql":
        made = Database(world, request.getfixturevalue("postgres").new_database())
    else:
        made = File(world) if request.param == "sqlite" else Container(world)
    request.addfinalizer(made.close)
    return made


SWIFTS = ["the sandbox's swift", pytest.param("swift", marks=REAL)]
place = pytest.fixture(
    _place, name="place", params=["sqlite", pytest.param("postgresql", marks=REAL), *SWIFTS]
)
container = pytest.fixture(_place, name="container", params=SWIFTS)
database = pytest.fixture(_place, name="database", params=[pytest.param("postgresql", marks=REAL)])
