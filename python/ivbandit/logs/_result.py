"""What a fit found, and can write a report of."""

from dataclasses import dataclass

from ivbandit._saving import PathLike
from ivbandit.findings._fit import FitFindings


@dataclass(frozen=True, eq=False)
class Fit(FitFindings):
    """What :func:`fit` found. Start with :meth:`summary` or :attr:`verdict`.

    A figure that is called classical assumes that the errors are independent and equally large. The
    others allow for unequal errors, and for clusters if there are any.

    Attributes:
        outcome: The name of the outcome.
        rows: The number of rows that were used.
        dropped: The number of rows that were left out.
        errors: The kind of standard errors, in words.
        kernel: The shape of the response curves that was asked for.
        effects: An :class:`Effect` for each treatment, by name. A treatment with categories has one
            for each category but the first.
        anderson_rubin: A 95% confidence set for the effect that holds however weak the instruments
            are, as a list of (low, high) pieces. It can be unbounded or empty, and is None if there
            are several effects.
        classical_anderson_rubin: The classical form of that set.
        endogeneity: The test of whether plain regression is unbiased. A small p-value says that it
            is not.
        classical_endogeneity: The classical form of that test.
        overidentification: Hansen's test of whether the instruments agree with each other. A small
            p-value says that one is invalid, or that the effect varies. It is None unless there are
            more instruments than treatments.
        classical_overidentification: The classical form of that test.
        curves: The response curve of each treatment, by name. A curve has the treatment's
            ``levels``, and their ``labels`` if it has no other levels. Its lists ``iv`` and
            ``naive`` hold an :class:`Estimate` of the mean outcome if every row had each level.
        warnings: Reasons to doubt the findings, as sentences.
        advice: The recommended price, or None if no unit cost was given.
        randomised: Whether the treatment was taken to be randomised, for lack of instruments.
        source: The path of the log, or the words "a data frame".
        roles: The columns in each role, with the formula and the adjustment.
        dropped_by_cause: The number of rows that were left out for each cause.
        missing_by_column: The number of missing values in each column that had any.
        version: The version of ivbandit that made the fit.
        segments: The effects in each segment, or None if ``by`` was not given.
        nudge: What the nudge did, if one instrument of 0 or 1 moves one treatment of 0 or 1.
            Otherwise it is None.
        binary: Whether there is one treatment, and it has two values.
        curved_controls: Whether the controls were found to act through curves that bias a linear
            fit. ``roles["adjust"]`` says whether the fit allows for them.

    Example:
        >>> import numpy as np
        >>> import ivbandit as ivb
        >>> z, hidden = np.random.default_rng(0).normal(size=(2, 2000))
        >>> log = {"z": z, "x": z + hidden, "y": 2 * (z + hidden) + 2 * hidden}
        >>> print(ivb.logs.fit(log, outcome="y", treatment="x", instruments="z").verdict)
        The instruments are strong, and the naive answer is biased.
        If they are valid, use the IV answer.
    """

    def write_report(self, path: PathLike) -> None:
        """Writes one self-contained HTML page, with the findings and their figures.

        Args:
            path: The file to write. It may replace an earlier report, and nothing else.
        """
        from ivbandit.report import _page  # matplotlib is slow to import.

        _page.write(self, path)
