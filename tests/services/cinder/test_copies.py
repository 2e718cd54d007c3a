import pytest

import hotplate
from hotplate import HotplateError, Refused
from tests.safety.killing import run_until
from tests.safety.test_recovery import lose_state
from tests.services.cinder.test_volumes import attachment, read, volume
from tests.services.nova.helpers import server
from tests.stacks.capture.helpers import captured, left_behind, take_over
from tests.support.world import actions, ids, ref, resource


def snapshot(of="volume", **properties):
    return resource("Hotplate::Cinder::Snapshot", volume_id=ref(of), **properties)


def backup(of="volume", **properties):
    return resource("Hotplate::Cinder::Backup", **({"volume_id": ref(of)} if of else {}), **properties)


def test_a_restored_volume_is_its_own_stacks(world):
    """A restore gives it all the metadata of the backup's volume, with that one's marker."""
    first, second = world.stack("first"), world.stack("second")
    first.apply(world.template({"volume": volume(metadata={"a": "1"}), "backup": backup(name="monday")}))
    source = read(world, first)["metadata"]
    parameters = {"of": {"type": "string", "constraints": [{"custom_constraint": "cinder.backup"}]}}
    restored = resource("Cinder::Volume", backup_id={"get_param": "of"}, metadata={"b": "2"})
    template = world.template({"volume": restored}, "second.yaml", parameters=parameters)
    with pytest.raises(HotplateError, match="there is no backup 'mondy'"):
        second.plan(template, parameters={"of": "mondy"})
    second.apply(template, parameters={"of": "monday"})
    metadata = read(world, second)["metadata"]
    assert (metadata["a"], metadata["b"], metadata["src_backup_id"]) == ("1", "2", ids(first)["backup"])
    assert metadata["hotplate_stack"] != source["hotplate_stack"]
    assert metadata["hotplate_marker"].startswith(metadata["hotplate_stack"])

    kept = world.template({"backup": backup(None, name="monday")})
    assert "--replace" not in " ".join(first.plan(kept).notices)
    assert actions(first.apply(kept, allow_data_loss=["volume"])) == {"volume": "delete"}
    assert second.plan().empty
    made = ids(second)
    lose_state(world)
    first.destroy(recover=True)
    assert [item["id"] for item in world.api.list("volume", "volumes")] == [made["volume"]]
    second.destroy(recover=True)
    assert world.leftovers() == []


def test_a_restore_whose_reply_was_never_heard_is_found(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    resources = {"volume": volume(), "backup": backup()}
    stack.apply(world.template(resources))
    template = world.template({**resources, "restored": resource("Cinder::Volume", backup_id=ref("backup"))})
    labels, killed = run_until(world, lambda: stack.apply(template), 0, counting="after POST .*/volumes$")
    assert killed, labels
    world.sandbox.settle()
    stack.apply(template)
    markers = [body["metadata"]["hotplate_marker"] for body in world.api.list("volume", "volumes/detail")]
    assert len(markers) == len(set(markers)) == 2


@pytest.mark.exhaustive_on_the_lab
def test_a_chain_of_backups_and_a_snapshot_go_in_order_and_only_with_consent(world):
    stack = world.stack()
    resources = {"volume": volume(), "snapshot": snapshot(), "full": backup()}
    resources["more"] = {**backup(incremental=True, name="more"), "depends_on": "full"}
    stack.apply(world.template(resources))
    assert world.api.one("volume", f"backups/{ids(stack)['full']}")["has_dependent_backups"]
    with pytest.raises(Refused, match="would build on the backup that it replaces"):
        stack.plan(replace=["more"])
    without_full = {**resources, "more": backup(incremental=True, name="more")}
    del without_full["full"]
    with pytest.raises(Refused, match="the incremental backup more builds on this one"):
        stack.plan(world.template(without_full))
    with pytest.raises(Refused) as refusal:
        stack.apply(world.template({}))
    assert {problem.address for problem in refusal.value.problems} == set(resources)
    lose_state(world)
    stack.destroy(recover=True)
    assert world.leftovers() == []


@pytest.mark.exhaustive_on_the_lab
def test_a_backup_of_a_snapshot_needs_no_volume_id(world):
    stack = world.stack()
    resources = {
        "volume": volume(),
        "snapshot": snapshot(),
        "backup": backup(None, snapshot_id=ref("snapshot")),
    }
    stack.apply(world.template(resources))
    made = ids(stack)
    body = world.api.one("volume", f"backups/{made['backup']}")
    assert (body["volume_id"], body["snapshot_id"]) == (made["volume"], made["snapshot"])
    assert stack.plan().empty
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.parametrize("copy", [snapshot, backup])
def test_an_attached_volume_is_copied_only_by_force(sandbox_world, copy):
    world, stack = sandbox_world, sandbox_world.stack()
    resources = {"a": server(), "volume": volume(), "link": attachment("a")}
    stack.apply(world.template(resources))
    with pytest.raises(Refused, match="the volume is attached"):
        stack.plan(world.template({**resources, "copy": copy()}))
    assert actions(stack.apply(world.template({**resources, "copy": copy(force=True)}))) == {"copy": "create"}


def test_what_cannot_work_is_refused_and_a_failure_has_its_reason(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    with pytest.raises(HotplateError, match="needs a volume_id or a snapshot_id"):
        stack.plan(world.template({"backup": backup(None)}))
    world.admin.put("volume", f"os-quota-sets/{world.project_id}", {"quota_set": {"snapshots": 0}})
    with pytest.raises(Refused, match=r"backup_gigabytes +1001 .*\nsnapshots +1 +0"):
        stack.plan(world.template({"volume": volume(size=1001), "a": backup(), "b": snapshot()}))
    world.sandbox.fail_volume("doomed")
    template = world.template({"volume": volume(), "backup": backup(name="doomed")})
    with pytest.raises(HotplateError, match="its status is error") as failure:
        stack.apply(template)
    [body] = world.api.list("volume", "backups/detail")
    assert body["fail_reason"] in str(failure.value)
    stack.apply(template)
    assert [body["status"] for body in world.api.list("volume", "backups/detail")] == ["available"]


def test_a_capture_is_for_heat_unless_asked_otherwise(sandbox_world):
    world = sandbox_world
    left_behind(world, {"volume": volume(name="data"), "a": snapshot(name="a"), "b": backup(name="b")})
    made, _ = captured(world)
    assert [entry.type for entry in made.resources] == ["OS::Cinder::Volume"]
    left_out = {entry.name: entry for entry in made.left_out if "--beyond-heat" in entry.reason}
    assert left_out.keys() == {"a", "b"}
    one = hotplate.capture(world.folder / "one", cloud=world.cloud, ids=[left_out["b"].id])
    assert [entry.type for entry in one.resources] == ["Hotplate::Cinder::Backup"]
    assert world.cli("capture", "--out", world.folder / "cli", "--beyond-heat").code == 0
    assert (world.folder / "cli/template.yaml").read_text().count("type: Hotplate::Cinder::") == 2
    take_over(world, captured(world, "all", beyond_heat=True)[0])
