"""A fit's roles in fixest's notation:  outcome ~ controls | absorbed | treatments ~ instruments."""

import contextlib
import dataclasses
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from ivbandit.logs._batch import Batch, group_key, joined
from ivbandit.logs._formula_text import Aliases, names_in, parts_of
from ivbandit.logs._roles import Roles
from ivbandit.logs._table import Table
from ivbandit.tables import ReadOptions
from ivbandit.tables._options import names_of
from ivbandit.tables._reader import open_source
from ivbandit.tables._source import matches

_AS_IN_NUMPY = ("sqrt", "abs", "log1p", "sin", "cos", "floor", "round", "pi")
_FROM_R: dict[str, Any] = {name: getattr(np, name) for name in _AS_IN_NUMPY} | {
    "asinh": np.arcsinh,
    "ceiling": np.ceil,
    "ifelse": np.where,
    "log": lambda x, base=np.e: np.log(x) / np.log(base),
    "mean": np.nanmean,
    "median": np.nanmedian,
    "pmax": np.maximum,
    "pmin": np.minimum,
    "TRUE": True,
    "FALSE": False,
}
_OF_WHOLE_COLUMNS = ("poly", "scale", "center", "standardize", "bs", "cr", "cs", "cc")


def expanded(
    formula: str, log: Any, reading: ReadOptions | None, given: Roles
) -> tuple[pa.Table, Roles, Table]:
    """A table with a column for each term, their roles, and the table that they were made from.

    `given` has the roles that a formula does not speak of. As in R, the terms are worked out on all
    rows, and only then are those dropped that lack a value.
    """
    if given.outcome or given.treatment or given.instruments or given.controls or given.absorb:
        raise ValueError(
            "a formula names the outcome, the treatments, the instruments, the controls and "
            "what is absorbed; leave those out"
        )
    try:
        import formulaic
        import pandas as pd
    except ImportError:
        raise ValueError("formula= needs the extra: pip install 'ivbandit[formula]'") from None
    parts, transforms = parts_of(formula), formulaic.transforms.TRANSFORMS
    wanted = [name for text in parts.terms.values() for name in names_in(text) if name]
    source = open_source(log, wanted, reading or ReadOptions())
    context = _FROM_R | {name: _despite_gaps(transforms[name]) for name in _OF_WHOLE_COLUMNS}
    aliases = Aliases(
        lambda name: bool(matches(name, source.names, source.nested)), {*transforms, *context}
    )
    terms = {
        role: _parsed(aliases.outcome(text) if role == "outcome" else aliases.terms(text), aliases)
        for role, text in parts.terms.items()
    }
    groups = [*itertools.chain(*parts.absorbed), *given.cluster, *names_of(given.by)]
    numeric = given.numbers
    table = Table(log, reading, numeric=numeric, flexible=aliases.columns, groups=groups)
    rows = joined(list(table.batches(with_gaps=True)))
    _require_exogenous(terms, aliases, table)

    factors = [str(each) for role in terms.values() for term in role for each in term.factors]
    frame = pd.DataFrame({aliases.of(name): _decoded(rows, name) for name in aliases.columns})
    for name in aliases.read_by(" ".join(filter(_is_arithmetic, factors))) & rows.categories.keys():
        with contextlib.suppress(ValueError):  # Value labels stand for numbers, but text does not.
            again = joined(list(Table(log, reading, numeric=[name]).batches(with_gaps=True)))
            frame[aliases.of(name)] = again.columns[name]
    matrices = {role: _evaluated(each, frame, context, aliases) for role, each in terms.items()}
    if matrices["outcome"].shape[1] != 1:
        raise ValueError(f"the outcome {parts.terms['outcome']} is not one column of numbers")
    matrices["outcome"].columns = [parts.terms["outcome"].strip("`")]

    read = aliases.read_by(" ".join(factors), lagged=False)
    needed = {name: rows.columns[name] for name in [*sorted(read), *numeric]}
    kept = _complete(table, needed | {name: rows.columns[group_key(name)] for name in groups})
    rows, matrices = rows.take(kept), {role: each[kept] for role, each in matrices.items()}
    columns = _groups_of(rows, table, groups, parts.absorbed, given.by)
    columns |= {name: rows.columns[name] for name in numeric}
    for matrix in matrices.values():
        columns |= {name: pa.array(matrix[name].to_numpy(), from_pandas=True) for name in matrix}
    return pa.table(columns), _roles_of(matrices, parts.absorbed, given), table


