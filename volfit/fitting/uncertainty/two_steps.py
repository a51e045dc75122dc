"""Errors and cross-checks of what a first step estimated: a blend's members, HAR's regression."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.fitting.search.estimation import Estimation
from volfit.fitting.search.regression import regressed
from volfit.fitting.specification.engine import Engine
from volfit.fitting.specification.sample import Sample
from volfit.fitting.uncertainty.covariance import covariances
from volfit.fitting.uncertainty.crosscheck import Crosscheck, crosscheck

_VERDICTS = ("disagrees", "arch_lower_peak", "agrees", "not_comparable")  # the first that any has


def std_errors(estimations: Sequence[Estimation], kind: str) -> list[Array]:
    """Of every parameter. Those of the second step take the first's as known."""
    alike: dict[Engine, list[Estimation]] = defaultdict(list)
    for own in estimations:
        alike[own.specification.engine].append(own)
    found = {engine: iter(covariances(same, kind)[1]) for engine, same in alike.items()}
    return [_with_first(own, next(found[own.specification.engine]), kind) for own in estimations]


def _with_first(estimation: Estimation, errors: Array, kind: str) -> Array:
    specification = estimation.specification
    if not specification.first_step:
        return errors
    found = {
        f"{name}_{label}": error
        for name, own in estimation.members.items()
        for label, error in zip(own.specification.labels, *std_errors([own], kind), strict=True)
    }
    if not estimation.members:
        _, white = regressed(estimation.optimum.batch)
        found = dict(zip(specification.first_step, white, strict=True))
    return np.array([found.get(*pair) for pair in zip(specification.labels, errors, strict=True)])


def member_checks(estimation: Estimation, sample: Sample) -> dict[str, Crosscheck]:
    members = estimation.members.items()
    return {name: crosscheck(own, sample.cut_for(own.specification)) for name, own in members}


def together(checks: dict[str, Crosscheck], params: pd.Series) -> Crosscheck:
    """A blend's, with a row for each of its parameters."""
    verdict = min((check.verdict for check in checks.values()), key=_VERDICTS.index)
    reason = " ".join(f"{name}: {check.reason}" for name, check in checks.items())
    table = pd.concat(check.table.add_prefix(f"{name}_", axis=0) for name, check in checks.items())
    return Crosscheck(verdict, reason, table.reindex(params.index).assign(volfit=params))
