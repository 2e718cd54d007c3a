KEPT = ("x-object-meta-", "content-type", "content-disposition", "x-delete-at", "etag")


def draw(g, d):
    names = g.distinct("boxes", ("left", "right"), "xxx", "yyy", "zzz")
    boxes = [d.add(address, "Swift::Container", name=name) for address, name in names.items()]
    for address, name in g.distinct("names", ("one", "two"), "a.txt", "b/c.html", "d").items():
        own = g.maybe(address, content_type=["text/x-own"], metadata=[{"A": "1"}, {"B": "2"}])
        own |= g.maybe(address, content_disposition=["attachment"], delete_at=["2099-01-01T00:00:00Z"])
        own |= {
            "container_name": g(f"{address}.in", *boxes),
            "content": g(f"{address}.content", "1", "2", ""),
        }
        d.add(address, "Hotplate::Swift::Object", name=name, **own)


def objects(api):
    def names(path):
        return [entry["name"] for entry in api.call("GET", "swift", path, params={"format": "json"}) or ()]

    found = []
    # A container that is named after an id holds signals.
    for path in (f"{box}/{name}" for box in names("") if len(box) == 3 for name in names(box)):
        headers = {key.lower(): value for key, value in api.request("HEAD", "swift", path).headers.items()}
        found.append({"id": path, **{key: value for key, value in headers.items() if key.startswith(KEPT)}})
    return {"objects": found}
