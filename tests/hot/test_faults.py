"""Bad input: every problem at once, each with its line and a way forward."""

import json

import pytest

import hotplate
from hotplate import hot
from tests.hot.helpers import CONTEXT, outputs, problem, problems, template, write

VALUE = "resources:\n  a:\n    type: OS::Heat::Value\n    properties:\n      value: %s\n"
GROUP = "resources:\n  g:\n    type: OS::Heat::ResourceGroup\n    properties:\n      count: %s\n      resource_def:\n        type: %s\n"


def test_all_the_faults_of_a_template_come_together(tmp_path):
    template(tmp_path, "parameters:\n  size: {type: number}\noutputs:\n  ip: {value: 1}\n", "part.yaml")
    path = template(
        tmp_path,
        """
        parameter_groups: [{parameters: [nmae]}]
        parameters:
          name: {type: string, defualt: a}
          kind: {type: String}
          port: {type: number, default: 0, constraints: [{range: {min: 1}, description: Ports start at 1}]}
        conditions:
          odd: {get_resource: a}  # nothing uses it, so it draws only a warning
        resources:
          a:
            type: OS::Heat::Valeu
            properties: {value: {get_param: prot}}
          b:
            type: OS::Heat::RandomString
            depends_on: [a, partt]
            deletion_policy: Keep
            length: 3
          part:
            type: part.yaml
            properties:
              sise: 1
          c:
            type: OS::Heat::Value
            properties:
              value:
                - {get_resource: name}
                - {str_split: [",", a, 4]}
                - {"Fn::Join": ["", []]}
                - {str_replace: {template: a}}
        outputs:
          one: {value: {get_attr: [part, pi]}}
          two: {description: none}
        output: {}
        """,
    )
    expected = {
        2: "did you mean 'name'",
        4: "did you mean 'default'",
        5: "did you mean 'string'",
        6: "at least 1, which 0 does not: Ports start at 1",
        11: "did you mean 'OS::Heat::Value'",
        12: "did you mean 'port'",
        15: "did you mean 'part'",
        16: "Delete, Retain or Snapshot",
        17: "under 'properties'",
        18: "'size' is required",
        21: "did you mean 'size'",
        26: "use get_param",
        27: "from 0 to 0",
        28: "use list_join",
        29: "{template: TEXT, params: MAP}",
        32: "with a 'value'",
        33: "did you mean 'outputs'",
    }
    found = problems(path)
    assert [each.place.line for each in found] == list(expected)
    for each in found:
        assert expected[each.place.line] in str(each) and each.place.file == str(path)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("[a]", "not a HOT template"),
        ("<html></html>", "web page"),
        ("parameters: {a: 1}", "give it with -e"),
        ("AWSTemplateFormatVersion: 2010-09-09", "CloudFormation"),
        ("heat_template_version: 2019-01-01", "use one of 2013-05-23"),
        ("heat_template_version: 2015-04-30\nconditions: {}", "needs heat_template_version 2016-10-14"),
        ("heat_template_version: pike\nresources: [a]", "must be a map"),
        (
            "heat_template_version: pike\nconditions: {a: {not: b}, b: {not: a}}\n"
            "resources: {r: {type: OS::Heat::None, condition: a}}",
            "a -> b -> a",
        ),
        (
            "heat_template_version: pike\nresources: {a: {type: OS::Heat::None, condition: b}}",
            "no condition 'b'",
        ),
        (
            "heat_template_version: pike\n"
            + VALUE % "{yaql: {expression: '$.(', data: {get_resource: b}}}"
            + "  b: {type: OS::Heat::None}",
            "not valid",
        ),
        (
            "heat_template_version: pike\n"
            + VALUE % "{get_resource: b}"
            + "  b: {type: OS::Heat::None, condition: false}",
            "condition is false",
        ),
        ("heat_template_version: pike\n" + VALUE % "{get_resource: a}", "cycle"),
        ("heat_template_version: pike\n" + VALUE % "x\n      type: number", "must be a number"),
        ("heat_template_version: pike\n" + GROUP % (3, "My::Unmapped"), "give the environment that maps it"),
        ("heat_template_version: pike\n" + GROUP % (-1, "OS::Heat::None"), "at least 0"),
        (
            "heat_template_version: pike\n"
            + GROUP % (1, "OS::Heat::None")
            + "  a: {type: OS::Heat::Value, properties: {value: {get_attr: [g, resource.1]}}}",
            "no member 1",
        ),
        (
            "heat_template_version: pike\nresources: {a: {type: OS::Heat::RandomString, properties: {length: 2, character_classes: [{min: 3}]}}}",
            "at least 3",
        ),
    ],
)
def test_one_fault_gives_one_message(tmp_path, text, words):
    found = problem(write(tmp_path, "stack.yaml", text))
    assert words in str(found) and found.place.line


