"""Runs the manual. The Python blocks of a page run in order, in one namespace."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_and_console_blocks(page, command, capsys):
    """In a console block, a command must print the lines below it, spacing aside."""
    namespace = {"__name__": "__main__"}
    for language, block in re.findall(
        r"```(python|console)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL
    ):
        if language == "python":
            exec(block, namespace)
            assert "nan" not in capsys.readouterr().out.split()
            continue
        for entry in block.replace("\\\n", "").split("$ ivbandit ")[1:]:
            arguments, *shown = entry.splitlines()
            printed = [line.split() for line in command(*shlex.split(arguments)).splitlines()]
            assert [line for line in shown if line.split() not in printed] == []


@pytest.mark.parametrize("page", pages_with("toml"))
def test_toml_blocks(page, command):
    for block in blocks(page, "toml"):
        Path("mine.toml").write_text(block)
        assert "mean regret" in command("run", "mine.toml")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([\w./-]+)[#)]", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
