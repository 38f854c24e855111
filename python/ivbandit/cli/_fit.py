"""Estimate the effect of a treatment from a confounded log, and start a policy from it."""

import argparse
import contextlib
import dataclasses
import sys
import warnings
from pathlib import Path

from ivbandit import _core, logs
from ivbandit._saving import load_policy, require_replaceable, write_saved
from ivbandit._warnings import AssumptionWarning
from ivbandit.cli import _cluster, _common, _updating
from ivbandit.logs._fit import ADJUSTMENTS, FAMILIES, KERNELS
from ivbandit.policies import Policy
from ivbandit.tables import _writing
from ivbandit.tables._files import rereadable

_TABLE_BEGINNING = b"treatment,segment,rows,"
_POLICY = ("actions", "seed", "min_probability", "expire_after", "default_reward")


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "log", type=Path, help="a file, a folder of Parquet files, or - for standard input"
    )
    parser.add_argument("--outcome", help="what was earned")
    parser.add_argument("--treatment", type=_common.names, default=[], help="what was chosen")
    parser.add_argument(
        "--instruments",
        type=_common.names,
        default=[],
        help="what moved the choice, and nothing else; leave it out if the choice was randomised",
    )
    parser.add_argument(
        "--controls", type=_common.names, default=[], help="other inputs, not confounded"
    )
    parser.add_argument(
        "--absorb", type=_common.names, default=[], help="columns with an effect for each value"
    )
    parser.add_argument(
        "--formula", help="the roles above, as 'y ~ controls | absorbed | x ~ instruments'"
    )
    parser.add_argument(
        "--cluster", type=_common.names, help="one or two columns within which errors may correlate"
    )
    parser.add_argument("--weights", help="a column by which rows are weighted")
    parser.add_argument("--by", help="also estimate the effects for each value of this column")
    parser.add_argument(
        "--family", choices=FAMILIES, help="poisson gives effects on the logarithm of the mean"
    )
    _common.declare_sales(parser)
    parser.add_argument(
        "--adjust",
        choices=ADJUSTMENTS,
        default="auto",
        help="whether controls may act by curves; auto looks for them",
    )
    parser.add_argument(
        "--kernel",
        choices=KERNELS,
        default="linear",
        help="auto adds a nonlinear response curve",
    )
    _common.declare_unit_cost(
        parser, "recommend the price, which is the treatment, that earns most"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--report", type=Path, help="write an HTML page")
    parser.add_argument("--table", type=Path, help="write the effects as a CSV file")
    policy = parser.add_argument_group("starting a policy")
    policy.add_argument(
        "--save", type=Path, help="write a policy, with the controls as its context"
    )
    _common.declare_actions(policy, bounds_as="bounds")
    policy.add_argument("--revenue", action="store_true", help="maximise treatment times outcome")
    policy.add_argument(
        "--min-probability", type=float, default=0.0, help="a floor under each action"
    )
    policy.add_argument("--expire-after", type=int, help="decisions that one waits for its reward")
    policy.add_argument("--default-reward", type=float, help="what an expired decision earned")
    policy.add_argument("--seed", type=int, default=0)
    _cluster.declare(
        parser.add_argument_group("sharing out a folder").add_mutually_exclusive_group()
    )
    _common.declare_reading(parser)


def execute(options: argparse.Namespace) -> None:
    _common.require_distinct(options.report, options.log, options.save)
    _common.require_distinct(options.save, options.log)
    _common.require_distinct(options.table, options.log, options.save, options.report)
    unread = ("formula", "weights", "censored_at", "amount_off", "share_off")
    if options.save and (given_too := [name for name in unread if getattr(options, name)]):
        flag = given_too[0].replace("_", "-")
        raise ValueError(f"a policy reads columns as they are, so --save takes no --{flag}")
    require_replaceable(options.save, _core.SAVED_BEGINNING)
    require_replaceable(options.table, _TABLE_BEGINNING)
    set_by_user = [name for name in _POLICY if getattr(options, name) or name == "default_reward"]
    _common.warn_unless(bool(options.save), options, set_by_user, "without --save")
    _common.warn_unless(
        options.expire_after is not None,
        options,
        ["default_reward"],
        "until a million decisions wait, without --expire-after",
    )
    if options.revenue and options.unit_cost:
        raise ValueError("--revenue ignores costs, so give it or --unit-cost, but not both")
    unit_cost = 0.0 if options.revenue else options.unit_cost
    with (
        _cluster.client_for(options) as client,
        _common.reading(options) as reading,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", AssumptionWarning)  # The fit prints the same ones.
        log, given = rereadable(options.log), _common.given_for(logs.fit, options)
        given["unit_cost"] = unit_cost
        if unit_cost is None and options.save:
            del given["bounds"]  # They are the policy's alone.
        curves = bool(options.report) or options.kernel != "linear"
        fit = logs.fit(log, **given, curves=curves, reading=reading, executor=client)
        if options.save:
            given = _common.given_for(logs.start_policy, options)
            given |= {name: getattr(options, name) for name in _POLICY}
            # A policy reads what the fit absorbed as categories of its context.
            given["controls"] = [*options.controls, *options.absorb]
            categorical = [*options.categorical, *options.absorb]
            reading = dataclasses.replace(reading, categorical=categorical)
            policy = logs.start_policy(log, **given, reading=reading, executor=client)
    if options.report:
        fit.write_report(options.report)
    if options.table:
        _writing.write_csv(fit.to_table().to_reader(), options.table, _TABLE_BEGINNING)
    _common.show(fit, options.json)
    if options.save:
        sys.stdout.flush()  # Whatever can fail does so before the policy's file changes.
        _save(policy, options.save)


def _save(policy: Policy, path: Path) -> None:
    """A policy with open decisions is kept aside, and its ids are not given out again."""
    with _updating.taking_turn(path):
        old = None
        with contextlib.suppress(OSError, ValueError):
            old = load_policy(path)
        if old is not None and old.pending:
            kept = path.with_name(f"{path.name}.{old.rounds}")
            write_saved(kept, path.read_bytes(), source=path)
            policy._core.skip_ids(old.rounds)
            _common.warn(
                f"{path} had {old.pending:,} open decisions; it is kept as {kept}, "
                "which takes their rewards"
            )
        policy.save(path)