def _roles_of(matrices: dict[str, Any], absorbed: list[list[str]], given: Roles) -> Roles:
    # A category that only dropped rows have is none.
    names = {
        role: [name for name in each if not ("[" in name and (each[name] == 0).all())]
        for role, each in matrices.items()
    }
    controls = names.get("controls", [])
    instruments = [name for name in names.get("instruments", []) if name not in controls]
    if "instruments" in names and not instruments:
        raise ValueError("the formula has no instrument that is not a control too")
    return dataclasses.replace(
        given,
        outcome=matrices["outcome"].columns[0],
        treatment=names["treatment"],
        instruments=instruments,
        controls=controls,
        absorb=list(map("^".join, absorbed)),
    )


def _parsed(text: str, aliases: Aliases) -> Any:
    import formulaic

    try:
        terms = formulaic.Formula(text)
    except (formulaic.errors.FormulaicError, SyntaxError) as error:
        reason = aliases.restored(f"{text}: {str(error).splitlines()[0]}")
        raise ValueError(f"the formula cannot be read at {reason}") from None
    if not any(str(term) == "1" for term in terms):
        raise ValueError("a fit always has an intercept, so the formula cannot remove it")
    return terms


def _require_exogenous(terms: dict[str, Any], aliases: Aliases, table: Table) -> None:
    """A term that is made from a treatment is as confounded as that is.

    In `price:region ~ cost:region`, region is among the instruments, so the treatment is price.
    """

    def places(term: Any) -> set[int]:
        return set(map(table.position, aliases.read_by(str(term), lagged=False)))

    outside = {place for term in terms.get("instruments", ()) for place in places(term)}
    for treatment in terms["treatment"] if "instruments" in terms else ():
        confounded = places(treatment) - outside or places(treatment)
        for role in ("controls", "instruments"):
            for term in (term for term in terms[role] if confounded and confounded <= places(term)):
                raise ValueError(
                    aliases.restored(
                        f"{term} is among the {role} but contains the treatment {treatment}, so it "
                        "is as confounded; make it a treatment, with an instrument of its own"
                    )
                )


def _is_arithmetic(factor: str) -> bool:
    return "(" in factor and not re.match(r"(C|lag)\(|.*['\"]", factor)


def _decoded(rows: Batch, name: str) -> np.ndarray:
    if name not in rows.categories:
        return rows.columns[name]
    codes = rows.with_gaps_as_category([name]).columns[name].astype(np.int64)
    return np.array([*rows.categories[name], None], object)[codes]


def _despite_gaps(transform: Callable[..., Any]) -> Callable[..., Any]:
    """One gap would otherwise spoil the mean or the knots, and so every row."""

    def applied(x: Any, *arguments: Any, **options: Any) -> Any:
        finite = np.isfinite(values := np.asarray(x, float))
        found = transform(values[finite], *arguments, **options)
        found = np.column_stack(list(found.values())) if isinstance(found, dict) else found
        result = np.full((len(values), *np.shape(found)[1:]), np.nan)
        result[finite] = found
        return dict(enumerate(result.T, 1)) if result.ndim == 2 else result

    return applied


def _evaluated(terms: Any, frame: Any, context: dict[str, Any], aliases: Aliases) -> Any:
    """For all rows. A term that is not finite in some row, such as log(0), is missing there."""
    from formulaic.errors import FormulaicError

    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            matrix = terms.get_model_matrix(frame, context=context)
    except (FormulaicError, ValueError, TypeError) as error:
        reason = aliases.restored(str(error).splitlines()[0])
        raise ValueError(f"the formula cannot be worked out: {reason}") from None
    matrix = matrix.drop(columns="Intercept").rename(columns=aliases.restored)
    return matrix.reindex(frame.index).astype(float).replace([np.inf, -np.inf], np.nan)


def _complete(table: Table, needed: dict[str, np.ndarray]) -> np.ndarray:
    """The rows that have all these columns. The table is told of the others."""
    gaps = {name: np.isnan(column) for name, column in needed.items()}
    kept = np.asarray(~np.logical_or.reduce(list(gaps.values())))
    table.dropped = int((~kept).sum())
    table.missing = +Counter({name: int(mask.sum()) for name, mask in gaps.items()})
    if not kept.any():
        raise ValueError(f"the table has no complete rows; {table.warnings()[0]}")
    return kept


def _groups_of(
    rows: Batch, table: Table, groups: list[str], absorbed: list[list[str]], by: str | None
) -> dict[str, Any]:
    columns: dict[str, Any] = {name: rows.group(name) for name in groups}
    if by is not None:
        columns[by] = pa.array(table.groups[by]).take(columns[by])
    for crossed in (names for names in absorbed if len(names) > 1):
        codes = [rows.group(name) for name in crossed]
        columns["^".join(crossed)] = np.unique(codes, axis=1, return_inverse=True)[1].ravel()
    return columns
