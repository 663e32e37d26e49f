"""The manual's commands and code run, and what it quotes is what they print."""

import argparse
import re
import shlex
from pathlib import Path

import pytest
import yaml

import thinkcost
from thinkcost.cli.main import make_parser

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "SKILL.md", *sorted((ROOT / "docs").rglob("*.md"))]
RUNNABLE = [
    page
    for page in PAGES
    if page.parent.name == "guides" or page.stem in ("README", "SKILL", "library", "public-logs", "studies")
]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.stem)
def test_examples(page, cli, tmp_path, monkeypatch, request):
    text = page.read_text()
    (tmp_path / "work").mkdir()
    (tmp_path / "work/examples").symlink_to(ROOT / "examples")
    if "../shared/data" in text:
        (tmp_path / "shared").symlink_to(request.getfixturevalue("data").parent)
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("COLUMNS", "80")
    printed = ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "sh":
            for command in re.findall(r"thinkcost (.*)", block):
                code, printed, _ = cli(*shlex.split(command, comments=True))
                assert code == command.startswith("compare"), command  # every comparison shown fails its gate
        elif language == "text":
            assert block in printed
        else:
            exec(block, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    targets = re.findall(r"\]\(((?!http)[^)#]+)[^)]*\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_option_is_documented():
    manual = "".join((ROOT / f"docs/{name}.md").read_text() for name in ("commands", "experiments"))
    [commands] = (action for action in make_parser()._actions if isinstance(action, argparse._SubParsersAction))
    options = {
        action.option_strings[0]
        for parser in commands.choices.values()
        for action in parser._actions
        if action.option_strings
    }
    assert {option for option in options - {"-h"} if option not in manual} == set()


def test_every_key_is_documented(examples):
    table = thinkcost.load(examples / "simulated")
    results = thinkcost.analyze(table), thinkcost.budget(table), thinkcost.compare(table, "base")
    wholes = [result.to_dict() for result in results]
    keys = {key for whole in wholes for key in whole | (whole.get("runs") or whole["comparisons"])[0]}
    assert {key for key in keys if f"`{key}`" not in (ROOT / "docs/json.md").read_text()} == set()
    assert {name for name in table.columns if f"`{name}`" not in (ROOT / "docs/inputs.md").read_text()} == {"steps"}


def test_the_skill_has_its_front_matter():
    front = yaml.safe_load((ROOT / "SKILL.md").read_text().split("---")[1])
    assert front["name"] == "thinkcost" and 0 < len(front["description"]) <= 1024
