"""The same model on the same scaled data in arch, and the translation between the two."""

from threading import RLock
from typing import Any

import numpy as np

from volfit.arrays import Array
from volfit.fitting.search.estimation import Estimation
from volfit.fitting.specification.model import Model
from volfit.fitting.specification.sample import Sample, Specification
from volfit.inference.maximiser import Point
from volfit.processes import without_extras

ARCH_IN_USE = RLock()  # it changes the warning filters, which all threads share
_GARCH_POWERS = {"arch": 2.0, "garch": 2.0, "gjr": 2.0, "tarch": 1.0}
_LONG_MEMORY = ("figarch", "harch", "midas", "riskmetrics2006")
_VOLS = (*_GARCH_POWERS, "egarch", "aparch", "ewma", *_LONG_MEMORY)
_DISTRIBUTIONS = {
    "normal": "Normal",
    "t": "StudentsT",
    "skewt": "SkewStudent",
    "ged": "GeneralizedError",
}
_STEP = 1.2e-4  # of arch's finite differences, relative to a parameter or to 0.1 if that is larger


def why_no_twin(specification: Specification) -> str | None:
    model = specification.model
    lacks = {
        f"vol {model.vol!r}": model.vol not in _VOLS,
        f"dist {model.dist!r}": model.dist not in _DISTRIBUTIONS,
        "regimes": model.regimes > 1,
        "moving-average terms": model.arma[1],
        "regressors in the variance": specification.in_variance,
        "variance targeting": model.variance_targeting,
        "fixed parameters": model.fixed,
        f"presample {model.presample!r}": model.presample != "backcast",
        f"in-mean term with vol {model.vol!r}": model.in_mean and model.vol == "aparch",
    }
    missing = [feature for feature, used in lacks.items() if used]
    return f"arch has no {' and no '.join(missing)}." if missing else None


