"""A fit as JSON text.

It holds the model, the data and the peak's coordinates: each free parameter for returns of unit
variance, with 1/nu for nu. Everything else is recomputed on opening, without a search.
A digest shows any later change to the text. Fits from before there was one are held to the
parameters and the likelihood that they state.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from volfit.errors import InputError, VolfitError
from volfit.fitting.observations import Observations
from volfit.fitting.search.estimation import Estimation
from volfit.fitting.search.optimum import described
from volfit.fitting.search.review import reviews
from volfit.fitting.specification.batch import prepare
from volfit.fitting.specification.model import Model
from volfit.fitting.specification.regressors import Regressor
from volfit.fitting.specification.sample import Sample, specify_as
from volfit.inference.maximiser import Peak

T = TypeVar("T")
FORMAT = 1
_CHANGED = "This saved fit is damaged or was edited, and would give other figures. Fit it again."


def to_json(estimation: Estimation, observations: Observations) -> str:
    sample, specification = observations.sample, estimation.specification
    document = {
        "format": FORMAT,
        "name": sample.name if isinstance(sample.name, str | int | None) else str(sample.name),
        **_estimate(estimation),
        "fallback": estimation.fallback_reason,
        "stand_in": estimation.fallback and _estimate(estimation.fallback),
        "days": _days(sample.index),
        "columns": sample.columns.tolist(),
        "added": observations.added,
        "flat_start": sample.flat_start,
        "mean_regressors": [_regressor(regressor) for regressor in specification.in_mean],
        "variance_regressors": [_regressor(regressor) for regressor in specification.in_variance],
    }
    return sealed(document)


def sealed(document: dict[str, Any]) -> str:
    return json.dumps(document | {"digest": _digest(document)}, allow_nan=False)


def unsealed(text: str, newest: int, owner: str, opened: Callable[[dict[str, Any]], T]) -> T:
    """What `opened` makes of a document that is unchanged, and in no later format than `newest`."""
    try:
        document = json.loads(text)
        if document["format"] > newest:
            raise InputError(
                f"This fit is in format {document['format']}: upgrade volfit to open it."
            )
        if "digest" in document and document["digest"] != _digest(document):
            raise InputError(_CHANGED)
        return opened(document)
    except VolfitError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, AssertionError) as error:
        raise InputError(f"This is not a fit saved by {owner}.to_json ({error!r}).") from error


def _digest(document: dict[str, Any]) -> str:
    """The same after a database or a formatter has reordered the keys, or written 1.0 as 1."""
    content = {key: value for key, value in document.items() if key not in ("digest", "name")}
    plain = json.loads(json.dumps(content), parse_int=float, parse_float=lambda x: float(x) + 0.0)
    return sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


def _estimate(estimation: Estimation) -> dict[str, Any]:
    optimum, peak = estimation.optimum, estimation.optimum.peak
    free = [parameter.name for parameter in optimum.equations.free]
    multipliers = optimum.inputs[len(free) :].tolist()
    params = optimum.description.params.tolist()
    members = {name: _estimate(own) for name, own in estimation.members.items()}
    return {
        "model": estimation.specification.model.settings(),
        "params": dict(zip(estimation.specification.names, params, strict=True)),
        "loglik": optimum.loglik,
        "coordinates": dict(zip(free, peak.point.x.tolist(), strict=True)),
        "start": dict(zip(free, estimation.start.tolist(), strict=True)),
        "multipliers": dict(zip(optimum.engine.constraints, multipliers, strict=False)),
        "converged": peak.converged,
        "gain": peak.gain,
        "kinked": optimum.kinked,
        "on_bound": np.compress(peak.on_bound, free).tolist(),
        "binding": np.compress(peak.binding, optimum.engine.constraints).tolist(),
        **({"members": members} if members else {}),
    }


def _days(index: pd.Index) -> dict[str, Any]:
    if not isinstance(index, pd.DatetimeIndex):
        return {"labels": (index if index.dtype.kind in "iuf" else index.map(str)).tolist()}
    dates = (index.tz_convert(None) if index.tz else index).astype(str).tolist()
    return {
        "dates": dates,
        "unit": index.unit,
        "zone": index.tz and str(index.tz).rpartition("zoneinfo/")[2].removesuffix("')"),
        "name": index.name,
    }


def _regressor(regressor: Regressor) -> dict[str, Any]:
    return {
        "name": regressor.name,
        "days": _days(regressor.series.index),
        "values": regressor.series.tolist(),
        "lag": int(regressor.lag),
        "known_ahead": regressor.known_ahead,
    }


def from_json(text: str) -> tuple[Estimation, Observations]:
    return unsealed(text, FORMAT, "Fit", _opened)


def _opened(document: dict[str, Any]) -> tuple[Estimation, Observations]:
    days, columns = _index(document["days"]), np.array(document["columns"], float)
    sample = Sample(document["name"], days, columns, document.get("flat_start", 0))
    fitted = sample[: len(sample.index) - document["added"]]
    regressors = [
        [
            Regressor(
                pd.Series(r["values"], _index(r["days"]), name=r["name"]),
                r["lag"],
                r["known_ahead"],
            )
            for r in document[key]
        ]
        for key in ("mean_regressors", "variance_regressors")
    ]
    estimation = _restored(document, fitted, regressors)
    if bool(document["fallback"]) != bool(document["stand_in"]):
        raise InputError(_CHANGED)
    if fallback := document["stand_in"]:
        own = regressors if fallback["model"] == document["model"] else []
        estimation = replace(
            estimation,
            fallback=_restored(fallback, fitted, own),
            fallback_reason=document["fallback"],
        )
    return estimation, Observations(estimation.optimum, sample, document["added"])


def _restored(
    saved: dict[str, Any], sample: Sample, regressors: list[list[Regressor]]
) -> Estimation:
    specification = specify_as(Model.of(saved["model"]), saved["params"], *regressors)
    members = {
        name: _restored(saved["members"][name], sample, regressors)
        for name in specification.members
    }
    engine = specification.engine
    batch = prepare(specification, sample.cut_for(specification).columns[None])
    free = [parameter.name for parameter in engine.equations.free]
    x, start = (np.array([saved[key][name] for name in free]) for key in ("coordinates", "start"))
    multipliers = [saved["multipliers"].get(name, 0.0) for name in engine.constraints]
    inputs = np.concatenate([x, multipliers, batch.constants[0]])
    point = batch.point(x, multipliers)
    on_bound, binding = (
        np.isin(free, saved["on_bound"]),
        np.isin(engine.constraints, saved["binding"]),
    )
    held = np.concatenate([np.eye(len(free))[on_bound], np.asarray(point.normals)[binding]])
    peak = Peak(point, saved["converged"], saved["gain"], on_bound, binding, held)
    (optimum,) = described(batch, inputs[None], [peak], [saved["kinked"]])
    params = [saved["params"][name] for name in specification.names]
    found = [optimum.loglik, *optimum.description.params]
    if len(params) != len(saved["params"]) or not np.allclose(
        found, [saved["loglik"], *params], rtol=1e-6, atol=1e-12
    ):
        raise InputError(_CHANGED)
    (reviewed,) = reviews([optimum], specification.labels)
    return Estimation(specification, optimum, reviewed, start, members=members)


def _index(days: dict[str, Any]) -> pd.Index:
    if "labels" in days:
        return pd.Index(days["labels"])
    dates = (
        pd.to_datetime(days["dates"], format="ISO8601").as_unit(days["unit"]).rename(days["name"])
    )
    return dates.tz_localize("UTC").tz_convert(days["zone"]) if days["zone"] else dates
