from tests.support.scenario import Scenario, Update
from tests.support.world import ref, resource

SERVER = resource("Nova::Server", image="cirros", flavor="m1.tiny", networks=[{"allocate_network": "none"}])


def fetch(probe):
    server, volume_id = probe.id.split(":")
    volume = probe.api.one("volume", f"volumes/{volume_id}")
    in_nova = probe.api.one("compute", f"servers/{server}/os-volume_attachments/{volume_id}")
    in_cinder = [entry for entry in volume["attachments"] if entry["server_id"] == server] if volume else []
    return {"nova": in_nova, "cinder": in_cinder, "volume": volume} if in_nova or in_cinder else None


def only_on(server):
    def expect(probe):
        volume = probe.body["volume"]
        assert [entry["server_id"] for entry in volume["attachments"]] == [probe.ids[server]]
        return {"nova": {"volumeId": probe.ids["volume"]}, "volume": {"status": "in-use"}}

    return expect


def detach(probe):
    probe.api.delete("compute", "servers/{}/os-volume_attachments/{}".format(*probe.id.split(":")))


SCENARIO = Scenario(
    "OS::Cinder::VolumeAttachment",
    {"instance_uuid": ref("a"), "volume_id": ref("volume"), "mountpoint": "/dev/vdb"},
    around={"a": SERVER, "b": SERVER, "volume": resource("Cinder::Volume", size=1)},
    fetch=fetch,
    expect=only_on("a"),
    updates=[Update({"instance_uuid": ref("b")}, "replace", only_on("b"))],
    remove=detach,
    is_sampled=False,
)