@pytest.mark.parametrize(
    ("declaration", "good", "bad"),
    [
        ("type: number", "1e2", "nan"),
        ("type: boolean", "Yes", "maybe"),
        ("type: json", "[1]", "{a: 1}"),
        ("type: number, constraints: [{modulo: {step: 5, offset: 1}}]", 6, 5),
        ("type: string, constraints: [{length: {max: 2}}]", "ab", "abc"),
        ("type: string, constraints: [{allowed_pattern: a|ab}]", "a", "ab"),
        ("type: number, constraints: [{allowed_values: ['1', 2]}]", 1, 3),
        ("type: comma_delimited_list, constraints: [{allowed_values: [1, b]}]", "b,1", "b,c"),
        (
            "type: comma_delimited_list, constraints: [{custom_constraint: ip_addr}]",
            "::1,10.0.0.1",
            "::1,10.0.0",
        ),
        ("type: string, constraints: [{custom_constraint: net_cidr}]", "10.0.0.1/8", "10.0.0.0"),
        ("type: string, constraints: [{custom_constraint: mac_addr}]", "fa:16:3e:00:00:01", "fa:16:3e:00"),
        ("type: string, constraints: [{custom_constraint: dns_domain}]", "example.org.", "example.org"),
        ("type: string, constraints: [{custom_constraint: iso_8601}]", "2030-01-31T12:00Z", "2030-02-31"),
        ("type: string, constraints: [{custom_constraint: timezone}]", "Europe/Paris", "../Paris"),
    ],
)
def test_values_are_checked_and_a_hidden_one_is_never_quoted(tmp_path, declaration, good, bad):
    path = template(tmp_path, f"parameters:\n  p: {{{declaration}, hidden: true}}\n")
    assert outputs(path, p=good) == {}
    found = problem(path, p=bad)
    assert "the secret value" in found.message and found.place.line == 3


def test_parameters_need_values_only_once_there_is_a_cloud(tmp_path):
    path = template(tmp_path, "parameters:\n  p: {type: string}\noutputs:\n  o: {value: {get_param: p}}\n")
    assert hotplate.validate(path) == []
    [missing] = hot.build(hot.load(path), CONTEXT).problems
    assert missing.hint == "give --parameter p=VALUE"
    assert "has no parameter 'q'" in problem(path, q=1).message


def test_offline_both_branches_and_one_member_are_checked(tmp_path):
    path = template(
        tmp_path,
        """
        parameters: {on: {type: boolean}, n: {type: number}}
        resources:
          maybe: {type: OS::Heat::Value, condition: {get_param: "true"}, properties: {vlaue: 1, value: 1}}
          many:
            type: OS::Heat::ResourceGroup
            properties: {count: {get_param: n}, resource_def: {type: OS::Heat::RandomString}}
          a:
            type: OS::Heat::Value
            properties:
              value: {if: [{get_param: "true"}, {get_attr: [many, resource.7.value]}, {get_attr: [many, vlaue]}]}
        """,
    )
    assert [(each.place.line, each.hint) for each in problems(path)] == [
        (n, "did you mean 'value'?") for n in (4, 11)
    ]


def test_warnings(tmp_path):
    path = template(
        tmp_path,
        """
        parameters:
          unused: {type: number}
          db_password: {type: string}
          lease: {type: string, default: x, constraints: [{custom_constraint: ironic.node}]}
        resources:
          a:
            type: OS::Heat::Value
            update_policy: {rolling_update: {}}
            properties: {value: 1, value: [{get_param: db_password}, {get_param: lease}, {map_merge: []}]}
        """,
        version="2015-04-30",
    )
    found = sorted((each.place.line, each.message) for each in hotplate.validate(path))
    expected = [
        (3, "never used"),
        (4, "not hidden"),
        (5, "not checked"),
        (9, "no effect"),
        (10, "plain data"),
        (10, "duplicate"),
    ]
    for (line, message), (expected_line, words) in zip(found, expected, strict=True):
        assert line == expected_line and words in message


