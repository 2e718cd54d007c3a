import jsonschema
import pytest
import yaml

import hotplate
from hotplate.hot.reference.catalog import describe_all
from tests.support.world import ROOT, resource, run_cli
from tools.type_reference import page

TYPES = describe_all()


@pytest.fixture(scope="module")
def editor():
    schema = run_cli("schema").json
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_the_reference_is_not_stale():
    assert (ROOT / "docs/types.md").read_text() == page(), "run `make docs`"


@pytest.mark.parametrize("info", TYPES, ids=lambda info: info.name)
def test_each_type_has_a_summary_and_an_example_that_validates(info, tmp_path, editor):
    assert info.description
    text = info.example
    (tmp_path / "example.yaml").write_text(text)
    assert hotplate.validate(tmp_path / "example.yaml") == []
    editor.validate(yaml.safe_load(text) | {"heat_template_version": "wallaby"})


def test_types_shows_what_changing_each_property_does():
    properties = {
        entry["name"]: entry["change"] for entry in run_cli("types", "Server", "--json").json["properties"]
    }
    changes = [properties[name] for name in ("name", "flavor", "image", "key_name")]
    assert changes == ["update", "resize", "rebuild", "replace"]
    assert "flavor (string)  on change: resize" in run_cli("types", "OS::Nova::Server").out


def test_the_schema_accepts_the_example(editor):
    editor.validate(yaml.load((ROOT / "examples/web-tier.yaml").read_text(), yaml.BaseLoader))


@pytest.mark.parametrize(
    "faulty",
    [
        resource("Neutron::Net", nmae="x"),
        resource("Nova::Server", image="x"),
        resource("Cinder::Volume", size="big"),
        resource("Neutron::SecurityGroup", rules=[{"direction": "sideways"}]),
        {"type": "OS::Neutron::Net", "propertise": {}},
    ],
)
def test_the_schema_catches_slips(editor, faulty):
    assert not editor.is_valid({"heat_template_version": "wallaby", "resources": {"x": faulty}})
