from tests.support.scenario import Scenario, Update
from tests.support.world import ref, resource


def fetch(probe):
    reply = probe.api.request("GET", "swift", probe.id)
    if reply.status_code == 404:
        return None
    headers = {name.lower(): value.encode("latin-1").decode() for name, value in reply.headers.items()}
    return {
        "content": reply.content.decode(),
        "type": headers["content-type"],
        "colour": headers.get("x-object-meta-main-colour"),
        "disposition": headers.get("content-disposition"),
        "ends": headers.get("x-delete-at"),
    }


HEADERS = {
    "content_type": "text/x-own",
    "content_disposition": "attachment",
    "delete_at": "2099-01-01T00:00Z",
}
SCENARIO = Scenario(
    "Hotplate::Swift::Object",
    {
        "container_name": ref("box"),
        "name": "pages/é 1.html",
        "content": "grüß\r\n",
        "metadata": {"Main_Colour": "grün"},
    },
    fetch=fetch,
    remove=lambda probe: probe.api.delete("swift", probe.id),
    expect={"content": "grüß\r\n", "type": "text/html", "colour": "grün"},
    updates=[
        Update(
            HEADERS,
            "update",
            {"content": "grüß\r\n", "type": "text/x-own", "disposition": "attachment", "ends": "4070908800"},
        ),
        Update({"content": ""}, "update", {"content": "", "type": "text/x-own", "colour": "grün"}),
        Update(
            dict.fromkeys([*HEADERS, "metadata"]),
            "update",
            {"type": "text/html", "colour": None, "disposition": None, "ends": None},
        ),
        Update(
            {"name": "b.txt", "content": "b", "metadata": {"main-colour": "red"}},
            "replace",
            {"content": "b", "colour": "red"},
        ),
    ],
    tamper=lambda probe: probe.api.post("swift", probe.id, headers={"X-Object-Meta-Main-Colour": "blue"}),
    around={"box": resource("Swift::Container")},
)
