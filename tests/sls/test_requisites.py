import json
import signal
import threading

from hotplate.sls import operations as salt
from hotplate.sls.states import STATES
from tests.sls.test_nova_states import KEYS
from tests.support.api import eventually
from tests.support.salt_states import Estate, by_id, state, verdicts
from tests.support.world import resource


def flavor(**arguments):
    return state("novav21.flavor_present", **arguments)


def test_requisites_and_conditions(sandboxed, tmp_path):
    states = {
        "new": flavor(onchanges_in=[{"novav21": "after_new"}]),
        "same": state("novav21.flavor_absent"),
        "bad": flavor(name="m1.tiny", ram=3, require_in=["blocked"], onfail_in=["rescue"]),
        "after_new": flavor(),
        "after_same": flavor(onchanges=["same"]),
        "blocked": flavor(),
        "blocked_too": flavor(watch=[{"novav21": "block?d"}]),
        "after_bad": flavor(onchanges=["m1.tiny"]),
        "rescue": flavor(),
        "no_rescue": flavor(onfail=["new"]),
        "only_yes": flavor(onlyif=["true", f"test -d {tmp_path}"]),
        "only_no": flavor(onlyif=["true", "exit 3"]),
        "unless_yes": flavor(unless="echo a | grep -q a"),
        "unless_no": flavor(unless=["true", "false"]),
        "after_skipped": flavor(require=["only_no"]),
    }
    changing = {"new", "after_new", "rescue", "only_yes", "unless_no", "after_skipped"}
    failing = {"bad", "blocked", "blocked_too", "after_bad"}
    for mode, word in ((["--test"], "pending"), ([], "changed")):
        results = sandboxed.apply(states, *mode, code=1)
        assert verdicts(results) == {
            key: word if key in changing else "failed" if key in failing else "same" for key in states
        }
        assert results["blocked"]["comment"] == "One or more requisite failed: main.bad"
        assert results["only_no"]["comment"] == "onlyif condition is false"
    listed = salt.call_with("novav21.flavor_list", [], {}, salt.Options(cloud="sandbox"))
    assert {entry["name"] for entry in listed["body"]["flavors"]} & states.keys() == changing


def test_a_deletion_is_a_change(sandboxed):
    states = {"m1.tiny": state("novav21.flavor_absent"), "then": flavor(onchanges=[{"sls": "other"}])}
    sandboxed.write("other.sls", {"m1.tiny": states.pop("m1.tiny")})
    assert verdicts(sandboxed.apply({"include": ["other"], **states})) == {
        "m1.tiny": "changed",
        "then": "changed",
    }


def test_written_order_is_kept_where_it_matters(sandboxed):
    zoned = {"hosts": ["compute1"], "availability_zone_name": "east"}
    sandboxed.apply({"old": flavor(flavor_id="70"), "east": state("novav21.aggregate_present", **zoned)})
    states = {
        "old": state("novav21.flavor_absent"),
        "heir": flavor(flavor_id="70"),
        "team": state("keystonev3.project_present"),
        "limits": state("novav21.quota_present", name="team", cores=2),
        "east": state("novav21.aggregate_present", hosts=[]),
        "west": state("novav21.aggregate_present", **{**zoned, "availability_zone_name": "west"}),
        "drop": state("novav21.flavor_absent", name="m1.small"),
        "remake": flavor(name="m1.small", ram=1),
        "fast": state("cinderv3.volume_type_present"),
        "key": state("cinderv3.volume_type_key_present", name="fast", key="a", value="b"),
    }
    assert verdicts(sandboxed.apply(states, "--test")) == dict.fromkeys(states, "pending")
    assert verdicts(sandboxed.apply(states)) == dict.fromkeys(states, "changed")


def test_a_dry_run_only_reads(sandbox_world, estate):
    world = sandbox_world
    states = {
        call: state(call, name="m1.tiny")
        for call in STATES
        if call.endswith(
            ("flavor_absent", "aggregate_present", "type_present", "role_present", "user_present")
        )
    }
    states["image"] = state("glancev2.image_present", location="http://127.0.0.1:9/a")
    states["quota"] = state("novav21.quota_present", name=world.unique, cores=1)
    states["stack"] = state("heat.deployed", template=str(world.template({"net": resource("Neutron::Net")})))
    cloud = world.admin_cloud
    world.sandbox.clear_requests()
    assert set(verdicts(estate.apply(states, "--test", "--os-cloud", cloud)).values()) == {"pending"}
    assert {method for _, method, path, _ in world.sandbox.requests() if "auth/tokens" not in path} == {"GET"}