@pytest.mark.parametrize(
    ("kind", "why"),
    [
        ("OS::Aodh::CombinationAlarm", "use OS::Aodh::CompositeAlarm"),
        ("OS::Ceilometer::Alarm", "Aodh has dropped"),
        ("AWS::AutoScaling::ScalingPolicy", "use OS::Heat::ScalingPolicy"),
        ("OS::Heat::HARestarter", "stays up"),
        ("OS::Ironic::Port", "does not drive"),
        ("OS::ContrailV2::VirtualNetwork", "not one that Hotplate has"),
    ],
)
def test_a_refusal_shows_the_line_that_does_without_the_type(tmp_path, kind, why):
    path = template(
        tmp_path,
        f"resources:\n  a: {{type: '{kind}', properties: {{b: 1}}}}\noutputs:\n  c: {{value: {{get_attr: [a, d]}}}}",
    )
    found = problem(path)
    assert why in found.message and found.address == "a"
    environment = write(tmp_path, "env.yaml", found.hint[found.hint.index("resource_registry") :])
    assert hotplate.validate(path, environments=[environment]) == []


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("p: 1", 1, "values go under 'parameters:'"),
        ("parameters: [p]", 1, "must be a map"),
        ("parameters:\n  p: x", 2, "must be a number"),
        ("parameters:\n  q: 1", 2, "parameter_defaults"),
        ("parameter_merge_strategies:\n  p: add", 2, "deep_merge"),
        ("resource_registry:\n  resources:\n    a: {hooks: pre-crate}", 3, "hooks cannot have 'pre-crate'"),
        (
            "resource_registry:\n  resources:\n    a: {restricted_actions: [delete]}",
            3,
            "cannot have 'delete'",
        ),
    ],
)
def test_faults_in_an_environment_point_into_it(tmp_path, text, line, words):
    environment = write(tmp_path, "env.yaml", text)
    path = template(tmp_path, "parameters:\n  p: {type: number}\nresources: {a: {type: OS::Heat::None}}")
    found = problem(path, [environment])
    assert (found.place.file, found.place.line) == (str(environment), line) and words in str(found)


def test_a_registry_that_goes_in_a_circle(tmp_path):
    environment = write(tmp_path, "env.yaml", "resource_registry: {A::A: B::B, B::B: A::A}")
    assert (
        "A::A -> B::B -> A::A"
        in problem(template(tmp_path, "resources: {a: {type: A::A}}"), [environment]).message
    )


def test_a_faulty_output_of_a_nested_template_stops_only_whoever_uses_it(tmp_path):
    template(tmp_path, "outputs:\n  bad: {value: {get_param: gone}}\n", "part.yaml")
    uses = "resources:\n  part: {type: part.yaml}\n"
    [warning] = hotplate.validate(template(tmp_path, uses))
    user = "  a: {type: OS::Heat::Value, properties: {value: {get_attr: [part, bad]}}}"
    error = problem(template(tmp_path, uses + user))
    assert error.message == warning.message == "get_param: there is no parameter 'gone'"


def doubled(times):
    text = "x" * 1000
    for _ in range(times):
        text = f"{{str_replace: {{template: {'a' * 100}, params: {{a: {text}}}}}}}"
    return text


HUNDRED = list(map(str, range(100)))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (GROUP % (10**9, "OS::Heat::None"), "50,000 resources"),
        (
            GROUP % (100, "OS::Heat::ResourceGroup")
            + "        properties: {count: 1000, resource_def: {type: OS::Heat::None}}",
            "50,000 resources",
        ),
        ("resources:\n  a: {type: stack.yaml}", "limit of 32; one may use itself"),
        ("resources:\n" + "".join(f"  a{n}: {{type: stack.yaml}}\n" for n in range(10)), "limit of 32"),
        (VALUE % {"repeat": {"template": "a", "for_each": dict.fromkeys("abcd", HUNDRED)}}, "50,000 items"),
        (
            VALUE % {"repeat": {"template": HUNDRED, "for_each": dict.fromkeys("ab", HUNDRED)}},
            "100,000 values",
        ),
        (VALUE % doubled(5), "16 MiB"),
        (VALUE % "{yaql: {expression: 'range(99999).toList()'}}", "10000"),
        (VALUE % "{yaql: {expression: '(a * 99999).replace(a, b * 99999)'}}", "64 MiB of text"),
        (VALUE % "{yaql: {expression: 'range(99).join(b * 999999)'}}", "64 MiB of text"),
        (VALUE % "{yaql: {expression: 'pow(9, pow(9, 9))'}}", "4096 bits"),
        (
            VALUE % "{yaql: {expression: 'range(9999).select(range(9999).sum()).sum()'}}",
            "computes for longer",
        ),
        (
            "resources:\n  v0: {type: OS::Heat::Value, properties: {value: [%s]}}\n" % ("x" * 2**16)
            + "".join(
                f"  v{n + 1}: {{type: OS::Heat::Value, properties: {{value: [&a{n} {{get_attr: [v{n}, value]}}, *a{n}]}}}}\n"
                for n in range(40)
            ),
            "16 MiB",
        ),
    ],
    ids=range(13),
)
def test_limits(tmp_path, monkeypatch, text, words):
    monkeypatch.setattr("hotplate.hot.limits.YAQL_SECONDS", 0.05 if "select" in text else 60)
    assert words in str(problem(template(tmp_path, text)))


