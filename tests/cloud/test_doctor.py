"""What the doctor says is checked against the cloud, and against what it was seen to ask."""

import json
import time

import pytest

import hotplate
from tests.services.neutron.helpers import NET
from tests.services.nova.helpers import server
from tests.support.front import ForwardProxy
from tests.support.world import resource


def by(key, entries):
    return {entry[key]: entry for entry in entries}


def lacking(report):
    return {name: lack["reason"] for lack in report["lacks"] for name in lack["types"] + lack["properties"]}


def test_it_tells_the_truth_only_reads_and_keeps_secrets(world, behind, certificates, monkeypatch):
    world.api.post("network", "networks", {"network": {"name": "one"}})
    password, front = "s3cret-of-" + world.unique, behind(world, certificates)
    world.admin.call("PATCH", "identity", f"users/{world.api.user_id}", json={"user": {"password": password}})
    if world.real:
        time.sleep(
            1.5
        )  # Keystone revokes the user's tokens up to the end of the second in which that happened
    auth = {key: value for key, value in world.api.auth.items() if key != "password"}
    monkeypatch.setenv("OS_PASSWORD", password)
    monkeypatch.setenv("OS_CLOUD", front.cloud(auth, cacert=certificates / "ca.pem"))
    with ForwardProxy(front, "ann:hunter2") as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        ran = world.cli("doctor", "-t", world.template(NET), "--state", "swift://state", "--json")
    report, login = ran.json, ran.json["login"]
    assert ran.code == 0 and report["ok"] and report["template"]["runs"], ran.err
    assert (login["user"], login["project_id"]) == (auth["username"], world.project_id)
    assert (login["named_by"], login["variables"]) == ("OS_CLOUD", ["OS_PASSWORD"])
    assert login["files"] == [str(world.folder / "clouds.yaml")] and "member" in login["roles"]

    services = by("name", report["services"])
    for name in ("Nova", "Neutron", "Cinder", "Glance", "Keystone", "Swift", "Octavia"):
        assert (services[name]["status"], services[name]["reason"]) == ("ok", None)
        assert services[name]["proxy"] == f"127.0.0.1:{proxy.server_port}"
        assert bool(services[name]["versions"]) == (name != "Swift"), name
    nova = world.admin.get("compute", "")["version"]
    assert services["Nova"]["versions"] == [nova["min_version"], nova["version"]]
    networks = world.admin.get("network", f"quotas/{world.project_id}/details")["quota"]["network"]
    assert {"service": "Neutron", "name": "networks", "used": 1, "limit": networks["limit"]} in report[
        "quotas"
    ]
    assert {way["way"]: way["works"] for way in report["signals"]} == {"console": None, "temporary URL": True}
    assert "administrator" in lacking(report)["OS::Keystone::User"] and "OS::Nova::Server" not in lacking(
        report
    )

    assert {seen.method for seen in front.seen if not seen.path.endswith("/auth/tokens")} <= {"GET", "HEAD"}
    assert not world.state.exists()
    tokens = [
        json.loads(file.read_text())["grant"]["token"] for file in world.folder.glob(".cache/*/tokens/*")
    ]
    assert tokens and not [each for each in (password, "hunter2", *tokens) if each in ran.out + ran.err]


