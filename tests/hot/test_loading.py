import base64
import json
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

import hotplate
from hotplate import hot
from hotplate.model.expressions import evaluate
from tests.hot.helpers import CONTEXT, outputs, problem, problems, template, write

READS = "outputs:\n  text: {value: {get_file: %s}}\n"
TAKES = "parameters:\n  a: {type: string}\n  b: {type: string, default: unset}\noutputs:\n  both: {value: [{get_param: a}, {get_param: b}]}\n"


def both(source):
    graph = hot.build(source, CONTEXT)
    assert not graph.problems
    return graph.outputs["both"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_give_the_same_source(tmp_path, encoding):
    clean = tmp_path / "clean"
    template(clean, "resources:\n  a: {type: my parts/é.yaml}\n")
    template(clean, "description: |\n  Grüße\n  again\n", "my parts/é.yaml")
    write(clean, "env.yaml", "parameter_defaults: {a: é}\n")
    for path in clean.rglob("*.yaml"):
        write(
            tmp_path / "my copy",
            path.relative_to(clean),
            path.read_text().replace("\n", "\r\n").encode(encoding),
        )
    one, other = (
        hot.load(folder / "stack.yaml", [folder / "env.yaml"]) for folder in (clean, tmp_path / "my copy")
    )
    assert one == other
    assert sorted(one.files) == ["env.yaml", "my parts/é.yaml", "stack.yaml"]


def test_get_file_passes_text_unchanged_and_other_bytes_as_base64(tmp_path):
    for name, data in [("a b.bat", b"one\r\ntwo"), ("empty", b""), ("blob.gz", bytes(range(256)))]:
        write(tmp_path, name, data)
        text = outputs(template(tmp_path, READS % json.dumps(name)))["text"]
        assert (base64.b64decode(text) if name == "blob.gz" else text.encode()) == data
    for spelling in ("a%20b.bat", (tmp_path / "a b.bat").as_uri(), tmp_path / "a b.bat"):
        assert outputs(template(tmp_path, READS % json.dumps(str(spelling)))) == {"text": "one\r\ntwo"}


@pytest.mark.parametrize(
    ("data", "sent"),
    [
        (b"#!/bin/sh\r\ntrue\r\n", "#!/bin/sh\ntrue\n"),
        (b"#!/bin/sh\rtrue\r", "#!/bin/sh\ntrue\n"),
        (b"\xef\xbb\xbf#cloud-config\n", "#cloud-config\n"),
        ("#!/bin/sh\r\n".encode("utf-16"), "#!/bin/sh\n"),
        (b"#!/bin/sh\nprintf 'GET /\r\n'\n", "#!/bin/sh\nprintf 'GET /\r\n'\n"),
        (b"rem not for Linux\r\n", "rem not for Linux\r\n"),
    ],
)
def test_a_script_saved_on_windows_is_sent_clean(tmp_path, data, sent):
    write(tmp_path, "boot.sh", data)
    path = template(tmp_path, READS % "boot.sh")
    assert hotplate.validate(path) == [] and outputs(path) == {"text": sent}


def test_every_missing_or_broken_file_is_reported_at_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "t/boot.sh", "")
    write(tmp_path, "t/broken.yaml", "a:\n\tb: 1\n")
    write(tmp_path, "env.yaml", "resource_registry:\n  My::Type: gone.yaml\n")
    template(
        tmp_path,
        "resources:\n  a: {type: broken.yaml}\n  b: {type: lost.yaml}\n" + READS % "bot.sh",
        "t/stack.yaml",
    )
    found = {str(each.place): each for each in problems("t/stack.yaml", ["env.yaml"])}
    assert sorted(found) == ["env.yaml:2", "t/broken.yaml:2", "t/stack.yaml:4", "t/stack.yaml:6"]
    assert found["t/stack.yaml:6"].hint == "did you mean 'boot.sh'?"


def test_a_stored_source_needs_no_files(tmp_path):
    write(tmp_path / "a", "parts/note", "noted")
    template(tmp_path / "a", READS % "parts/note")
    stored = json.dumps(hot.load(tmp_path / "a/stack.yaml").to_json())
    shutil.rmtree(tmp_path / "a")
    assert hot.build(hot.Source.from_json(json.loads(stored)), CONTEXT).outputs == {"text": "noted"}


def test_the_first_stored_format_is_still_read():
    stored = {
        "format": 1,
        "template": "s.yaml",
        "files": {
            "s.yaml": "heat_template_version: pike\n" + TAKES.replace("{get_param: b}", "{get_file: ./n}"),
            "n": "N",
            "e": "",
        },
        "links": {"s.yaml": {"./n": "n"}},
        "environments": ["e"],
        "parameters": {"a": "A"},
        "sizes": {"group": 2},
    }
    assert both(hot.Source.from_json(stored)) == ["A", "N"]
    assert hot.Source.from_json(stored).to_json() == stored
    for damaged, words in [
        ({**stored, "format": 3}, "newer"),
        ({**stored, "files": {}}, "damaged"),
        ([], "damaged"),
    ]:
        with pytest.raises(hotplate.InputError, match=words):
            hot.Source.from_json(damaged)


def test_later_inputs_outrank_stored_ones(tmp_path):
    source = hot.load(
        template(tmp_path, TAKES), [write(tmp_path, "env", "parameters: {a: env, b: env}")], {"a": "flag"}
    )
    source = hot.Source.from_json(source.to_json())
    assert both(source) == ["flag", "env"]
    assert both(hot.amend(source, parameter_files={"b": write(tmp_path, "b", "file\n")})) == [
        "flag",
        "file\n",
    ]
    newer = write(tmp_path, "env", "parameters: {a: newer}")
    assert both(hot.amend(source, [newer])) == ["newer", "env"]
    again = hot.amend(hot.amend(hot.amend(source, [newer]), [newer]), [newer])
    assert both(again) == ["newer", "env"] and len(again.files) == 3


