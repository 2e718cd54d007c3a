"""Signals on each kind of Swift. The sandbox's has only the older versioning."""

import hmac
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from urllib.parse import urlsplit

import pytest

import hotplate
from hotplate.hot.types import signal_box
from tests.hot.signals.helpers import condition, listen_for_real, url_of
from tests.support.object_stores import use_ceph, use_swift_at
from tests.support.sshd import need_packages
from tests.support.world import attr, resource

HANDLE = resource("Heat::SwiftSignalHandle")
SETTINGS = {
    "older versioning": {"allow_object_versioning": "false"},
    "no versioning": {"allow_object_versioning": "false", "allow_versioned_writes": "false"},
}
CROWD = 12


def on(*kinds):
    marks = {"sandbox": (), "versioning ceph": pytest.mark.exhaustive}
    marked = [pytest.param(kind, marks=marks.get(kind, pytest.mark.real)) for kind in kinds]
    return pytest.mark.parametrize("cloud", marked, indirect=True)


@pytest.fixture
def cloud(request):
    world = request.getfixturevalue("sandbox_world" if request.param == "sandbox" else "lab_world")
    listen_for_real(world)
    if request.param == "ceph":
        use_ceph(world)
    elif request.param == "versioning ceph":
        use_swift_at(world, request.getfixturevalue("versioning_ceph"))
    elif request.param in SETTINGS:
        use_swift_at(world, request.getfixturevalue("swift_with")(**SETTINGS[request.param]))
    return world


def apply(world, attribute, count=None, handle=HANDLE):
    resources, outputs = {"handle": handle}, {"way": {"value": attr("handle", attribute)}}
    if count:
        resources["wait"] = condition("SwiftSignal", count=count, timeout=1)
        outputs["data"] = {"value": attr("wait", "data")}
    stack = world.stack()
    return stack, stack.apply(world.template(resources, outputs=outputs))


def put(world, url, **signal):
    assert world.api.http.put(url, data=json.dumps(signal), timeout=120).status_code in (201, 202)


def all_at_once(world, urls):
    start = Barrier(len(urls))

    def send(number):
        start.wait()
        put(world, urls[number], data=number)

    with ThreadPoolExecutor(len(urls)) as pool:
        list(pool.map(send, range(len(urls))))


def heard(stack):
    return list(json.loads(stack.output("data")).values())


def destroy(world, stack):
    stack.destroy()
    world._stacks.clear()  # or the world would destroy it once more for each apply
    assert not world.api.get("swift", "", format="json")


@on("sandbox", "swift", "older versioning", "no versioning", "ceph", "versioning ceph")
def test_the_command_loses_none_of_a_crowd(cloud):
    stack, _ = apply(cloud, "curl_cli")
    command = stack.output("way")
    assert not set('$"\\') & set(command)
    all_at_once(cloud, [url_of(f'{command} "$@"', cloud.folder) for _ in range(CROWD)])
    stack, result = apply(cloud, "curl_cli", CROWD)
    assert (sorted(heard(stack)), result.notices) == (list(range(CROWD)), ())
    assert stack.output("way") == command
    destroy(cloud, stack)


@on("swift", "ceph")
def test_the_command_is_real_curl_and_keeps_the_order(cloud):
    need_packages("curl")
    command = apply(cloud, "curl_cli")[0].output("way")
    script = f"""{command} -sf -d '{{"id": 1, "data": "old"}}'; {command} -sf -d '{{"id": 1, "data": "é"}}'
                 eval "{command} -sf --data-binary @-" """
    subprocess.run(
        ["sh", "-ec", script], input=b'{"id": 2, "data": "piped"}', env={"PATH": "/usr/bin:/bin"}, check=True
    )
    stack, _ = apply(cloud, "curl_cli", 2)
    assert heard(stack) == ["é", "piped"]
    destroy(cloud, stack)


@on("swift")
def test_object_versioning_loses_none_of_a_crowd_at_one_url(cloud, monkeypatch):
    monkeypatch.setattr(signal_box, "PAGE", 5)
    all_at_once(cloud, [apply(cloud, "endpoint")[0].output("way")] * CROWD)
    stack, result = apply(cloud, "endpoint", CROWD)
    assert (sorted(heard(stack)), result.notices) == (list(range(CROWD)), ())
    destroy(cloud, stack)


@on("sandbox", "older versioning", "versioning ceph")
def test_older_versioning_keeps_signals_that_come_in_turn_and_warns(cloud):
    url = apply(cloud, "endpoint")[0].output("way")
    put(cloud, url, data="a")
    apply(cloud, "endpoint", 1)
    put(cloud, url, data="b")
    put(cloud, url, data="c")
    stack, result = apply(cloud, "endpoint", 3)
    assert heard(stack) == ["a", "b", "c"]
    assert any("at one instant" in notice for notice in result.notices)
    destroy(cloud, stack)


