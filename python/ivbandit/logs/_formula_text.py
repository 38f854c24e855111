"""Turns a formula of fixest's into the terms of formulaic.

Each column gets an alias, so that no name is taken for a function, an attribute or the intercept.
"""

import keyword
import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from ivbandit._names import unknown

_SHAPE = "write it as  outcome ~ controls | absorbed | treatments ~ instruments"
_QUOTED = r"`[^`]*`|\"[^\"]*\"|'[^']*'"
_TOKEN = re.compile(
    rf"Q\((?P<quoted>\"[^\"]*\"|'[^']*')\)|(?P<name>`[^`]*`|[^\W\d][\w.]*)(?P<next>\s*(?:\(|=(?!=)))?"
    rf"|{_QUOTED}|\.?\d[\w.]*"
)
_ALIAS = re.compile(r"\b_column_(\d+)_\b")
_CONSTANT = re.compile(r"TRUE|FALSE|pi|Treatment|Sum|Helmert|Diff|Poly|(np|contr)\..*")
_SYNONYMS = {"factor": "C", "as.factor": "C", "as.numeric": "I"}
_REFUSED = {
    "i": "write C(g) for categories, and C(g):x for a slope in each",
    **dict.fromkeys("lfd", "a fit knows no panel; make that column beforehand, or write lag(x)"),
    **dict.fromkeys(("c", "sw", "sw0", "csw", "csw0", "mvsw"), "write a formula for each fit"),
    "offset": "subtract it from the outcome, as in  y - x ~ ...",
}


class Parts(NamedTuple):
    terms: dict[str, str]  # By role.
    absorbed: list[list[str]]  # The columns that each effect crosses.


def split(text: str, *marks: str) -> list[str]:
    """The pieces between marks that are outside brackets and quotes, and those marks in turn."""
    pieces, depth = [""], 0
    for token in re.findall(rf"{_QUOTED}|\*\*|.", text, re.DOTALL):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if token in marks and depth == 0:
            pieces += [token, ""]
        else:
            pieces[-1] += token
    return [piece.strip() for piece in pieces]


def parts_of(formula: str) -> Parts:
    """Without instruments, what stands in the controls' place is the treatments."""
    first, *rest = (split(part, "~")[::2] for part in split(formula, "|")[::2])
    sizes = [len(part) for part in rest]
    if len(first) != 2 or sizes not in ([], [1], [2], [1, 2]) or not all(map(all, (first, *rest))):
        raise ValueError(f"the formula {formula!r} has the wrong parts; {_SHAPE}")
    terms = {"outcome": first[0], "treatment": first[1]}
    if 2 in sizes:
        terms |= {"controls": first[1], "treatment": rest[-1][0], "instruments": rest[-1][1]}
    effects = split(rest[0][0], "+")[::2] if 1 in sizes else []
    crossed = (split(effect, "^", ":")[::2] for effect in effects if effect not in ("0", "1"))
    return Parts(terms, [list(map(_absorbed_column, names)) for names in crossed])


def _absorbed_column(text: str) -> str:
    if not (found := re.fullmatch(r"(?:(?:C|factor)\()?(?:`([^`]*)`|([^][()*/]+))\)?", text)):
        raise ValueError(f"{text} cannot be absorbed; join columns by +, or cross them by ^")
    return found[1] or found[2].strip()


def names_in(text: str) -> list[str]:
    """Those that may be columns."""
    found = (each for each in _TOKEN.finditer(text) if not each["next"])
    return [(each["quoted"] or each["name"] or "").strip("`\"'") for each in found]


class Aliases:
    """is_column: whether the table has a name. functions: those that a term may call."""

    def __init__(self, is_column: Callable[[str], bool], functions: Collection[str]) -> None:
        self._is_column, self._functions = is_column, {*functions, *_SYNONYMS}
        self.columns: list[str] = []

    def of(self, name: str) -> str:
        if name not in self.columns:
            self.columns.append(name)
        return f"_column_{self.columns.index(name)}_"

    def restored(self, text: str) -> str:
        return _ALIAS.sub(lambda found: self.columns[int(found[1])], text)

    def read_by(self, text: str, *, lagged: bool = True) -> set[str]:
        """The columns of a translated text. Without `lagged`, those of the same row alone."""
        text = text if lagged else re.sub(r"\blag\((?:[^()]|\([^()]*\))*\)|\w+\.shift\(", "", text)
        return {self.columns[int(number)] for number in _ALIAS.findall(text)}

    def outcome(self, text: str) -> str:
        """On the left of a formula, all is arithmetic."""
        return f"I({_with_powers(_TOKEN.sub(self._token, text))})"

    def terms(self, text: str) -> str:
        pieces = split(_TOKEN.sub(self._token, text), "+", "-", "*", "/", ":")
        return self._joined(pieces)

    def _joined(self, pieces: list[str]) -> str:
        return " ".join(piece if at % 2 else self._factor(piece) for at, piece in enumerate(pieces))

    def _factor(self, text: str) -> str:
        base, *powers = split(text, "^", "**")
        inner = split(base[1:-1], "+", "-", "*", "/", ":") if base.startswith("(") else []
        if len(inner) > 1 and "^" in powers:
            raise ValueError(
                f"{self.restored(text)} could be a power or interactions; "
                "write it inside I() for the one, or as a*b for the other"
            )
        if len(inner) > 1 or (inner and not powers):
            return "".join([f"({self._joined(inner)})", *powers])
        return f"I({_with_powers(text)})" if powers else _with_powers(text)

    def _token(self, found: re.Match[str]) -> str:
        name, follows = found["name"], found["next"] or ""
        if found["quoted"] or (name and name.startswith("`")):
            return self.of((found["quoted"] or name)[1:-1]) + follows
        if not name or follows.endswith("="):
            return found[0]
        if not follows:
            is_word = keyword.iskeyword(name) or _CONSTANT.fullmatch(name)
            return name if is_word and not self._is_column(name) else self.of(name)
        if name in _REFUSED:
            raise ValueError(f"a formula has no function {name}(); {_REFUSED[name]}")
        owner, _, method = name.rpartition(".")
        if name in self._functions or _CONSTANT.fullmatch(name) or keyword.iskeyword(name):
            return _SYNONYMS.get(name, name) + follows
        if owner and self._is_column(owner):
            return f"{self.of(owner)}.{method}{follows}"
        if found.string[: found.start()].endswith("."):  # A method of a result.
            return found[0]
        raise ValueError(unknown("function", name, self._functions))


def _with_powers(text: str) -> str:
    return re.sub(rf"({_QUOTED})|\^", lambda found: found[1] or "**", text)