def test_a_source_from_heats_replies():
    stack = {"heat_template_version": "pike", "parameters": {"a": {"type": "string"}}}
    stack["outputs"] = {"both": {"value": [{"get_param": "a"}, {"get_file": "file:///gone/note"}]}}
    files = {"file:///gone/note": "N", "file:///gone/env": "unused"}
    source = hot.load_from_heat(stack, files, {"parameters": {"a": "A"}, "event_sinks": []})
    assert both(hot.Source.from_json(source.to_json())) == ["A", "N"]
    assert "file:///gone/env" not in source.files
    with pytest.raises(hotplate.InputError, match="no copy"):
        hot.load_from_heat(stack, {})


@pytest.fixture
def site(tmp_path):
    """Serves tmp_path/www on loopback. /away redirects to a local file."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.logins.append(self.headers.get("Authorization"))
            path = tmp_path / "www" / self.path[1:].partition("?")[0].replace("%20", " ")
            self.send_response(302 if self.path == "/away" else 200 if path.is_file() else 404)
            self.send_header("Location", (tmp_path / "private").as_uri())
            self.end_headers()
            self.wfile.write(path.read_bytes() if path.is_file() else b"")

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.logins, server.url = [], f"http://127.0.0.1:{server.server_port}"
    write(tmp_path, "private", "mine")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_template_by_url_finds_its_files_beside_it(tmp_path, site):
    write(tmp_path, "www/a note", "fetched")
    template(tmp_path, READS % "../a note", "www/t/stack.yaml")
    url = site.url.replace("://", "://me:hunter2@") + "/t/stack.yaml?signature=hunter2"
    assert outputs(url) == {"text": "fetched"}
    assert site.logins == ["Basic bWU6aHVudGVyMg=="] * 2
    assert "hunter2" not in json.dumps(hot.load(url).to_json())
    missing = str(problem(url.replace("stack", "other")))
    assert "404" in missing and "hunter2" not in missing


def test_a_template_by_url_cannot_read_local_files(tmp_path, site):
    local = template(tmp_path, f"resources:\n  a: {{type: '{site.url}/stack.yaml'}}\n")
    for target, words in [
        ((tmp_path / "private").as_uri(), "cannot read local"),
        (tmp_path / "private", "404"),
        ("away", "a redirect or a proxy is not http"),
    ]:
        template(tmp_path, READS % json.dumps(str(target)), "www/stack.yaml")
        assert words in problem(local).message and problem(local).place.line == 3
    write(
        tmp_path, "www/env", f"resource_registry: {{base_url: '{tmp_path.as_uri()}', My::Type: stack.yaml}}"
    )
    assert "cannot read local" in problem(template(tmp_path, ""), [f"{site.url}/env"]).message


def test_a_template_by_url_cannot_borrow_the_files_of_one_that_uses_it(tmp_path, site):
    template(
        tmp_path,
        READS % "{list_join: ['', [pri, vate]]}"
        + "resources:\n  a: {type: OS::Heat::Value, properties: {value: {get_file: {list_join: ['', [pri, vate]]}}}}",
        "www/stack.yaml",
    )
    local = template(tmp_path, f"resources:\n  a: {{type: '{site.url}/stack.yaml'}}\n" + READS % "private")
    assert "was not read" in problem(local).message


def test_validating_loads_no_heavy_library(tmp_path):
    path = template(
        tmp_path,
        "parameters:\n  a: {type: string, default: b, constraints: [{custom_constraint: nova.flavor}]}\n",
    )
    script = "import sys, hotplate; hotplate.validate(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script, path], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "hotplate.hot.stack" in loaded
    assert not {"yaql", "requests", "urllib.request", "keystoneauth1", "openstack"} & set(loaded)


@pytest.mark.parametrize("wrap", ["%s", "{map_merge: [%s, {name: {get_resource: other}}]}"])
def test_an_images_location_goes_by_the_place_of_its_template(tmp_path, site, wrap):
    def image(location, name):
        properties = wrap % json.dumps(
            {"location": location, "disk_format": "raw", "container_format": "bare"}
        )
        text = f"resources:\n  image: {{type: OS::Glance::WebImage, properties: {properties}}}\n"
        return template(tmp_path, text + "  other: {type: OS::Heat::None}", name)

    def location(top):
        inputs = hot.build(hot.load(top), CONTEXT).items[0].inputs
        return evaluate(inputs, SimpleNamespace(reference=lambda ref: "id"))["location"]

    assert location(image("disks/a.raw", "here/stack.yaml")) == f"{tmp_path}/here/./disks/a.raw"
    image("/disks/a.raw", "www/stack.yaml")
    assert location(f"{site.url}/stack.yaml") == f"{site.url}/disks/a.raw"
    image((tmp_path / "private").as_uri(), "www/stack.yaml")
    assert "cannot read local" in problem(f"{site.url}/stack.yaml").message


def test_a_parameter_can_name_the_template_of_a_groups_members(tmp_path):
    template(tmp_path, "parameters: {needed: {type: string}}", "chosen.yaml")
    text = """
        parameters: {kind: {type: string, default: absent.yaml}}
        resources:
          none: {type: OS::Heat::None}
          g:
            type: OS::Heat::ResourceGroup
            properties:
              resource_def: {type: {get_param: kind}, properties: {needed: {get_attr: [none, url]}}}
        """
    assert "'absent.yaml' was not read" in problem(template(tmp_path, text)).message
    [warning] = hotplate.validate(template(tmp_path, text), parameters={"kind": "chosen.yaml"})
    assert warning.place.file.endswith("chosen.yaml")