class ArchTwin:
    """arch orders its parameters as volfit orders its free ones."""

    def __init__(self, estimation: Estimation, sample: Sample) -> None:
        self.optimum = optimum = estimation.optimum
        self.free = optimum.equations.free
        self.reciprocal = np.array([parameter.reciprocal for parameter in self.free], bool)
        self.ours = self._swap(optimum.peak.point.x)
        self.model = _arch_model(estimation.specification, sample.columns / optimum.units[:, None])

    def _swap(self, values: Array) -> Array:
        """Coordinates to parameters, or back."""
        return np.divide(1, values, out=np.array(values, float), where=self.reciprocal)

    def fit(self) -> Any:
        return self.model.fit(disp="off", show_warning=False)

    def coordinates(self, result: Any) -> Array:
        return self._swap(result.params.to_numpy())

    def in_units(self, result: Any) -> tuple[Array, Array]:
        """arch's estimates and errors in the user's unit."""
        optimum, x = self.optimum, self.coordinates(result)
        inputs = optimum.batch.inputs(x[None])
        (description,), _, _ = optimum.engine.describe(inputs, optimum.batch.data)
        jacobian = description.jacobian * np.where(self.reciprocal, -(x**2), 1)
        variances = (jacobian @ np.asarray(result.param_cov) @ jacobian.T).diagonal()
        return description.params, np.sqrt(np.where(variances > 0, variances, np.nan))

    def loglik_at_ours(self) -> float:
        return float(self.model.fix(self.ours).loglikelihood)

    def errors_at_ours(self) -> Array:
        return np.sqrt(self.model.compute_param_cov(self.ours).diagonal())

    def refined_errors_at_ours(self) -> Array:
        """arch's sandwich, with its likelihood differenced in steps that suit each direction."""
        from statsmodels.tools.numdiff import approx_hess3

        rough = np.linalg.inv(self.model.compute_param_cov(self.ours, robust=False))
        meat = rough @ self.model.compute_param_cov(self.ours) @ rough
        values, vectors = np.linalg.eigh(rough)
        basis = vectors / np.sqrt(np.abs(values))

        def drop(u: Array) -> float:
            return -self.model.fix(self.ours + basis @ u).loglikelihood

        hessian = approx_hess3(np.zeros(values.size), drop, epsilon=1e-3)
        bread = basis @ np.linalg.inv(hessian) @ basis.T
        return np.sqrt((bread @ meat @ bread).diagonal())

    def our_plain_errors(self) -> Array:
        """The sandwich by arch's convention: nothing held, and demeaned scores."""
        optimum, x = self.optimum, self.optimum.peak.point.x
        point = optimum.batch.point(x)
        slopes = np.where(self.reciprocal, -(x**2), 1)
        bending = np.diag(np.where(self.reciprocal, 2 * x**3, 0) * point.gradient)
        bread = np.linalg.inv(point.hessian * slopes * slopes[:, None] + bending)
        meat = np.atleast_2d(np.cov(optimum.scores() * slopes[:, None])) * optimum.days
        return np.sqrt((bread @ meat @ bread).diagonal())

    def our_point_at(self, result: Any) -> Point | None:
        """volfit's likelihood at arch's estimates, unless they are outside volfit's constraints."""
        engine, x = self.optimum.engine, self.coordinates(result)
        point = self.optimum.batch.point(x)
        inside = ((engine.lower - 1e-9 <= x) & (x <= engine.upper + 1e-9)).all()
        return point if inside and point.is_feasible else None

    def allows_ours(self) -> bool:
        volatility, first = self.model.volatility, self.model.num_params
        own = self.ours[first : first + volatility.num_params]
        matrix, least = volatility.constraints()
        return not own.size or bool((matrix @ own >= least - 1e-7).all())

    def clamps_ours(self) -> bool:
        bounds = self.model.volatility.variance_bounds(self.optimum.batch.residuals[0])
        variance = self.optimum.filtered[1] ** 2
        return bool(((variance < bounds[:, 0]) | (variance > bounds[:, 1])).any())

    def differences_are_unsound(self) -> bool:
        """Whether arch's steps are large beside the errors, or cross a bound or a kink."""
        optimum, steps = self.optimum, _STEP * np.maximum(np.abs(self.ours), 0.1)
        curvatures = np.abs(optimum.peak.point.hessian.diagonal())
        coarse = (steps * np.sqrt(curvatures) > 0.2)[~self.reciprocal].any()
        flat_tail = (optimum.peak.point.x[self.reciprocal] < 0.02).any()
        z, volatility = optimum.filtered
        kinked = optimum.kinked or (
            optimum.engine.rough and np.abs(z * volatility).min() < 10 * _STEP
        )
        return bool(coarse or flat_tail or kinked or optimum.peak.held.size)


def arch_models() -> Any:
    with ARCH_IN_USE, without_extras():
        from arch import univariate

    return univariate


def _arch_volatility(model: Model) -> Any:
    arch: Any = arch_models()
    ours: Any = model.volatility
    match model.vol:
        case "ewma":
            return arch.EWMAVariance(model.held.get("decay"))
        case "figarch":
            return arch.FIGARCH(ours.p, ours.q, truncation=ours.truncation)
        case "harch":
            return arch.HARCH(list(ours.lags))
        case "midas":
            return arch.MIDASHyperbolic(ours.lags[0], asym=bool(ours.o))
        case "riskmetrics2006":
            return arch.RiskMetrics2006()
        case "egarch" | "aparch":
            return getattr(arch, model.vol.upper())(ours.p, ours.o, ours.q)
    return arch.GARCH(ours.p, ours.o, ours.q, _GARCH_POWERS[model.vol])


def _arch_model(specification: Specification, columns: Array) -> Any:
    arch, model, equations = arch_models(), specification.model, specification.engine.equations
    common: dict[str, Any] = {
        "x": columns[1:].T if specification.in_mean else None,
        "lags": equations.ar or None,
        "constant": equations.intercept,
        "volatility": _arch_volatility(model),
        "distribution": getattr(arch, _DISTRIBUTIONS[model.dist])(),
        "rescale": False,
    }
    if model.in_mean:
        common["form"] = model.in_mean[:3]
        return arch.ARCHInMean(columns[0], **common)
    return arch.ARX(columns[0], **common)