@pytest.mark.exhaustive
@on("older versioning")
def test_older_versioning_does_lose_some_of_a_crowd_at_one_url(cloud):
    """Why the command spreads its signals, and why a bare URL gets a warning."""
    all_at_once(cloud, [apply(cloud, "endpoint")[0].output("way")] * CROWD)
    with pytest.raises(hotplate.Incomplete, match=f"of {CROWD} signals came") as caught:
        apply(cloud, "endpoint", CROWD)
    print(caught.value)


@on("no versioning", "ceph")
def test_without_versions_one_url_takes_one_signal(cloud):
    with pytest.raises(hotplate.Incomplete, match=r"count: cannot be 2.*only the handle's curl_cli"):
        apply(cloud, "endpoint", 2)
    with pytest.raises(hotplate.Refused, match="count: cannot be 2"):
        cloud.stack().plan(cloud.folder / "stack.yaml")
    put(cloud, apply(cloud, "endpoint")[0].output("way"), data="a")
    stack, result = apply(cloud, "endpoint", 1)
    assert heard(stack) == ["a"] and any("even a FAILURE" in notice for notice in result.notices)

    with pytest.raises(hotplate.Incomplete, match="1 of 2 signals"):  # the hint's way
        apply(cloud, "curl_cli", 2)
    put(cloud, url_of(apply(cloud, "curl_cli", 1)[0].output("way"), cloud.folder), data="b")
    assert heard(apply(cloud, "curl_cli", 2)[0]) == ["a", "b"]
    destroy(cloud, stack)


@on("sandbox")
def test_a_versioning_header_that_is_dropped_is_noticed(cloud):
    cloud.sandbox.fail("POST", "/hotplate-signal-", status=204, times=2)
    with pytest.raises(hotplate.Incomplete, match="keeps no versions") as caught:
        apply(cloud, "endpoint", 2)
    assert not any("cannot be 2" in notice for notice in caught.value.result.notices)
    with pytest.raises(hotplate.Refused, match="count: cannot be 2"):
        cloud.stack().plan(cloud.folder / "stack.yaml")
    with pytest.raises(hotplate.Incomplete, match="0 of 2 signals"):  # the hint's way
        apply(cloud, "curl_cli", 2)


@on("ceph")
@pytest.mark.parametrize("name", ["Key", "Key-2"])
def test_the_accounts_key_is_neither_replaced_nor_shown(cloud, name):
    cloud.api.post("swift", "", headers={f"X-Account-Meta-Temp-URL-{name}": "sesame"})
    stack, result = apply(cloud, "show")
    assert "sesame" not in f"{stack.output('way')} {result.to_json()}"
    put(cloud, apply(cloud, "endpoint")[0].output("way"))
    destroy(cloud, stack)
    headers = cloud.api.request("HEAD", "swift", "").headers
    assert {key.lower(): value for key, value in headers.items() if "temp-url" in key.lower()} == {
        f"x-account-meta-temp-url-{name.lower()}": "sesame"
    }


@on("sandbox")
def test_a_swift_without_temporary_urls_is_named(cloud):
    cloud.sandbox.fail("PUT", "/hotplate-probe-", status=401, times=-1)
    with pytest.raises(hotplate.Incomplete, match=r"does not honour temporary URLs.*WaitConditionHandle"):
        apply(cloud, "endpoint")
    destroy(cloud, cloud.stack())


@on("swift")
def test_a_handle_of_the_first_release_keeps_its_url_and_its_signals(cloud, monkeypatch):
    async def open_as_then(box):
        headers = {"X-Versions-Location": box.name, "X-Container-Meta-Temp-URL-Key": "old"}
        cloud.api.put("swift", box.name, headers=headers)

    with monkeypatch.context() as then:
        then.setattr(
            "hotplate.hot.types.signal_handles.plan_box", lambda memo: memo.update(temp_url_key="old")
        )
        then.setattr("hotplate.hot.types.signal_handles.SwiftSignalHandle.usage_field", None)
        then.setattr(signal_box.SignalBox, "open", open_as_then)
        apply(cloud, "curl_cli")
    [container] = cloud.api.get("swift", "", format="json")
    plain = f"{cloud.api.roots['object-store']}/{container['name']}/signal"
    signature = hmac.new(b"old", f"PUT\n2147483588\n{urlsplit(plain).path}".encode(), "sha256").hexdigest()
    url = f"{plain}?temp_url_sig={signature}&temp_url_expires=2147483588"
    assert apply(cloud, "curl_cli")[1].changes == ()
    put(cloud, url, data="a")
    put(cloud, url, data="b")
    stack, _ = apply(cloud, "curl_cli", 2)
    assert (stack.output("way"), heard(stack)) == (f"curl -i -X PUT '{url}'", ["a", "b"])
    destroy(cloud, stack)
