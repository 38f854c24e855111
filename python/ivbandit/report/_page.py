"""A fit as one self-contained HTML page."""

import base64
import io
from html import escape

from matplotlib.figure import Figure

from ivbandit import plotting
from ivbandit._saving import PathLike, replacing
from ivbandit.findings._fit import FitFindings

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff; }}
main {{ max-width: 58rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }}
table {{ border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums; }}
th, td {{ padding: .3rem .8rem; border-bottom: 1px solid #d0d7de; text-align: right; }}
th:first-child, td:first-child {{ text-align: left; padding-left: 0; }}
.verdict, .warning {{ padding: .7rem 1rem; border-left: 4px solid #1f77b4; background: #eef5fb; }}
.warning {{ border-color: #b35900; background: #fff4e5; }}
img {{ max-width: 100%; }}
</style>
<main>
<h1>{title}</h1>
{body}
</main>
</html>
"""
_BEGINNING = _PAGE.partition("{title}")[0].encode()


def write(fit: FitFindings, path: PathLike) -> None:
    parts = [
        f"<p>{fit.rows:,} rows, with {escape(fit.errors)} errors.</p>",
        f'<p class="verdict">{escape(fit.verdict)}</p>',
        *(f'<p class="warning">Warning: {escape(warning)}.</p>' for warning in fit.warnings),
        f"<h2>Linear effects</h2>{_table(fit._effect_rows(), headed=True)}",
        "" if fit.randomised else "<p>F is the instruments' strength. Below 10 they are weak.</p>",
        _table(fit._test_rows()),
    ]
    if fit.nudge:
        parts.append(f"<h2>The nudge</h2>{_table(fit._nudge_rows())}")
    if fit.segments:
        parts += [
            f"<h2>Segments</h2>{_table(fit._segment_rows(), headed=True)}",
            _image(plotting.segments(fit), "The effect in each segment"),
        ]
    if fit.advice:
        parts += [
            f"<h2>Price</h2>{_table(fit._advice_rows())}",
            _image(plotting.profit(fit), "Profit at each price"),
        ]
    if fit.curves:
        compliers = fit.binary and not fit.randomised
        parts += [
            "<h2>Response</h2><p>The mean outcome, had every row had each level of treatment, with",
            "95% intervals.",
            "It supposes that everyone responds as compliers do." * compliers + "</p>",
            _image(plotting.response(fit), "Response curves, by instruments and by regression"),
            *(
                _table(fit._curve_rows(name), headed=True)
                for name, curve in fit.curves.items()
                if curve.labels
            ),
        ]
    if len(fit._first_stage):
        parts += [
            "<h2>First stage</h2><p>Each treatment against what the instruments predict of it,",
            "with the controls taken out of both. Strong instruments spread the points along",
            "the line.</p>",
            _image(plotting.first_stage(fit), "The first stage"),
        ]
    parts.append(f"<h2>How it was made</h2>{_table(_audit_rows(fit))}")
    page = _PAGE.format(title=escape(f"Effect on {fit.outcome}"), body="\n".join(parts))
    with replacing(path, _BEGINNING) as draft:
        draft.write_bytes(page.encode())


def _audit_rows(fit: FitFindings) -> list[list[str]]:
    rows = [["Data", fit.source]]
    for role, given in fit.roles.items():
        if given not in (None, []):
            text = ", ".join(given) if isinstance(given, list) else str(given)
            rows.append([role.replace("_", " ").capitalize(), text])
    rows += [["Rows used", f"{fit.rows:,}"], ["Rows dropped", f"{fit.dropped:,}"]]
    rows += [
        [f"Rows dropped {cause}", f"{count:,}"] for cause, count in fit.dropped_by_cause.items()
    ]
    rows += [[f"Values missing in {name}", f"{n:,}"] for name, n in fit.missing_by_column.items()]
    return [*rows, ["Version", f"ivbandit {fit.version}"]]


def _table(rows: list[list[str]], headed: bool = False) -> str:
    lines = (_row(cells, "th" if headed and not i else "td") for i, cells in enumerate(rows))
    return f"<table>{''.join(lines)}</table>"


def _row(cells: list[str], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


def _image(figure: Figure, description: str) -> str:
    data = io.BytesIO()
    figure.savefig(data, format="png", dpi=110, metadata={"Software": None})
    encoded = base64.b64encode(data.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{encoded}">'
