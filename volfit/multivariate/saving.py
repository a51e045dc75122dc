"""A joint fit as JSON text: each series' own, the estimates and the targets."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np

from volfit.fitting import Fit
from volfit.fitting.saving import sealed, unsealed
from volfit.multivariate.estimation import Coordinates, CorrelationEstimate
from volfit.multivariate.gaps import Gaps
from volfit.multivariate.margins import Margins
from volfit.multivariate.recursion import Dynamics, Recursion
from volfit.options.multivariate import CorrelationOptions

FORMAT = 2  # as its fits are


def to_json(margins: Margins, estimate: CorrelationEstimate, recursion: Recursion) -> str:
    document = {
        "format": FORMAT,
        "options": asdict(estimate.options),
        "dynamics": asdict(estimate.dynamics),
        "free": estimate.coordinates.free,
        "reach": estimate.coordinates.reach,
        "shrunk": estimate.is_shrunk,
        "converged": estimate.converged,
        "days": estimate.days,
        "target": recursion.target.tolist(),
        "falls": None if recursion.falls is None else recursion.falls.tolist(),
        "names": [name if isinstance(name, str | int) else str(name) for name in margins.fits],
        "margins": [json.loads(fit.to_json()) for fit in margins.fits.values()],
    }
    return sealed(document)


def from_json(text: str) -> tuple[Margins, CorrelationEstimate, Recursion]:
    return unsealed(text, FORMAT, "MultivariateFit", _opened)


def _opened(saved: dict[str, Any]) -> tuple[Margins, CorrelationEstimate, Recursion]:
    fits = (Fit.from_json(json.dumps(margin)) for margin in saved["margins"])
    margins = Margins(dict(zip(saved["names"], fits, strict=True)))
    options, shape = CorrelationOptions(**saved["options"]), (len(margins.names),) * 2
    space = Coordinates(tuple(saved["free"]), Dynamics(**saved["dynamics"]), saved["reach"])
    estimate = CorrelationEstimate(
        options, space, saved["shrunk"], saved["converged"], saved["days"]
    )
    gaps = Gaps(margins.z, np.array(saved["target"], float).reshape(shape))
    falls = None if saved["falls"] is None else np.array(saved["falls"], float).reshape(shape)
    return margins, estimate, Recursion(gaps, options.correlation == "cdcc", falls)
