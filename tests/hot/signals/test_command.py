"""The line that a handle gives as curl_cli, run by real shells."""

import json

import pytest

from hotplate.cloud import signals
from hotplate.hot.types.multipart import MultipartMime
from tests.hot.signals.helpers import run_with_console

TOKEN = signals.token_for("a handle")
COMMAND = signals.command(TOKEN)
BODY = json.dumps({"status": "FAILURE", "data": "é $HOME `id` \\n 'x'"}, ensure_ascii=False, indent=1)


def heard(output):
    return [body.decode() for _, body in signals.on_console(output, TOKEN)]


@pytest.mark.parametrize(
    "arguments",
    [
        ["--data-binary", BODY],
        ["-k", "--retry", "5", "-H", "X: -d", "--data", BODY, "--insecure"],
        ["-sd", BODY],
        [f"-d{BODY}"],
        ["--data-raw", BODY],
        ["--data-binary", "@my body"],
        ["--data-binary", "@-"],
    ],
)
def test_it_takes_curls_ways_of_giving_a_body(tmp_path, arguments):
    (tmp_path / "my body").write_text(BODY)
    output = run_with_console(tmp_path, f'{COMMAND} "$@"', *arguments, stdin=BODY)
    assert heard(output) == [BODY] and output.isascii()


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize(
    "script", ["{}", 'sh -c "{}"', 'notify="{}"; eval $notify', "cat <<EOF | sh\n{}\nEOF"]
)
def test_it_survives_where_templates_paste_it(tmp_path, shell, script):
    assert heard(run_with_console(tmp_path, script.format(COMMAND), shell=shell)) == [""]


def test_only_whole_lines_for_this_handle_count(tmp_path):
    line = run_with_console(tmp_path, f"{COMMAND} -d '{{}}'").strip()
    noise = [
        f"+ {COMMAND} -d '{{}}'",
        line[:-6] + "[ 3.1] eth0: up" + line[-6:],
        line.replace(TOKEN, "0" * 24),
    ]
    assert heard("\n".join(noise)) == []
    assert heard(f"login: [  9.2] cloud-init[812]: {line}\r\n") == ["{}"]


def test_bodies():
    assert signals.parse(b"") == signals.parse(b"null") == {"status": "SUCCESS"}
    assert signals.parse(b'{"Status": "FAILURE", "UniqueId": "a"}') == {"status": "FAILURE", "id": "a"}
    for body in (b"{status: SUCCESS}", b"[1]", b'{"status": "ok"}', b"[" * 100_000):
        with pytest.raises(ValueError, match="not"):
            signals.parse(body)


def test_a_handle_is_found_in_an_encoded_part():
    text = MultipartMime({"parts": [{"config": f"#!/bin/sh\n# é\n{COMMAND}"}]}).render()
    assert TOKEN not in text and signals.tokens_in([text]) == {TOKEN}
