"""A run's covariance matrix, over the models and parameters behind each series' own figures.

The matrix would outweigh the rest of a run, so the store keeps only a short record of it. A lost
file is computed again from the stored run.
"""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from hashlib import sha256
from pathlib import Path

import numpy as np
import pandas as pd

from volfit.assessment.records import Inputs, SeriesResult
from volfit.assessment.windows import forecaster_of, forecasters_of
from volfit.errors import InputError, VolfitError, listing, suggestion
from volfit.fitting import Fit
from volfit.flags import worst
from volfit.multivariate.entry import Copies, joined
from volfit.multivariate.result import MultivariateFit
from volfit.options.multivariate import MOST_PUBLISHED, CovarianceOptions
from volfit.pipeline.export.csv_files import COVARIANCE_FILE
from volfit.pipeline.export.files import csv_bytes
from volfit.store import Run, Store
from volfit.store.covariance import Covariance


def covariance_of(
    options: CovarianceOptions, results: Mapping[str, SeriesResult], inputs: Inputs, as_of: date
) -> tuple[Covariance, bytes]:
    """The record and the file. It has all the series that `options` names, or those it can."""
    try:
        names, left_out = _covered(options, results)
        found = forecasters_of([results[name] for name in names], inputs, as_of)
        fits = {n: found.get(n) or forecaster_of(results[n], inputs, as_of) for n in names}
        joint, copies = _joint(fits, options)
        matrix = joint.covariance(options.horizon)
    except VolfitError as error:
        return Covariance("failed", f"There is no {COVARIANCE_FILE}. {error}", options.horizon), b""
    left_out |= copies
    status, reason = _status([results[name] for name in matrix], left_out, joint.converged)
    content = _written(matrix)
    return Covariance(
        status,
        reason,
        options.horizon,
        joint.estimator,
        joint.params.to_dict(),
        len(matrix),
        left_out,
        joint.flags,
        _figures(matrix),
        sha256(content).hexdigest(),
    ), content


def covariance_files(store: Store, run: Run, output: Path, made: bytes = b"") -> dict[str, bytes]:
    """By name, the file that belongs in the run's folder. It may have just been `made`."""
    if run.covariance is None or (digest := run.covariance.sha256) is None:
        return {}
    with suppress(OSError):
        content = made or (output / run.as_of.isoformat() / COVARIANCE_FILE).read_bytes()
        if sha256(content).hexdigest() == digest:
            return {COVARIANCE_FILE: content}
    options = CovarianceOptions(**run.config["covariance"])
    again, content = covariance_of(options, run.by_series, store.inputs(run), run.as_of)
    if not content:
        raise VolfitError(f"Run {run.label} cannot be published again. {again.reason}")
    return {COVARIANCE_FILE: content}


def _covered(
    options: CovarianceOptions, results: Mapping[str, SeriesResult]
) -> tuple[list[str], dict[str, str]]:
    if absent := [name for name in options.series if name not in results]:
        raise InputError(f"The data lacks {listing(absent)}.{suggestion(absent[0], results)}")
    wanted = options.series or tuple(results)
    failed = {name: results[name].reason for name in wanted if results[name].volatility is None}
    if failed and options.series:
        raise InputError(
            f"There are no figures for {listing(list(failed))}. Put the data right, or take it "
            "out of covariance.series."
        )
    names = [name for name in wanted if name not in failed]
    if len(names) > MOST_PUBLISHED:
        raise InputError(
            f"It would hold {len(names):,} series, and the limit is {MOST_PUBLISHED:,}. Choose "
            "some with covariance.series."
        )
    options.require_size(len(names))
    return names, failed


def _joint(
    fits: dict[str, Fit], options: CovarianceOptions
) -> tuple[MultivariateFit, dict[str, str]]:
    try:
        return joined(fits, options), {}
    except Copies as copies:
        if options.series:
            raise
        left_out = {name: f"It duplicates {twin!r}." for name, twin in copies.originals.items()}
    return joined({n: fit for n, fit in fits.items() if n not in left_out}, options), left_out


def _status(held: list[SeriesResult], left_out: dict[str, str], converged: bool) -> tuple[str, str]:
    status = worst(result.status for result in held)
    reasons = []
    if blamed := [result.series for result in held if result.status == status != "ok"]:
        reasons.append(f"It holds {listing(blamed)}, whose status is {status}.")
    if left_out:
        reasons.append(f"It leaves out {listing(list(left_out))}. {next(iter(left_out.values()))}")
    if not converged:
        reasons.append("The correlations' likelihood did not reach a maximum.")
    return worst([status, "warning" if reasons else "ok"]), " ".join(reasons)


def _figures(matrix: pd.DataFrame) -> dict[str, float]:
    """Two volatilities: one that the largest eigenvalues move, and one that the smallest do."""
    values = matrix.to_numpy()
    return {
        "equal_weight_volatility": float(np.sqrt(values.mean())),
        "least_volatility": float(np.linalg.solve(values, np.ones(len(values))).sum() ** -0.5),
    }


def _written(matrix: pd.DataFrame) -> bytes:
    """Every digit is written, since a rounded matrix need not be positive definite."""
    rows = ([name, *row.tolist()] for name, row in zip(matrix, matrix.to_numpy(), strict=True))
    return csv_bytes(["series", *matrix], rows)
