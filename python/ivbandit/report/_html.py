"""The parts of a self-contained HTML page."""

import base64
import io
from html import escape

from matplotlib.figure import Figure

from ivbandit._saving import PathLike, replacing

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


def write(title: str, parts: list[str], path: PathLike) -> None:
    page = _PAGE.format(title=escape(title), body="\n".join(parts))
    with replacing(path, _BEGINNING) as draft:
        draft.write_bytes(page.encode())


def cautions(warnings: list[str]) -> list[str]:
    return [f'<p class="warning">Warning: {escape(warning)}.</p>' for warning in warnings]


def table(rows: list[list[str]], headed: bool = False) -> str:
    lines = (_row(cells, "th" if headed and not i else "td") for i, cells in enumerate(rows))
    return f"<table>{''.join(lines)}</table>"


def _row(cells: list[str], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


def image(figure: Figure, description: str) -> str:
    data = io.BytesIO()
    figure.savefig(data, format="png", dpi=110, metadata={"Software": None})
    encoded = base64.b64encode(data.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{encoded}">'