ENDLESS, NEAR_MISS = "([a-z0-9]+-?)*$", "a" * 60 + "_"


def constrained(pattern, value):
    parameter = {"type": "string", "default": value, "constraints": [{"allowed_pattern": pattern}]}
    return f"parameters: {json.dumps({'name': parameter})}"


@pytest.mark.parametrize(
    "text",
    [
        constrained(ENDLESS, NEAR_MISS),
        constrained("a*" * 30 + "$", NEAR_MISS),
        VALUE % {"yaql": {"expression": f"$.data =~ '^{ENDLESS}'", "data": NEAR_MISS}},
        VALUE % {"yaql": {"expression": f"regex('^{ENDLESS}').search($.data)", "data": NEAR_MISS}},
    ],
    ids=range(4),
)
def test_a_pattern_that_backtracks_without_end_is_stopped(tmp_path, monkeypatch, text):
    monkeypatch.setattr("hotplate.files.confined.SECONDS", 0.05)
    assert "matching takes longer than the limit" in problem(template(tmp_path, text)).message


def test_such_a_pattern_still_judges_other_values(tmp_path):
    assert hot.build(hot.load(template(tmp_path, constrained(ENDLESS, "web-1"))), CONTEXT).items == []
    assert "which 'a_' does not" in problem(template(tmp_path, constrained(ENDLESS, "a_"))).message


@pytest.mark.parametrize("shape", ["chain", "group"])
def test_thousands_of_resources_need_no_recursion(tmp_path, shape):
    chain = "resources:\n  r0: {type: OS::Heat::None}\n"
    chain += "".join(f"  r{n + 1}: {{type: OS::Heat::None, depends_on: r{n}}}\n" for n in range(1500))
    assert (
        hotplate.validate(template(tmp_path, chain if shape == "chain" else GROUP % (1500, "OS::Heat::None")))
        == []
    )


def test_an_environment_that_says_nothing_draws_a_warning(tmp_path):
    path = template(
        tmp_path, "parameters: {p: {type: number, default: 1}}\noutputs: {p: {value: {get_param: p}}}"
    )
    environments = [write(tmp_path, "empty", ""), write(tmp_path, "blank", "parameters:\n  p:\n")]
    empty, blank = hotplate.validate(path, environments=environments)
    assert "is empty" in empty.message and "keeps its default" in blank.message and blank.place.line == 2
    assert outputs(path, environments) == {"p": 1}


def test_an_empty_default_is_no_fault_in_a_part_that_may_be_switched_off(tmp_path):
    text = "parameters: {n: {type: number}, length: {type: number, default: 0}}\n"
    text += (
        GROUP % ("{get_param: n}", "OS::Heat::RandomString")
        + "        properties: {length: {get_param: length}}"
    )
    assert hotplate.validate(template(tmp_path, text)) == []
    assert "at least 1" in problem(template(tmp_path, text), n=1).message


def test_an_output_that_needs_a_type_that_was_done_without_is_null(tmp_path):
    text = "resources: {a: {type: OS::Heat::None}}\n"
    path = template(
        tmp_path, text + "outputs: {o: {value: {str_replace: {template: {get_attr: [a, url]}, params: {}}}}}"
    )
    [warning] = hotplate.validate(path)
    assert "the output 'o' is null" in warning.message and outputs(path) == {"o": None}
