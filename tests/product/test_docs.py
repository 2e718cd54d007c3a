"""Each page's `sh` blocks are run in order, as a newcomer would, in an empty home."""

import os
import re
import shutil
import subprocess
import sys

import click
import pytest

from hotplate.cli.main import root
from tests.support.world import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def unknown_words(line):
    """The subcommands and flags in a command line that Hotplate does not have."""
    words, command = re.split(r" (?:--|[|>#]|&&) ", line)[0].split(), root
    while isinstance(command, click.Group) and not words[0].startswith("-"):
        name = words.pop(0)
        if not (command := command.get_command(click.Context(command), name)):
            return [name]
    flags = {"--help", *(flag for parameter in command.params for flag in parameter.opts)}
    return [word for word in words if re.match("--?[a-z]", word) and word.partition("=")[0] not in flags]


def in_empty_home(tmp_path, *command):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", dirs_exist_ok=True)
    environment = {
        "HOME": str(tmp_path),
        "PATH": f"{os.path.dirname(sys.executable)}:/usr/bin:/bin",
        "LANG": "C.UTF-8",
    }
    ran = subprocess.run(
        command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout[-3000:] + ran.stderr[-3000:]
    return ran.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name)
def test_the_commands_on_a_page_work(page, tmp_path):
    in_empty_home(tmp_path, "bash", "-euxc", "\n".join(blocks(page, "sh")))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_other_commands_exist(page):
    text = page.read_text()
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
    for block in blocks(page, "console"):
        for line in re.findall(r"^\$ (?:\S+=\S+ )*hotplate (.*)", block.replace("\\\n", " "), re.MULTILINE):
            assert unknown_words(line) == [], line


def test_the_python_on_its_page_works(tmp_path):
    program, fixture_test = blocks(ROOT / "docs/python.md", "python")
    assert "http://" in in_empty_home(tmp_path, sys.executable, "-c", program)
    (tmp_path / "test_web.py").write_text(fixture_test)
    assert "1 passed" in in_empty_home(tmp_path, sys.executable, "-m", "pytest", "-q", "test_web.py")


def test_the_demo_works_twice_and_shows_the_plan_that_the_readme_does(tmp_path):
    for _ in range(2):
        shown = in_empty_home(tmp_path, "sh", "examples/demo.sh")
    [plan] = blocks(ROOT / "README.md", "text")
    assert plan.partition("\n")[2] in shown
