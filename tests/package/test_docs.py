"""Runs every fenced block of the manual, and the examples of each release's manual.

The blocks of a page run in order, in an empty folder:

- `python` blocks share one namespace, and a `text` block right after one is all that it prints;
- `console` blocks hold `$ ivbandit` commands, each of which must print the lines below it;
- `toml` blocks are run as experiments;
- a block whose first line is a comment with only a file name is written to that file.

A page that names SHOP_DATABASE finds the address of a PostgreSQL database in that variable.
Spacing is ignored. A page with C++ or CMake is left to tests/cpp. With IVBANDIT_DOCS_IMAGES=1, a
figure that a page both saves and shows is copied into docs/images.
"""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from markdown_it import MarkdownIt

from ivbandit.cli import main

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
RELEASED = sorted(ROOT.glob("tests/compatibility/release-*/docs/*.md"))
PAGES_WITH_SHELL = {"README.md", "code-map.md"}
CODE_DIRECTIVES = ("{code}", "{code-block}", "{sourcecode}")


class Block(NamedTuple):
    kind: str
    text: str

    @property
    def file_name(self):
        found = re.match(r"(?:#|//) ([\w-]+\.\w+)\n", self.text)
        return found and found[1]


def blocks_of(markdown):
    """The fenced blocks. A MyST directive is none itself, but may hold some."""
    blocks = []
    for token in MarkdownIt().parse(markdown):
        if token.type != "fence":
            continue
        if token.info.startswith("{") and not token.info.startswith(CODE_DIRECTIVES):
            blocks += blocks_of(token.content)
        else:
            blocks.append(Block(token.info.strip(), token.content))
    return blocks


def read(page):
    return page.read_text(encoding="utf-8")


def is_compiled(blocks):
    return any(block.kind in ("cpp", "cmake") for block in blocks)


def never_run(blocks, page_name):
    """The blocks that neither this file nor tests/cpp would run."""

    def runs(block, before):
        if block.kind == "text":
            return is_compiled(blocks) or (before.kind == "python" and not before.file_name)
        if block.kind == "sh":
            commands = (
                line.startswith("python3 tools/dev.py ") for line in block.text.splitlines()
            )
            return page_name in PAGES_WITH_SHELL and all(commands)
        return block.kind in ("python", "console", "toml", "cpp", "cmake")

    befores = [Block("", ""), *blocks]
    return [
        block for block, before in zip(blocks, befores, strict=False) if not runs(block, before)
    ]


def words_by_line(text):
    return [line.split() for line in text.splitlines() if line.strip()]


@pytest.fixture
def follow(capsys, tmp_path, monkeypatch):
    """Does what a reader would do with a page's blocks, and checks what is printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def command(*arguments):
        status = main(arguments)
        printed = "".join(capsys.readouterr())
        assert status == 0, printed
        return printed

    def console(text):
        before, *entries = re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)
        assert not before, "a console block starts with a command"
        for entry in entries:
            line, _, shown = entry.partition("\n")
            program, *arguments = map(os.path.expandvars, shlex.split(line))
            assert program == "ivbandit"
            printed = command(*arguments)
            missing = [row for row in words_by_line(shown) if row not in words_by_line(printed)]
            assert missing == [], printed

    def run(blocks):
        namespace, printed = {"__name__": "__main__"}, ""
        for block in blocks:
            if block.file_name:
                Path(block.file_name).write_text(block.text, encoding="utf-8")
            elif block.kind == "python":
                exec(block.text, namespace)
                printed = capsys.readouterr().out
                assert "nan" not in printed.split()
            elif block.kind == "text":
                assert words_by_line(printed) == words_by_line(block.text), printed
            elif block.kind == "console":
                console(block.text)
            elif block.kind == "toml":
                Path("mine.toml").write_text(block.text, encoding="utf-8")
                assert "mean regret" in command("run", "mine.toml")

    yield run
    for script in tmp_path.glob("*.py"):  # Another page may write a module of the same name.
        sys.modules.pop(script.stem, None)


def each(pages):
    return pytest.mark.parametrize(
        "page", pages, ids=lambda page: page.relative_to(ROOT).as_posix()
    )


def runnable(pages):
    found = {page: blocks_of(read(page)) for page in pages}
    return [page for page, blocks in found.items() if blocks and not is_compiled(blocks)]


def links_of(page):
    """The files that a page links to or shows."""
    inline = (child for token in MarkdownIt().parse(read(page)) for child in token.children or ())
    targets = (token.attrs.get("href") or token.attrs.get("src") or "" for token in inline)
    names = (target.partition("#")[0] for target in targets if "://" not in target)
    return [page.parent / name for name in names if name]


@each(runnable(PAGES))
def test_a_page_runs_and_prints_what_it_shows(page, follow, request, monkeypatch):
    if "SHOP_DATABASE" in read(page):
        monkeypatch.setenv("SHOP_DATABASE", request.getfixturevalue("server").new_database())
    follow(blocks_of(read(page)))
    if os.environ.get("IVBANDIT_DOCS_IMAGES"):
        for image in links_of(page):
            if image.suffix == ".png" and Path(image.name).exists():
                shutil.copyfile(image.name, image)


def no_longer_shown(pages):
    """A released page whose examples are still those of the manual need not run twice."""
    current = [blocks_of(read(page)) for page in PAGES]
    return [page for page in pages if blocks_of(read(page)) not in current]


@each(no_longer_shown(runnable(RELEASED)))
def test_the_examples_of_a_release_run_unchanged(page, follow):
    follow(blocks_of(read(page)))


@each(PAGES)
def test_no_block_escapes_being_run(page):
    assert never_run(blocks_of(read(page)), page.name) == []


@each(PAGES)
def test_links_lead_somewhere(page):
    """The site's strict build also checks anchors, but does not read the README."""
    assert [link for link in links_of(page) if not link.exists()] == []


@pytest.mark.parametrize(
    "markdown",
    [
        "```\nx\n```",
        "~~~json\n1\n~~~",
        "```text\nnothing printed this\n```",
        "```python\n# mine.py\n```\n```text\nnor this\n```",
        "```sh\npip install .\n```",
        "- In a list:\n\n  ```pycon\n  >>> 1\n  ```",
        "````{note}\n```bash\nls\n```\n````",
        "```{code-block} python\n1\n```",
    ],
)
def test_a_block_that_nothing_runs_is_noticed(markdown):
    assert len(never_run(blocks_of(markdown), "README.md")) == 1


@pytest.mark.parametrize(
    "markdown",
    [
        "```python\nprint(1)\n```\n```text\n2\n```",
        "```python\nprint(1)\nprint(2)\n```\n```text\n1\n```",
        "```console\n$ ivbandit\nnever printed\n```",
        "```console\n$ ivbandit status absent.db\n```",
        "```console\n$ ls\n```",
        "```toml\nhorizon = 0\n```",
    ],
)
def test_a_wrong_example_is_noticed(markdown, follow):
    with pytest.raises(AssertionError):
        follow(blocks_of(markdown))
