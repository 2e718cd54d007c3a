import os
import threading
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from hotplate.cloud.wire import Wire
from hotplate.sandbox.server import Server
from tests.support.front import Front, make_certificates


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture
def behind(monkeypatch):
    """`front = behind(world, ...)` puts a Front before the world's cloud. `front.cloud(**settings)` names it."""
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_CA_BUNDLE")):
            monkeypatch.delenv(name)

    def start(world, *arguments, **options):
        auth_url = world.api.auth["auth_url"]
        if not world.real:
            server = cleanup.enter_context(Server(world.sandbox.store))
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            cleanup.callback(server.shutdown)
            auth_url = server.origin + urlsplit(auth_url).path
            monkeypatch.setattr(Wire, "_backoff", lambda *_: 0.001)
        front = cleanup.enter_context(Front(auth_url, *arguments, **options))

        def cloud(auth=world.api.auth, **settings):
            settings = {key: str(value) for key, value in settings.items()}
            world.add_cloud("behind", {**auth, "auth_url": front.auth_url}, **settings)
            return "behind"

        front.cloud = cloud
        return front

    with ExitStack() as cleanup:
        yield start
