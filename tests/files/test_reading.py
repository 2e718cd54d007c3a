import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from hotplate import InputError
from hotplate.files import HOT, MAX_FILE_BYTES, SALT, parse_yaml, place_of, plain, read_text
from hotplate.model.errors import Place

TEXT = "name: Zoë 🙂\nscript: |\n  one\n  two\n"


def fault(text, dialect=HOT):
    with pytest.raises(InputError) as caught:
        parse_yaml(text, "f.yaml", dialect)
    [problem] = caught.value.problems
    return problem


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_way_of_saving_gives_the_same_text(tmp_path, encoding, ending):
    (tmp_path / "f").write_bytes(TEXT.replace("\n", ending).encode(encoding))
    assert read_text(tmp_path / "f") == TEXT


def test_utf_16_may_be_big_endian(tmp_path):
    (tmp_path / "f").write_bytes(f"\ufeff{TEXT}".encode("utf-16-be"))
    assert read_text(tmp_path / "f") == TEXT


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_other_wide_encodings_are_named(tmp_path, encoding):
    (tmp_path / "f").write_bytes("a: 1\n".encode(encoding))
    with pytest.raises(InputError, match=r"f:1: .*UTF-32.*UTF-16 without a byte-order mark.*save it"):
        read_text(tmp_path / "f")


def test_files_that_cannot_be_read_say_why(tmp_path):
    (tmp_path / "latin.yaml").write_bytes("a: 1\nb: Zoë\n".encode("latin-1"))
    (tmp_path / "vast").write_bytes(b" " * (MAX_FILE_BYTES + 1))
    for name, words in [
        ("latin.yaml", r"latin.yaml:2: the file is not UTF-8 text.*save it"),
        ("latin.yml", r"there is no file.*did you mean 'latin.yaml'"),
        ("vast", "larger than the limit of 8 MiB"),
        (".", "is a folder"),
        ("nul\0", "cannot read"),
    ]:
        with pytest.raises(InputError, match=words):
            read_text(tmp_path / name)


@pytest.mark.parametrize(
    ("written", "in_hot", "in_salt"),
    [
        ("010", 8, 10),
        ("0", 0, 0),
        ("089", "089", "089"),
        ("0x1F", 31, 31),
        ("1.10", 1.1, 1.1),
        ("1e3", "1e3", "1e3"),
        ("Off", False, False),
        ("52:54:00:12:34:56", "52:54:00:12:34:56", "52:54:00:12:34:56"),
        ("22:22", "22:22", "22:22"),
        ("2013-05-23", "2013-05-23", "2013-05-23"),
        (".nan", ".nan", ".nan"),
        ("=", "=", "="),
        ("u'x'", "u'x'", "x"),
        ("!!str 5", "5", "5"),
        ("!!binary aGk=", "hi", "hi"),
        ("{1: a, yes: b}", {"1": "a", "true": "b"}, None),
    ],
)
def test_dialects(written, in_hot, in_salt):
    assert parse_yaml(f"a: {written}", "f", HOT) == {"a": in_hot}
    if in_salt is not None:
        assert parse_yaml(f"a: {written}", "f", SALT) == {"a": in_salt}


def test_json_follows_its_own_rules_and_keeps_its_lines():
    data = parse_yaml('{\n\t"a": [1e3,\n\t\t"\\ud83d\\ude42 \\"[\\/"],\n\t"<<": {}\n}', "f", HOT)
    assert data == {"a": [1000.0, '🙂 "[/'], "<<": {}}
    assert [place_of(data, path).line for path in (["a", 0], ["a", 1], ["<<"])] == [2, 3, 4]


def test_places_lead_as_far_as_they_can():
    data = parse_yaml("base: &b\n  x: 1\nother:\n  <<: *b\n  list:\n    - a\n    - b\n", "f", HOT)
    assert place_of(data, ["other", "list", 1]) == Place("f", 7)
    assert place_of(data, ["other", "missing", 3]) == Place("f", 3)
    assert place_of(data, ["other", "x"]) == Place("f", 2)


def test_a_duplicate_key_is_a_warning_or_an_error_with_both_lines():
    text, warnings = "a: 1\nb: 2\na: 3\n", []
    assert parse_yaml(text, "f", HOT, warnings) == {"a": 3, "b": 2}
    for problem in (*warnings, fault(text, SALT)):
        assert problem.place.line == 3 and "duplicate key 'a', which is also on line 1" in problem.message
    assert len(warnings) == 1


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a:\n  b: 1\n\tc: hunter2\n", 3, "tab"),
        ("a:\n\t- hunter2\n", 2, "tab"),
        ("a:\n  b: 1\n\xa0 c: hunter2\n  d: 1", 3, "no-break space"),
        ("a:\xa0hunter2\n\nb: 1\n", 1, "no-break space"),
        ("a:\xa0hunter2\n# why\nb: 1\n", 1, "no-break space"),
        ("a: 1\nb: 'hunter2\nc: 3\n", 2, "quote is not closed"),
        ("a: 1\nb: hunter2: x\n", 2, "put quotes"),
        ("a: %hunter2\n", 1, "starts with %"),
        ("a: 1\nb: !hunter2 x\n", 2, "needs quotes"),
        ("a: *hunter2\n", 1, "needs quotes"),
        ("a: {{ hunter2 }}\n", 1, "needs quotes"),
        ("a: [1,\nb: 2\n", 2, "bracket on line 1"),
        ("a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> x\n", 2, "merge conflict"),
        ("a: 1\nb: \x1b\n", 2, "U+001B"),
        ("a: 1\n---\nb: 2\n", 3, "second YAML document"),
        ("```yaml\na: 1\n```\n", 1, "Markdown"),
        ('{\n  // why\n  "a": 1}', 2, "JSON cannot have comments"),
        ("a: &x [*x]\n", 1, "inside the value"),
        ("a: !!python/object/apply:os.getcwd []\n", 1, "not supported"),
        ("a:\n  <<: 1\n", 2, "takes a map"),
        ("a: " + "[" * 100_000, 1, "limit of 100 levels"),
        ('{"a": ' * 5_000 + "1" + "}" * 5_000, 1, "limit of 100 levels"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200)),
            100,
            "limit of 100 levels",
        ),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            18,
            "400,000 values",
        ),
        ("a: &a " + "x" * 2**20 + "\nb: [" + "*a," * 40 + "]", 2, "32 MiB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_have_a_line_and_a_cause_but_no_content(text, line, words):
    problem = fault(text)
    assert problem.place == Place("f.yaml", line)
    assert words in str(problem) and "hunter2" not in str(problem)


scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)
documents = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=10
)


@given(documents, st.booleans())
def test_what_pyyaml_writes_is_read_back(data, flow):
    assert plain(parse_yaml(yaml.safe_dump([data], default_flow_style=flow), "f", HOT)) == [data]
