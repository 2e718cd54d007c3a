def draw(g, d):
    disks = [d.add(name, "Cinder::Volume", name=name, size=1) for name in ("left", "right")]
    for address, kind in (
        ("early", "Snapshot"),
        ("late", "Snapshot"),
        ("kept", "Backup"),
        ("spare", "Backup"),
    ):
        if g(f"{address}.exists", True, False):
            own = g.maybe(address, name=[address], description=["x"], metadata=[{"a": "1"}, {"b": "2"}])
            d.add(address, f"Hotplate::Cinder::{kind}", volume_id=g(f"{address}.of", *disks), **own)


def objects(api):
    found = {kind: api.list("volume", f"{kind}/detail", version="3.43") for kind in ("snapshots", "backups")}
    for backup in found["backups"]:
        backup.update(container=None, data_timestamp=None)
    return found
