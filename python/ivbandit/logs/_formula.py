"""A fit's roles in fixest's notation:  outcome ~ controls | absorbed | treatments ~ instruments."""

import dataclasses
import re
from typing import Any

import numpy as np
import pyarrow as pa

from ivbandit.logs._batch import Batch, joined
from ivbandit.logs._roles import Roles
from ivbandit.logs._table import Table
from ivbandit.tables import ReadOptions
from ivbandit.tables._options import names_of

_SHAPE = "write it as  outcome ~ controls | absorbed | treatments ~ instruments"


def expanded(
    formula: str, log: Any, reading: ReadOptions | None, given: Roles
) -> tuple[pa.Table, Roles, Table]:
    """A table with a column for each term, their roles, and the table that they were made from.

    `given` has the roles that a formula does not speak of.
    """
    try:
        import formulaic
        import pandas as pd
    except ImportError:
        raise ValueError("formula= needs the extra: pip install 'ivbandit[formula]'") from None
    parts, absorb = _parts(formula)
    try:
        terms = {role: formulaic.Formula(text) for role, text in parts.items()}
    except formulaic.errors.FormulaicError as error:
        raise ValueError(f"the formula cannot be read: {str(error).splitlines()[0]}") from None
    variables = sorted({str(name) for each in terms.values() for name in each.required_variables})
    factors = [name for names in absorb.values() for name in names]
    groups = [*factors, *given.cluster, *names_of(given.by)]
    numeric = [name for name in (given.weights, given.unit_cost) if isinstance(name, str)]
    table = Table(log, reading, numeric=numeric, flexible=variables, groups=groups)
    rows = joined(list(table.batches()))
    frame = pd.DataFrame({name: _decoded(rows, name) for name in variables})

    columns: dict[str, Any] = {name: rows.columns[name] for name in numeric}
    names = {}
    for role, each in terms.items():
        matrix = _evaluated(each, frame)
        names[role] = list(matrix.columns)
        columns |= {
            name: pa.array(matrix[name].to_numpy(float), from_pandas=True) for name in matrix
        }
    if len(names["outcome"]) != 1:
        raise ValueError(f"a formula needs one outcome, got {len(names['outcome'])}")
    labelled: dict[str, Any] = {name: rows.group(name) for name in groups}
    if given.by is not None:
        labelled[given.by] = pa.array(table.groups[given.by]).take(labelled[given.by])
    for term, crossed in absorb.items():
        if len(crossed) > 1:
            codes = [rows.group(name) for name in crossed]
            labelled[term] = np.unique(codes, axis=1, return_inverse=True)[1].ravel()
    roles = dataclasses.replace(
        given,
        outcome=names["outcome"][0],
        treatment=names["treatment"],
        instruments=names.get("instruments", []),
        controls=names.get("controls", []),
        absorb=list(absorb),
    )
    return pa.table(labelled | columns), roles, table


def _split(text: str, mark: str) -> list[str]:
    """At each mark that is outside brackets and quotes."""
    pieces, depth = [""], 0
    for token in re.findall(r"`[^`]*`|\"[^\"]*\"|'[^']*'|.", text, re.DOTALL):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token == mark and depth == 0:
            pieces.append("")
        else:
            pieces[-1] += token
    return [piece.strip() for piece in pieces]


def _parts(formula: str) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The text of each role, and the columns of each absorbed effect, which `^` crosses."""
    first, *rest = (_split(part, "~") for part in _split(formula, "|"))
    sizes = [len(part) for part in rest]
    if len(first) != 2 or sizes not in ([], [1], [2], [1, 2]) or not all(map(all, (first, *rest))):
        raise ValueError(f"the formula {formula!r} has the wrong parts; {_SHAPE}")
    parts = {"outcome": first[0], "treatment": first[1]}
    if 2 in sizes:
        parts |= {"controls": first[1], "treatment": rest[-1][0], "instruments": rest[-1][1]}
    effects = _split(rest[0][0], "+") if 1 in sizes else []
    crossed = (
        [name.strip("`") for name in _split(effect, "^")] for effect in effects if effect != "0"
    )
    return parts, {"^".join(names): names for names in crossed}


def _decoded(rows: Batch, name: str) -> np.ndarray:
    if name not in rows.categories:
        return rows.columns[name]
    return np.array(rows.categories[name], object)[rows.columns[name].astype(np.int64)]


def _evaluated(terms: Any, frame: Any) -> Any:
    """A term that is not finite in some row, such as log(0), is missing there."""
    from formulaic.errors import FormulaicError

    if not any(str(term) == "1" for term in terms):
        raise ValueError("a fit always has an intercept, so the formula cannot remove it")
    try:
        with np.errstate(all="ignore"):
            matrix = terms.get_model_matrix(frame, na_action="ignore", context={})
    except FormulaicError as error:
        raise ValueError(
            f"the formula cannot be worked out: {str(error).splitlines()[0]}"
        ) from None
    return matrix.drop(columns="Intercept").replace([np.inf, -np.inf], np.nan)
