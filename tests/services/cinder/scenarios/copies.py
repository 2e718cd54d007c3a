from tests.support.scenario import Scenario, Update
from tests.support.world import ref, resource

AROUND = {name: resource("Cinder::Volume", size=size) for name, size in (("one", 1), ("two", 2))}


def scenario(kind, collection):
    def fetch(probe):
        return probe.api.one("volume", f"{collection}/{probe.id}", version="3.43")

    def renamed(probe):
        assert probe.body["metadata"] == {"a": "2"} and probe.body["description"].startswith("[hp1-")
        return {"name": "nightly"}

    return Scenario(
        f"Hotplate::Cinder::{kind}",
        {"volume_id": ref("one"), "description": "first", "metadata": {"a": 1, "dropped": "x"}},
        fetch=fetch,
        remove=lambda probe: probe.api.delete("volume", f"{collection}/{probe.id}"),
        expect=lambda probe: {"status": "available", "volume_id": probe.ids["one"], "metadata": {"a": "1"}},
        updates=[
            Update({"name": "nightly", "description": None, "metadata": {"a": 2}}, "update", renamed),
            Update({"volume_id": ref("two")}, "replace", {"size": 2, "name": "nightly"}),
        ],
        tamper=lambda probe: probe.api.put(
            "volume", f"{collection}/{probe.id}", {kind.lower(): {"name": "other"}}, version="3.43"
        ),
        around=AROUND,
        is_sampled=kind == "Snapshot",  # test_copies.py has backups on the lab
    )


SCENARIOS = [scenario("Snapshot", "snapshots"), scenario("Backup", "backups")]
