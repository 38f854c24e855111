"""Every row of a text file is used, counted or named in an error."""

import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ivbandit.tables._labels import label_of
from tables.reading import read

pytestmark = pytest.mark.usefixtures("blocks")


def lines(**notes):
    return "a,note\n" + "".join(f"{i}.5,{notes.get(f'r{i + 2}', 'ok')}\n" for i in range(60))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    notes=st.lists(st.text('ab ,;"\n\ré', max_size=12), min_size=20, max_size=60),
    ending=st.sampled_from(["\n", "\r\n"]),
)
def test_whatever_rfc_4180_allows(saved, notes, ending):
    rows = [["a", "the\n note", "b"], *([i + 0.5, f"<{note}>", i] for i, note in enumerate(notes))]
    csv.writer(text := io.StringIO(), lineterminator="\r\n").writerows(rows)
    columns, table = read(
        saved(text.getvalue().removesuffix("\r\n") + ending), "a", "the note", "b"
    )
    assert columns["the note"] == [label_of(f"<{note}>") for note in notes]
    assert columns["b"] == [row - 2 for row in table.rows] == list(range(len(notes)))


@pytest.mark.parametrize("row", range(2, 62, 7))
@pytest.mark.parametrize("later", [{}, {"r61": '"bad'}, {"r61": '"fine"'}])
def test_an_unclosed_quote_names_its_row(saved, row, later):
    with pytest.raises(ValueError, match=f"row {row} opens a quote"):
        read(saved(lines(**{f"r{row}": '"great'}, **later)), "a")


def test_quotes_that_happen_to_pair_give_a_warning(saved):
    _, table = read(saved(lines(r30='"great', r34='12"')), "a")
    assert "row 30 has a quoted cell of 5 lines" in table.warnings()[0]
    assert read(saved(lines(r30='5" pipe', r34='12"')), "a")[1].rows == list(range(2, 62))


def test_a_row_is_blank_only_if_all_its_cells_are(saved):
    text = lines().replace("20.5,ok", ",").replace("30.5,ok", "").replace("40.5,ok", ",a note")
    _, table = read(saved(text), "a")
    assert set(range(2, 62)) - set(table.rows) == {22, 32, 42}
    assert (table.dropped, table.missing) == (1, {"a": 1})


def test_late_cells_can_change_how_a_column_is_read(saved):
    text = "a;b\n" + "1.234;1.10\n" * 30 + "0,5;v2\n" * 40
    assert read(saved(text), "a", "b")[0] == {
        "a": [1234] * 30 + [0.5] * 40,
        "b": ["1.10"] * 30 + ["v2"] * 40,
    }


def test_row_names_are_told_from_other_extra_cells(saved):
    assert read(saved('"a" "b"\n"1" 5 NA\n"2" 6 7\n"3" 8 9\n'), "a")[0] == {"a": [5, 6, 8]}
    assert read(saved("a,b\n1,5,\n2,6,\n3,7,\n"), "a")[0] == {"a": [1, 2, 3]}
    with pytest.raises(ValueError, match="row 2 has 3 cells"):
        read(saved("a,b\n9,5,1\n2,6,1\n3,7,1\n"), "a")


def test_a_row_of_totals_is_refused(saved):
    with pytest.raises(ValueError, match="row 62 holds the totals"):
        read(saved(lines() + "1800,Total\n"), "a")


def test_a_cell_of_megabytes(saved, request):
    size = 3_000_000 if "one block" in request.node.name else 3000
    assert len(read(saved(lines(r40="x" * size)), "a")[1].rows) == 60
