"""Each page's `sh` blocks are run in order, as a newcomer would, in an empty home."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from hotplate.cli.commands import root
from hotplate.model.abilities import ABILITIES, HOOKS
from hotplate.model.resource import Resource
from tests.support.world import ROOT

GUIDE = ROOT / "CONTRIBUTING.md"
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def links(page):
    """As (link, file, anchor)."""
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield link, (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def table_under(heading):
    """The rows of the guide's first table there, each as its cells."""
    table = re.search(r"(^\|.*\n)+", GUIDE.read_text().partition(f"\n## {heading}\n")[2], re.MULTILINE)[0]
    return [row.strip("| ").split(" | ") for row in table.splitlines()[2:]]


def unknown_words(line):
    """The subcommands and flags in a command line that Hotplate does not have."""
    words, command = re.split(r" (?:--|[|>#]|&&) ", line)[0].split(), root
    while isinstance(command, click.Group) and not words[0].startswith("-"):
        name = words.pop(0)
        if not (command := command.get_command(click.Context(command), name)):
            return [name]
    flags = {"--help", *(flag for parameter in command.params for flag in parameter.opts)}
    return [word for word in words if re.match("--?[a-z]", word) and word.partition("=")[0] not in flags]


def in_empty_home(tmp_path, *command, source=None):
    paths = [source] if source else os.environ.get("PYTHONPATH", "").split(os.pathsep)
    shutil.copytree(ROOT / "examples", tmp_path / "examples", dirs_exist_ok=True)
    environment = {
        "HOME": str(tmp_path),
        "PATH": f"{os.path.dirname(sys.executable)}:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "PYTHONPATH": os.pathsep.join(str(Path(path).resolve()) for path in paths if path),
    }
    ran = subprocess.run(
        command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stdout[-3000:] + ran.stderr[-3000:]
    return ran.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name)
def test_the_commands_on_a_page_work(page, tmp_path):
    in_empty_home(tmp_path, "bash", "-euxc", "\n".join(blocks(page, "sh")))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "tests/lab/README.md"], ids=lambda page: page.name)
def test_links_lead_somewhere_and_other_commands_exist(page):
    for link, file, anchor in links(page):
        assert file.exists() and (not anchor or anchor in anchors(file)), link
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


def test_each_page_is_named_in_the_readme_or_the_guide():
    named = {file for page in (ROOT / "README.md", GUIDE) for _, file, _ in links(page)}
    assert set(PAGES) - named == {ROOT / "README.md"}


@pytest.mark.parametrize(
    "page", [GUIDE, *sorted(ROOT.glob("docs/contributing/*.md"))], ids=lambda page: page.name
)
def test_the_files_that_contributors_are_sent_to_exist(page):
    folders = [ROOT, ROOT / "src/hotplate", ROOT / "src/hotplate/services", ROOT / "tests/services/designate"]
    folders += ROOT.glob("src/hotplate/services/*")
    for path in re.findall(r"`(?:python )?([\w/]+(?:/|\.py|\.md|\.in))`", prose(page)):
        assert any((folder / path).exists() for folder in folders), path


def test_the_guide_has_the_hooks_and_the_abilities_that_there_are():
    hooks = {re.search(r"(\w+)\(", row[0])[1] for row in table_under("Hooks")}
    for_the_engine = {"read_field", "read_attribute", "status", "refresh", "update"}
    methods = {name for name in vars(Resource) if name[0] != "_" and callable(getattr(Resource, name))}
    assert hooks == methods - for_the_engine
    listed = {row[0].strip("`"): set(re.findall(r"\w+", row[2])) for row in table_under("Abilities")}
    assert listed == {
        ability.__name__: {name for name, owner in HOOKS.items() if owner is ability} for ability in ABILITIES
    }


def test_the_guides_files_make_a_service_that_passes_the_shared_tests(tmp_path):
    for folder in ("src", "tests", "tools"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for text in blocks(GUIDE, "python"):
        file = tmp_path / re.match(r"# (\S+)\n", text)[1]
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    shared = [
        "tests/services/test_life_cycle.py",
        "tests/safety/test_every_type.py",
        "tests/pairs/test_templates.py",
        "tests/hot/test_reference.py",
    ]
    chosen = ["-k", "orchard and not on_the_lab and not many_pairs", "-m", "not real"]
    command = [sys.executable, "-m", "pytest", "-q", *chosen, *shared]
    assert "5 passed" in in_empty_home(tmp_path, *command, source=tmp_path / "src")
