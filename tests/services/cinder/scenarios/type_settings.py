from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref, resource

TYPES = {name: resource("Cinder::VolumeType", name=f"{{unique}}-{name}", is_public=False) for name in "ab"}


def specs(probe):
    reply = probe.api.request("GET", "volume", f"qos-specs/{probe.id}")
    return None if reply.status_code == 404 else reply.json()["qos_specs"]


def only(consumer, **wanted):
    def expect(probe):
        assert (probe.body["consumer"], probe.body["specs"]) == (consumer, wanted)

    return expect


def associated(probe):
    bodies = {name: probe.api.one("volume", f"types/{probe.ids[name]}") for name in TYPES}
    having = "".join(
        name for name, body in bodies.items() if body and body["qos_specs_id"] == probe.ids["specs"]
    )
    return {"types": having} if having else None


def disassociate(probe):
    probe.api.get("volume", f"qos-specs/{probe.ids['specs']}/disassociate", vol_type_id=probe.ids["b"])


def encryption(probe):
    reply = probe.api.request("GET", "volume", f"types/{probe.id}/encryption")
    return (reply.status_code != 404 and reply.json()) or None


SCENARIOS = [
    Scenario(
        "OS::Cinder::QoSSpecs",
        {"specs": {"consumer": "front-end", "read_iops_sec": 10, "write_iops_sec": 20}},
        fetch=specs,
        expect=only("front-end", read_iops_sec="10", write_iops_sec="20"),
        updates=[
            Update({"specs": {"read_iops_sec": 30}}, "update", only("back-end", read_iops_sec="30")),
            Update({"name": "{unique}"}, "replace", only("back-end", read_iops_sec="30")),
        ],
        tamper=lambda probe: probe.api.put("volume", f"qos-specs/{probe.id}", {"qos_specs": {"a": "b"}}),
        remove=at("volume", "qos-specs").remove,
        admin=True,
    ),
    Scenario(
        "OS::Cinder::QoSAssociation",
        {"qos_specs": ref("specs"), "volume_types": [ref("a")]},
        around={**TYPES, "specs": resource("Cinder::QoSSpecs", specs={"total_iops_sec": 5})},
        fetch=associated,
        expect={"types": "a"},
        updates=[Update({"volume_types": [ref("b")]}, "update", {"types": "b"})],
        remove=disassociate,
        admin=True,
    ),
    Scenario(
        "OS::Cinder::EncryptedVolumeType",
        {"volume_type": ref("a"), "provider": "luks", "key_size": 256},
        around={"a": TYPES["a"]},
        fetch=encryption,
        expect={"provider": "luks", "control_location": "front-end", "key_size": 256, "cipher": None},
        updates=[
            Update(
                {"cipher": "aes-xts-plain64", "key_size": None},
                "update",
                {"cipher": "aes-xts-plain64", "key_size": None},
            )
        ],
        tamper=lambda probe: probe.api.put(
            "volume", f"types/{probe.id}/encryption/provider", {"encryption": {"provider": "plain"}}
        ),
        remove=lambda probe: probe.api.delete("volume", f"types/{probe.id}/encryption/provider"),
        admin=True,
    ),
]