def test_a_state_whose_project_was_skipped_fails_cleanly(sandboxed):
    states = {
        "team": state("keystonev3.project_present", onlyif="false"),
        "limits": state("novav21.quota_present", name="team", cores=2),
    }
    for mode in (["--test"], []):
        assert "there is no project 'team'" in sandboxed.apply(states, *mode, code=1)["limits"]["comment"]


def test_independent_states_run_together(sandbox_world):
    world = sandbox_world
    world.sandbox.fail("POST", "/os-aggregates$", late=True)
    path = Estate(world.folder).write(
        "main.sls", {"slow": state("novav21.aggregate_present"), "quick": flavor()}
    )
    running = threading.Thread(target=salt.apply, args=([str(path)], salt.Options(cloud=world.admin_cloud)))
    running.start()
    try:
        eventually(lambda: "quick" in [entry["name"] for entry in world.admin.list("compute", "flavors")], 60)
        assert world.admin.list("compute", "os-aggregates") == []
    finally:
        world.sandbox.release()
        running.join()


def test_an_interrupted_run_reports_what_it_did(sandbox_world):
    world = sandbox_world
    world.sandbox.fail("POST", "/os-aggregates$", late=True)
    states = {
        "done": flavor(),
        "held": state("novav21.aggregate_present", order="last"),
        "next": flavor(require=["held"], order="last"),
    }
    path = Estate(world.folder).write("main.sls", states)
    process = world.spawn("salt", "apply", path, "--os-cloud", world.admin_cloud, "--json")
    assert any("held: create started" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert any("Stopping" in line for line in process.stderr)
    world.sandbox.release()
    results = verdicts(by_id(json.loads(process.communicate()[0])))
    assert (process.returncode, results["done"], results["next"]) == (1, "changed", "failed")


def test_one_run_touches_several_clouds(sandbox_world, estate):
    world = sandbox_world
    estate.apply(
        {
            label: state("novav21.keypair_present", name="ops", cloud_name=cloud, public_key=key)
            for label, cloud, key in zip("ab", (world.cloud, world.admin_cloud), KEYS, strict=True)
        }
    )
    assert [api.one("compute", "os-keypairs/ops")["public_key"] for api in (world.api, world.admin)] == KEYS


def test_a_cloud_that_is_not_configured_stops_the_run_before_any_write(sandbox_world, estate):
    world = sandbox_world
    states = {"a": flavor(cloud_name=world.admin_cloud), "b": flavor(cloud_name="bos")}
    assert estate.errors(states) == ["main.sls:6: there is no cloud named 'bos'"]
    estate.errors({"a": state("novang.aggregate_present", profile="identity")})
    assert "identity:keystone.*" in estate.hints[0]
    assert "a" not in [entry["name"] for entry in world.admin.list("compute", "flavors")]


def test_output_reads_like_salts(sandboxed):
    ran = sandboxed.run({"small": flavor(name="m1.small", extra_specs={"a": "\x1b[2Jb"})}, "--test")
    assert ran.out.splitlines()[:7] == [
        "local:",
        "----------",
        "          ID: small",
        "    Function: novav21.flavor_present",
        "        Name: m1.small",
        "      Result: None",
        "     Comment: Flavor m1.small would be updated",
    ]
    assert "Succeeded: 1 (unchanged=1, changed=1)\nFailed:    0\n" in ran.out and "\x1b" not in ran.out


def test_json_is_keyed_as_salts_and_lists_failures(sandboxed):
    document = sandboxed.run({"small": flavor(name="m1.small", ram=1)}, "--json").json
    assert list(document) == ["novav21_|-small_|-m1.small_|-flavor_present", "errors"]
    assert [(error["address"], error["line"]) for error in document["errors"]] == [("small", 2)]
