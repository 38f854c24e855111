"""A fit as one self-contained HTML page."""

from html import escape

from ivbandit import plotting
from ivbandit._saving import PathLike
from ivbandit.findings._fit import FitFindings
from ivbandit.report import _html


def write(fit: FitFindings, path: PathLike) -> None:
    parts = [
        f"<p>{fit.rows:,} rows, with {escape(fit.errors)} errors.</p>",
        f'<p class="verdict">{escape(fit.verdict)}</p>',
        *_html.cautions(fit.warnings),
        f"<h2>Linear effects</h2>{_html.table(fit._effect_rows(), headed=True)}",
        "" if fit.randomised else "<p>F is the instruments' strength. Below 10 they are weak.</p>",
        _html.table(fit._test_rows()),
    ]
    if fit.nudge:
        parts.append(f"<h2>The nudge</h2>{_html.table(fit._nudge_rows())}")
    if fit.segments:
        parts += [
            f"<h2>Segments</h2>{_html.table(fit._segment_rows(), headed=True)}",
            _html.image(plotting.segments(fit), "The effect in each segment"),
        ]
    if fit.advice:
        parts += [
            f"<h2>Price</h2>{_html.table(fit._advice_rows())}",
            _html.image(plotting.profit(fit), "Profit at each price"),
        ]
    if fit.curves:
        compliers = fit.binary and not fit.randomised
        parts += [
            "<h2>Response</h2><p>The mean outcome, had every row had each level of treatment, with",
            "95% intervals.",
            "It supposes that everyone responds as compliers do." * compliers + "</p>",
            _html.image(
                plotting.response(fit), "Response curves, by instruments and by regression"
            ),
            *(
                _html.table(fit._curve_rows(name), headed=True)
                for name, curve in fit.curves.items()
                if curve.labels
            ),
        ]
    if len(fit._first_stage):
        parts += [
            "<h2>First stage</h2><p>Each treatment against what the instruments predict of it,",
            "with the controls taken out of both. Strong instruments spread the points along",
            "the line.</p>",
            _html.image(plotting.first_stage(fit), "The first stage"),
        ]
    parts.append(f"<h2>How it was made</h2>{_html.table(_audit_rows(fit))}")
    _html.write(f"Effect on {fit.outcome}", parts, path)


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
