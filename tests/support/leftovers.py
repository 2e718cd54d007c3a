"""Every object that a project has. The types say which collections there are, and the cloud what is in them."""

from functools import cache

from hotplate.hot.type_index import all_types

STATE_CONTAINER = "state"  # where the tests keep swift:// state
OWNER_KEYS = ("project_id", "tenant_id", "owner")


@cache
def collections():
    """Objects with a parent in their path cannot outlive it. Regions and quotas are nobody's objects."""
    kinds = (kind for name, kind in all_types().items() if name.count("::") > 1)
    apis = (getattr(kind, "api", None) for kind in kinds if not getattr(kind, "is_for_admins", False))
    return list({(api.service, api.path): api for api in apis if api and not api.parent_key}.values())


def owned_objects(client):
    """As (kind, body). `client` is an Api of an ordinary member, to whom the cloud's own catalogs are closed."""
    for api in collections():
        if api.service.catalog_type not in client.roots:
            continue  # the lab of an older release has fewer services, and nothing can be left in the others
        query = {
            "limit": 100,
            **api.query,
            **({api.project_filter: client.project_id} if api.project_filter else {}),
        }
        reply = client.request("GET", api.service.catalog_type, api.list_path or api.path, params=query)
        assert reply.status_code in (200, 403, 404, 405), reply.text
        page = reply.json() if reply.ok else []
        for item in page if isinstance(page, list) else page[api.plural]:
            item = item[api.singular] if len(item) == 1 else item
            if _is_owned(item, client.project_id):
                yield api.path.rpartition("/")[2], {**item, "id": item.get(api.id_key) or item["name"]}
    for item in client.list("identity", f"users/{client.user_id}/application_credentials"):
        if "hp1-" in (item["description"] or ""):  # tests also log in with some
            yield "application_credentials", item
    for item in client.list("identity", f"users/{client.user_id}/credentials/OS-EC2"):
        yield "ec2_credentials", {"id": item["access"]}
    for container in client.call("GET", "swift", "", params={"format": "json"}) or ():
        if not container["name"].startswith(STATE_CONTAINER):
            yield "containers", {**container, "id": container["name"]}


def is_stock_firewall(item):
    """Neutron gives every project a firewall group, with its policies and rules."""
    is_of_fwaas = item.keys() & {"ingress_firewall_policy_id", "firewall_rules", "source_port"}
    return bool(is_of_fwaas) and item["name"].partition(" ")[0] == "default"


def _is_owned(item, project):
    if is_stock_firewall(item) or item.get("ptrdname", "") is None:  # Designate lists every floating IP
        return False
    if owner := next(filter(None, map(item.get, OWNER_KEYS)), None):
        is_inline_rule = "security_group_id" in item and "hp1-" not in (item["description"] or "")
        is_default_group = "security_group_rules" in item and item["name"] == "default"
        return owner == project and not (is_inline_rule or is_default_group)
    return not any(key.endswith("is_public") for key in item)
