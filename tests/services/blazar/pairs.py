from tests.services.blazar.helpers import HOSTS, ROOM, times


def draw(g, d):
    for address in ("one", "two")[: g("leases", 1, 2)]:
        d.add(
            address,
            "Blazar::Lease",
            name=g(f"{address}.name", address, f"{address}-renamed"),
            start_date=g(f"{address}.start", "2098-01-05 08:00", "2098-01-06 08:00"),
            end_date=g(f"{address}.end", "2098-01-09 18:00", "2098-01-10 18:00"),
            before_end_date=g(f"{address}.warning", "2098-01-08 12:00", "2098-01-09 12:00"),
            reservations=g(f"{address}.reservations", [HOSTS], [ROOM], [HOSTS, ROOM], [ROOM, HOSTS]),
        )


def objects(api):
    return {
        "leases": [
            {**body, "events": times(body)}
            for body in api.list("blazar", "leases")
            if body["project_id"] == api.project_id
        ]
    }
