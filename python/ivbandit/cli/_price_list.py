"""Set the prices of a whole category from a confounded log."""

import argparse
from pathlib import Path

import pyarrow as pa

from ivbandit import logs
from ivbandit._saving import require_replaceable
from ivbandit.cli import _common
from ivbandit.logs._plan import TABLE_BEGINNING
from ivbandit.tables import _writing

_COLUMNS = {
    "product": "the column of products",
    "cluster": "a column within which shocks may be shared (default: the time, or the market)",
    "time": "the current prices and costs are the latest by this column",
    "weights": "a column by which rows are weighted",
    "randomised": "a column that is 1 where the price came from --draw",
}
_LISTS = {
    "instruments": "what moved the prices, and nothing else",
    "market": "the columns that make a market, within which products compete",
    "controls": "other inputs, not confounded",
    "absorb": "columns with an effect for each value",
}


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "log", type=Path, help="a file, a folder of Parquet files, or - for standard input"
    )
    parser.add_argument("--outcome", required=True, help="the units sold")
    parser.add_argument("--treatment", required=True, help="the price")
    parser.add_argument(
        "--unit-cost", required=True, type=_common.number_or_text, help="a number or a column"
    )
    for name, text in _LISTS.items():
        parser.add_argument(f"--{name}", type=_common.names, default=[], help=text)
    for name, text in _COLUMNS.items():
        parser.add_argument(f"--{name}", help=text)
    _common.declare_sales(parser)
    rules = parser.add_argument_group("rules")
    rules.add_argument("--max-change", type=float, help="such as 0.1 for 10%%")
    rules.add_argument("--min-margin", type=float, help="the least (price - cost) / price")
    rules.add_argument("--endings", type=_endings, help="such as 0.49,0.99")
    rules.add_argument(
        "--bounds", type=_common.price_bounds, metavar="LOW,HIGH", help="numbers or columns"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--report", type=Path, help="write an HTML page")
    parser.add_argument("--table", type=Path, help="write the list as a CSV file")
    parser.add_argument(
        "--draw", type=Path, help="write a list near it, to learn from, as a CSV file"
    )
    parser.add_argument("--seed", type=int, default=0, help="for --draw")
    _common.declare_reading(parser)


def _endings(text: str) -> list[float]:
    return list(map(float, _common.names(text)))


def execute(options: argparse.Namespace) -> None:
    _common.require_distinct(options.report, options.log, options.table, options.draw)
    _common.require_distinct(options.table, options.log, options.draw)
    _common.require_distinct(options.draw, options.log)
    for path in (options.table, options.draw):
        require_replaceable(path, TABLE_BEGINNING)
    with _common.reading(options) as reading:
        plan = logs.price_list(
            options.log, **_common.given_for(logs.price_list, options), reading=reading
        )
    if options.report:
        plan.write_report(options.report)
    if options.table:
        plan.write_csv(options.table)
    if options.draw:
        drawn = plan.start_policy(seed=options.seed).choose()
        table = pa.table(
            {
                "product": list(drawn),
                "price": list(drawn.values()),
                "current_price": plan.current_prices,
            }
        )
        _writing.write_csv(table.to_reader(), options.draw, TABLE_BEGINNING)
    _common.show(plan, options.json)
