import pytest

from tests.store.postgres import Postgres
from tests.support.served import Served


@pytest.fixture
def serve():
    """Starts servers, which must end well and have met no fault of their own."""
    started = []

    def start(world, *flags, **options):
        started.append(Served(world, *flags, **options))
        return started[-1]

    yield start
    codes = [server.stop() for server in started]
    for server, code in zip(started, codes, strict=True):
        log = server.log.read_text()
        assert code in (0, -9) and "unexpected" not in log and "Traceback" not in log, log


@pytest.fixture
def heat(sandbox_world, serve):
    return serve(sandbox_world).client()


@pytest.fixture
def served_on_the_lab(lab_world, serve):
    return serve(lab_world, "--allow-data-loss", cloud=lab_world.admin_cloud)


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()