def test_services_that_are_absent_closed_or_failing(sandbox_world, behind):
    world, front = sandbox_world, behind(sandbox_world)
    front.edit = lambda catalog: catalog.remove(by("type", catalog)["object-store"])
    world.sandbox.fail("*", "", status=403, times=-1, service="key-manager")
    world.sandbox.fail("*", "", status=503, times=-1, service="load-balancer")
    world.sandbox.fail("GET", "os-quota-sets", status=403, times=-1, service="compute")
    extensions = {"extensions": [{"alias": "security-group"}]}
    front.answer = lambda seen: "/extensions" in seen.path and (200, [], json.dumps(extensions).encode())
    found = hotplate.doctor(world.template(NET), cloud=front.cloud())
    report = found.to_json()
    statuses = {service.name: service.status for service in found.services}
    assert [statuses[name] for name in ("Swift", "Barbican", "Octavia", "Nova")] == [
        "absent",
        "closed",
        "failing",
        "ok",
    ]
    assert found.ok and "the cloud does not show Nova's quotas" in found.notices
    assert by("way", report["signals"])["temporary URL"]["works"] is False
    for name, words in {
        "OS::Swift::Container": "no object-store",
        "OS::Barbican::Secret": "403",
        "OS::Octavia::Pool": "503",
        "OS::Neutron::Router": "extension router",
        "OS::Neutron::Net.dns_domain": "extension dns-integration",
    }.items():
        assert words in lacking(report)[name]
    assert "OS::Neutron::SecurityGroup" not in lacking(report)

    file = world.template({"router": resource("Neutron::Router"), "box": resource("Swift::Container")})
    ran = world.cli("doctor", "-t", file, "--os-cloud", "behind")
    assert ran.code == 1 and "cannot run here" in ran.out
    assert "extension router" in ran.err and "no object-store" in ran.err


@pytest.mark.parametrize("allowed", [True, False])
def test_a_console_is_tried_on_a_server(sandbox_world, allowed):
    sandbox_world.stack().apply(sandbox_world.template({"s": server()}))
    sandbox_world.sandbox.configure(console=allowed)
    found = hotplate.doctor()
    assert (found.signals[0].way, found.signals[0].works) == ("console", allowed)
    assert found.state.stacks == 1 and found.template is None


def test_a_login_that_fails_says_which_settings_it_took(sandbox_world, monkeypatch):
    assert hotplate.doctor().ok
    sandbox_world.sandbox.fail("POST", "auth/tokens", status=503)
    assert "answered 503" in hotplate.doctor().login.problem.message  # though a token is cached
    monkeypatch.setenv("OS_PASSWORD", "n0t-this")
    ran = sandbox_world.cli("doctor", "--json")
    assert ran.code == 1 and "refused the credentials" in ran.json["login"]["problem"]["message"]
    assert "outranked by OS_PASSWORD" in ran.err and "n0t-this" not in ran.out + ran.err


@pytest.mark.parametrize(
    ("state", "words"),
    [("junk", "is damaged"), ("junk/state.db", "is not a folder"), ("ftp://ann:hunter2@x/", "ftp://")],
)
def test_a_state_that_does_not_work(sandbox_world, monkeypatch, state, words):
    monkeypatch.chdir(sandbox_world.folder)
    (sandbox_world.folder / "junk").write_text("junk")
    ran = sandbox_world.cli("doctor", "--state", state)
    assert ran.code == 1 and words in ran.err and "Nova" in ran.out and "hunter2" not in ran.out + ran.err


def test_a_faulty_template_is_a_finding_and_its_secrets_are_kept(sandbox_world):
    world = sandbox_world
    hidden = {"key": {"type": "string", "hidden": True}}
    file = world.template({"s": server(flavor={"get_param": "key"})}, parameters=hidden)
    world.sandbox.fail("GET", "flavors", status=400, body={"message": "no v3ry-secret"}, times=-1)
    ran = world.cli("doctor", "-t", file, "--parameter", "key=v3ry-secret", "--json")
    assert ran.code == 1 and not ran.json["template"]["runs"]
    assert "v3ry-secret" not in json.dumps(ran.json["template"])
    assert "missing.yaml" in str(hotplate.doctor(world.folder / "missing.yaml").problems[0])
    assert world.cli("doctor", "--parameter", "key=1").code == hotplate.InputError.exit_code


def test_an_old_cloud_with_unified_limits(sandbox_world):
    sandbox_world.behave_as("rocky", "unified-limits")
    found = hotplate.doctor()
    versions = {service.name: service.versions[-1:] for service in found.services}
    assert [versions[name] for name in ("Nova", "Cinder", "Glance")] == [("2.65",), ("3.55",), ("2.7",)]
    assert "lacks version 2.5" in lacking(found.to_json())["OS::Octavia::LoadBalancer"]
    assert any("Nova's limits of 0 may be none" in notice for notice in found.notices)
