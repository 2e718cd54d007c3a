def path(url):
    return "/".join(url.split("/")[-2:])


def fetch(probe):
    return probe.api.one("key-manager", path(probe.id))


fetch.remove = lambda probe: probe.api.delete("key-manager", path(probe.id))


def payload(api, url):
    return api.request("GET", "key-manager", f"{path(url)}/payload", headers={"Accept": "*/*"}).content
