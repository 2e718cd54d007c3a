import codecs

import pytest

from hotplate.files import confined
from hotplate.sls import operations as salt


def rendered(estate, text, pillar=None, grains=None):
    """Each state's arguments, by its name."""
    estate.write("main.sls", text)
    options = salt.Options(
        [str(estate.root)],
        [str(estate.pillar(pillar)[1])] if pillar else [],
        grains and str(estate.write("grains", grains, "pillar")),
    )
    return {step.chunk.name: step.node.inputs for step in salt.prepare(["main"], options)}


def test_what_the_formulas_use(estate):
    estate.write(
        "shop/map.jinja",
        """
        {%- load_yaml as by_family %}
        common: {ram: 1, specs: {a: base}}
        Debian: {ram: 2}
        RedHat: {ram: 3}
        {%- endload %}
        {%- set client = salt['grains.filter_by'](by_family, merge=salt['pillar.get']('shop:client'), base='common') %}
        """,
    )
    estate.write("shop/sizes.yaml", "small: 010")
    text = """
        {%- from "shop/map.jinja" import client with context %}
        {%- import_yaml "shop/sizes.yaml" as sizes %}
        {%- set extra = {} %}
        {%- for key, value in client.specs.iteritems() if value is not mapping %}
          {%- do extra.update({key: value}) %}
        {%- endfor %}
        {{ pillar.shop.get('name') }}:
          novav21.flavor_present:
            - ram: {{ client.ram }}
            - disk: {{ sizes.small }}
            - vcpus: {{ pillar.get('absent') }}
            - flavor_id: {{ 'example' | uuid }}
            - extra_specs: {{ extra }}
        {{ sls }}-{{ salt.grains.get('rack:row', 'none') }}:
          novav21.aggregate_present:
            - hosts: [u'old', {{ 'a: b' | yaml }}]
            - metadata:
                {{ extra | yaml(False) | indent(8) }}
    """
    pillar = {"shop": {"name": "tiny", "client": {"specs": {"b": True}}}}
    assert rendered(estate, text, pillar, {"os_family": "RedHat", "rack": {"row": 4}}) == {
        "tiny": {
            "name": "tiny",
            "ram": 3,
            "disk": 10,
            "flavorid": "9ade8beb-355a-50d8-9011-1c99848a7719",
            "extra_specs": {"a": "base", "b": "True"},
        },
        "main-4": {"name": "main-4", "hosts": ["old", "a: b"], "metadata": {"a": "base", "b": "True"}},
    }


def test_include_extend_exclude_names_and_order(estate):
    estate.write(
        "base/init.sls", "include: [.more]\nfirst: novav21.flavor_absent\ndropped: novav21.flavor_absent"
    )
    estate.write("base/more.sls", "include: [base]\ninner:\n  novav21:\n    - flavor_present\n    - ram: 1")
    found = rendered(
        estate,
        """
        last: {novav21.flavor_absent: [order: last]}
        many:
          novav21.flavor_present:
            - ram: 5
            - names: [b, {a: [ram: 6]}]
        include: [base]
        extend:
          inner: {novav21: [ram: 2, require: [many]]}
        exclude: [id: dropped]
        early: {novav21.flavor_absent: [order: 1]}
        """,
    )
    assert [(name, inputs.get("ram")) for name, inputs in found.items()] == [
        *(("early", None), ("b", 5), ("a", 6), ("inner", 2), ("first", None), ("last", None))
    ]


def test_pillar_files_merge_and_may_use_jinja_and_include(sandboxed):
    sandboxed.write("common.sls", "sizes: {a: 1, b: 1}", "pillar")
    first = sandboxed.pillar("include: [common]\nsizes: {b: 2, c: 2}")
    second = sandboxed.pillar("sizes: {c: {{ pillar.sizes.c + 1 }} }", "more.sls")
    text = "{% for name, ram in pillar.sizes.items() %}\n{{ name }}: {novav21.flavor_present: [ram: {{ ram }}]}{% endfor %}"
    results = sandboxed.apply(text, "--test", *first, *second)
    assert {name: result["changes"]["new"]["ram"] for name, result in results.items()} == {
        "a": 1,
        "b": 2,
        "c": 3,
    }


