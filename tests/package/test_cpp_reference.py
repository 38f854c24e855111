"""Holds docs/reference/cpp.md, and each release's, to the headers, as text and without compiling.

Each piece of code in a column named Declaration or Members must stand in the headers as it is
written. It is looked for in the public part of the types that its row or its heading names.
"""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "reference" / "cpp.md"
RELEASED = sorted(ROOT.glob("tests/compatibility/release-*/docs/reference-cpp.md"))


def squeezed(code):
    return " ".join(re.sub(r"//.*", "", code).split()).replace("( ", "(")


HEADERS = " ".join(
    squeezed(path.read_text(encoding="utf-8"))
    for path in sorted((ROOT / "cpp" / "include").rglob("*.hpp"))
)


# The changelog has the upgrade step for these.
CORRECTED = {f"double {name} = 1": f"std::optional<double> {name}" for name in ("eta1", "eta2")}


def braced(start):
    """From the opening brace at `start` to its partner."""
    depth = 0
    for brace in re.compile("[{}]").finditer(HEADERS, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return HEADERS[start : brace.end()]
    raise AssertionError("a brace is never closed")


def public_part(name):
    """That of a type and of its bases. An alias leads to what it stands for."""
    start = rf"\b(?:class|struct|namespace ivbandit::) ?{name}(?: final)?(?: : ([^;{{]*))? {{"
    if found := re.search(start, HEADERS):
        text = re.split(r" (?:private|protected):", braced(found.end() - 1))[0]
        related = [found[1] or "", *re.findall(r"using Settings = (\w+)", text)]
    else:
        found = re.search(rf"\busing {name} = ([^;]*);", HEADERS)
        assert found, f"the headers do not declare {name}"
        text, related = found[0], [found[1]]
    others = re.findall(r"\b\w+(?:Options|Settings|Instance)\b|OnlinePolicy", " ".join(related))
    return " ".join([text, *map(public_part, others)])


def entries(page=PAGE):
    """For each row of a table: the types that it names, and the code that it gives for them."""
    heading, columns = [], None
    for line in page.read_text(encoding="utf-8").splitlines():
        if line.startswith("#"):
            heading = re.findall("`(.*?)`", line)
        if not line.startswith("|"):
            columns = None
            continue
        cells = [cell.strip() for cell in line.strip("|").split("|")]
        if columns is None:
            columns = cells
        elif cells[0] != "---":
            row = {
                column: re.findall("`(.*?)`", cell)
                for column, cell in zip(columns, cells, strict=True)
            }
            types = row.get("Options") or row.get("Type") or row.get("Policy") or heading
            yield types, row["Declaration"] if "Declaration" in row else row["Members"]


def declares(text, code):
    code = code.replace("…", "const Execution& execution = {}")
    ending = "" if code.endswith(")") else "(?: =|[;,]| })"
    return re.search(rf"(?<![\w:]){re.escape(code)}{ending}", text)


@pytest.mark.parametrize("page", [PAGE, *RELEASED], ids=lambda page: page.parents[1].name)
def test_all_that_the_reference_shows_is_declared(page):
    rows = list(entries(page))
    assert len(rows) > 100
    missing = [
        (name, code)
        for types, pieces in rows
        for name, text in ({name: public_part(name) for name in types} or {"": HEADERS}).items()
        for code in pieces
        if not declares(text, CORRECTED.get(code, code))
    ]
    assert missing == []


@pytest.mark.parametrize("page", RELEASED, ids=lambda page: page.parents[1].name)
def test_the_settings_of_released_worlds_keep_their_order(page):
    """Programs give them in braces, as in `envs::Cubic({4, 0.5, 0})`."""
    rows = [(name, pieces) for types, pieces in entries(page) for name in types]
    worlds = [
        (public_part(name), pieces) for name, pieces in rows if f"{name} = WorldOf" in HEADERS
    ]
    assert len(worlds) >= 10
    for text, pieces in worlds:
        places = [declares(text, code).start() for code in pieces]
        assert places == sorted(places), pieces


@pytest.mark.parametrize("name", re.findall(r"struct (\w+Options) [:{]", HEADERS))
def test_the_reference_shows_every_option(name):
    body = braced(re.search(rf"struct {name} [^;{{]*{{", HEADERS).end() - 1)
    fields = re.findall(r"[\w>] (\w+)(?: = [^;]*)?;", body)
    shown = [pieces for types, pieces in entries() if name in types]
    assert shown
    listed = {code.split(" = ")[0].split()[-1] for pieces in shown for code in pieces}
    assert set(fields) <= listed


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("Policy", "void observe(Index id, double reward)"),
        ("Policy", "Index clock()"),
        ("Snapshot", "Index epoch()"),
        ("IVBanditOptions", "Index rank = 51"),
        ("Lottery", "double share"),
    ],
)
def test_a_stale_or_private_declaration_is_noticed(name, code):
    assert not declares(public_part(name), code)