@pytest.mark.parametrize(
    "save", [str.encode, lambda text: codecs.BOM_UTF8 + text.encode(), lambda text: text.encode("utf-16")]
)
def test_files_from_windows(sandboxed, save):
    text = "{% set size = 7 %}\r\ncafé:\r\n  novav21.flavor_present:\r\n    - ram: {{ size }}\r\n"
    sandboxed.write("main.sls", "").write_bytes(save(text))
    assert sandboxed.apply(None, "--test")["café"]["changes"]["new"]["ram"] == 7


def test_a_file_may_be_named_by_its_path(sandboxed):
    path = sandboxed.write("sizes.sls", "tiny: novav21.flavor_present", "elsewhere")
    assert sandboxed.apply(None, "test=True", names=[path])["tiny"]["result"] is None


LOOP = "{% for n in range(9) %}\nf{{ n }}: novav21.flavor_absent\n{% endfor %}\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a: novav21.flavor_absent\n  b: c", "2: the file is not valid YAML"),
        (LOOP + "a: [\nb: c", "5: the file is not valid YAML"),
        (LOOP + "x: {{ pilar.x }}", "4: Jinja: 'pilar' is undefined"),
        (LOOP + "x: {{ pillar.x.y }}", "4: Jinja: 'dict object' has no attribute 'x'"),
        (LOOP + "x: {{ [nothing] }}", "4: Jinja: 'nothing' is undefined"),
        (LOOP + "{% if %}", "4: Jinja: Expected an expression"),
        (LOOP + "{{ 1 | jsno }}", "4: Jinja: No filter named 'jsno'"),
        (LOOP + "{{ 1 / 0 }}", "4: Jinja: division by zero"),
        (LOOP + "{{ salt['cmd.run']('id') }}", "4: salt['cmd.run'] is not available without Salt"),
        (LOOP + "{{ ''.__class__.__mro__ }}", "4: Jinja: access to attribute '__class__'"),
        (LOOP + "{% include '../pillar/x' %}", "4: no file root has the file '../pillar/x'"),
        (LOOP + "f3: novav21.flavor_absent", "4: duplicate key 'f3', which is also on line 2"),
        (
            LOOP + "{# a\nb #}\na:\n  novav21.flavor_present:\n  - rma: 1",
            "8: novav21.flavor_present has no argument 'rma'",
        ),
        (LOOP + "a:\n  novav21.flavor_present:\n  - ram: 0", "6: ram: must be at least 1"),
        (LOOP + "a:\n  novav21.flavor_present:\n  - flavor_id: a/b", "6: flavor_id: may hold only"),
        (
            "a:\n  glancev2.image_present:\n  - image_properties:\n      visibility: all",
            "4: visibility: must be one of",
        ),
        ("a:\n  pkg.installed: []", "2: 'pkg.installed' is not one of Hotplate's states"),
        ("a:\n  novav21.flavor_absent:\n  - prereq: [b]", "3: 'prereq' needs Salt"),
        (
            "a:\n  novav21.flavor_absent:\n  - onlyif: [fun: file.exists]",
            "3: onlyif: calling a Salt function needs Salt",
        ),
        ("a:\n  novav21.flavor_absent:\n  - require:\n    - pkg: b", "4: require: there is no pkg state 'b'"),
        ("a:\n  novav21.flavor_absent:\n  - require: [a]", "3: these requisites form a cycle: a -> a"),
        (
            "a: {novav21.flavor_absent: [require: [b], watch_in: [b]]}\nb: novav21.flavor_absent",
            "1: these requisites form a cycle: a -> b -> a",
        ),
        (
            "a:\n  novav21.flavor_present:\n    ram: 1",
            "2: the arguments of 'novav21.flavor_present' must be a list",
        ),
        ("a:\n  novav21.flavor_present:\n  - ram:1", "3: this is not an argument"),
        ("a:\n  novav21.flavor_present:\n  - ram: 1\n  - ram: 2", "4: 'ram' is given twice"),
        ("a:\n  novav21.flavor_present:\n  - ram: ${_param:ram}", "3: ${_param:ram} was never expanded"),
        ("a:\n  novav21.keypair_present: []", "2: it needs a public key"),
        (
            "a:\n  novav21.keypair_present:\n  - public_key_file: nowhere.pub",
            "2: there is no file 'nowhere.pub'",
        ),
        ("a:\n  novav21.cell_present: []", "2: the sandbox has no nova-manage"),
        ("a:\n  novav21.flavor_absent:\n  - cloud_name: {{ pillar.get('x') }}", "3: cloud_name: is empty"),
        ("include:\n- nothing", "2: there is no SLS 'nothing'"),
        ("#!py\nx = 1", "1: the renderer 'py' needs Salt"),
        ("- a", "1: the file must hold a map"),
        ("# nothing", "None: main gave no states"),
    ],
)
def test_bad_input_names_its_line(sandboxed, text, expected):
    sandboxed.write("x", "secret", "pillar")
    [error] = sandboxed.errors(text)
    assert error.startswith(f"main.sls:{expected}")


def test_every_problem_is_reported_at_once_and_nothing_is_written(sandbox_world, estate):
    world = sandbox_world
    estate.write("other.sls", "good: novav21.flavor_absent")
    text = f"""\
        include: [other]
        good: novav21.flavor_absent
        fine: {{novav21.flavor_present: [cloud_name: '{world.admin_cloud}']}}
        tools: pkg.installed
        typo: {{novav21.flavor_present: [vcpu: 1]}}
    """
    world.sandbox.clear_requests()
    assert [error.split(" ")[0] for error in estate.errors(text)] == [
        "main.sls:2:",
        "main.sls:4:",
        "main.sls:5:",
    ]
    assert "real Salt" in estate.hints[1] and estate.hints[2] == "did you mean 'vcpus'?"
    assert world.sandbox.requests() == []


def test_a_fault_in_an_import_is_placed_there(sandboxed):
    sandboxed.write("lib/map.jinja", "\n\n{% set x = missing.y %}")
    assert sandboxed.errors("{% from 'lib/map.jinja' import x %}") == [
        "map.jinja:3: Jinja: 'missing' is undefined"
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
            "2: rendering takes longer",
        ),
        ("{{ 9 ** (9 ** 9) > 1 }}", "rendering takes longer"),
        ("{{ 'x' * 10**10 }}", "2: rendering takes more than the limit of 200 MiB"),
        ("{{ 'x'.center(10**9) | length }}", "2: rendering takes more than the limit of 200 MiB"),
        (
            "{% for a in range(99) %}{{ 'x' * 10**6 }}{% endfor %}",
            "2: the rendered file is larger than the limit",
        ),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "2: Jinja is nested beyond the limit"),
        ("{% include 'main.sls' %}", "2: Jinja is nested beyond the limit"),
        ("{{ " + "(" * 5000 + " }}", "Jinja is nested beyond the limit"),
        ("a: " + "[" * 200 + "]" * 200, "2: maps and lists are nested deeper than the limit"),
    ],
)
def test_limits(sandboxed, monkeypatch, text, expected):
    if "longer" in expected:
        monkeypatch.setattr(confined, "SECONDS", 0.1)
    [error] = sandboxed.errors(f"\n{text}")
    assert expected in error


def test_a_password_from_the_pillar_stays_out_of_errors(sandboxed):
    pillar = sandboxed.pillar({"db_password": "canary-1"})
    ran = sandboxed.run("a: {novav21.flavor_present: [ram: {{ pillar.db_password }}]}", *pillar, "--debug")
    assert ran.code == 2 and "canary" not in ran.out + ran.err
