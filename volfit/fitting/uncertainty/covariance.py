"""The covariance of a fit's parameters, by each of the published recipes."""

from collections.abc import Sequence

import numpy as np

from volfit.arrays import Array
from volfit.distributions.base import half_line
from volfit.errors import SettingError
from volfit.fitting.search.estimation import Estimation
from volfit.fitting.search.optimum import Optimum
from volfit.fitting.search.review import Review, information
from volfit.inference.covariance import inverse_information, newey_west, outer_product, sandwich
from volfit.options.declaring import require_choice
from volfit.options.model import ERROR_KINDS
from volfit.parameters import Theta


def covariances(estimations: Sequence[Estimation], kind: str) -> tuple[Array, Array]:
    """Of one model's fits, in the user's unit and with zeros for what was held; and the errors."""
    require_choice("kind", kind, ERROR_KINDS)
    optima = [own.optimum for own in estimations]
    if kind == "sandwich" and not optima[0].equations.targeting:
        bread = np.array([own.review.inverse_hessian for own in estimations])
        result = bread @ np.array([optimum.score_products for optimum in optima]) @ bread
    else:
        result = np.array([_by_recipe(own.optimum, own.review, kind) for own in estimations])
    jacobians = np.array([optimum.description.jacobian for optimum in optima])
    result = jacobians @ result @ jacobians.mT

    # What constraints pin down has a variance of rounding error, far below any that data give.
    curvatures = np.abs([optimum.peak.point.hessian.diagonal() for optimum in optima]) + 1
    variances = result.diagonal(axis1=1, axis2=2)
    given = variances > 1e-14 * np.vecdot(jacobians, jacobians / curvatures[:, None])
    for row, own in enumerate(estimations):
        if withheld := own.review.withheld:
            given[row] &= [p.name not in withheld for p in own.optimum.equations.parameters]
    return result, np.sqrt(np.where(given, variances, np.nan))


def _by_recipe(optimum: Optimum, review: Review, kind: str) -> Array:
    bread, products = review.inverse_hessian, optimum.score_products
    if optimum.equations.targeting:
        if kind not in ("sandwich", "newey_west"):
            raise SettingError("Variance targeting has only 'sandwich' and 'newey_west' errors.")
        daily = influence(optimum, bread, optimum.scores())
        return outer_product(daily) if kind == "sandwich" else newey_west(daily)
    if kind == "newey_west":
        return bread @ newey_west(optimum.scores()) @ bread
    if kind == "hessian":
        return bread
    if kind == "opg":
        return inverse_information(products, review.held)
    if optimum.equations.volatility.is_joint:
        raise SettingError("A likelihood of the measure too has no 'bollerslev_wooldridge' errors.")
    if optimum.equations.volatility.regimes > 1:
        raise SettingError("A model with regimes has no 'bollerslev_wooldridge' errors.")
    return sandwich(_expected_information(optimum), products, review.held)


def _expected_information(optimum: Optimum) -> Array:
    """Each day's information given the days before, summed.

    A day's score is a'u: u holds the slopes of the log-density in the residual, the log
    volatility and each shape, and depends on z alone; a is known the day before.
    """
    engine, equations, theta = optimum.engine, optimum.equations, optimum.theta
    nodes, weights = half_line()
    z, weights = np.concatenate([-nodes, nodes]), np.tile(weights, 2)

    def log_density(z: Array, **changes: float) -> Array:
        return equations.shocks.log_density(Theta(**vars(theta) | changes), z)

    step = 1e-5
    slope = (log_density(z * (1 + step) + step) - log_density(z * (1 - step) - step)) / (2 * step)
    in_scale = (log_density(z * (1 + step)) - log_density(z * (1 - step))) / (2 * step)
    slopes = [slope - in_scale, -1 - in_scale]
    traces = engine.sensitivities(optimum.inputs[None], optimum.batch.data)[1][0]
    loadings = [traces[: engine.size] / optimum.filtered[1], traces[engine.size :]]
    for i, shape in enumerate(equations.free):
        if shape in equations.shocks.parameters:
            x = optimum.peak.point.x[i] + np.array([step, -step])
            up, down = (
                log_density(z, **{shape.name: v}) for v in (1 / x if shape.reciprocal else x)
            )
            slopes.append((up - down) / (2 * step))
            loadings.append(np.broadcast_to(np.eye(engine.size)[i, :, None], loadings[0].shape))
    moments = np.array(slopes) * (weights * np.exp(log_density(z))) @ np.array(slopes).T
    result = np.einsum("uv,uit,vjt->ij", moments, loadings, loadings, optimize=True)

    if equations.volatility.symmetric and equations.shocks.symmetric and not equations.in_mean:
        # By symmetry the mean and the variance are then unrelated in expectation (Engle, 1982).
        is_mean = np.array([p in equations.mean_parameters for p in equations.free])
        result[is_mean[:, None] != is_mean] = 0
    return result


def influence(optimum: Optimum, inverse_hessian: Array, scores: Array) -> Array:
    """What each day adds to the error of each coordinate.

    Under variance targeting, the error in the sample variance passes into the other estimates.
    That error is a sum of uncorrelated surprises: each day's in e^2, and its news' lasting effect
    on later variances (Francq, Horvath and Zakoian, 2011).
    """
    if not optimum.equations.targeting:
        return inverse_hessian @ scores
    equations, theta = optimum.equations, optimum.theta
    z, volatility = optimum.filtered
    e, variance = z * volatility, volatility**2
    news = equations.volatility.news(theta, e, variance)
    expected = equations.volatility.expected_news(theta, equations.shocks, variance) or {}
    after, foreseen = (
        equations.after_steady(theta, variance, n)["level"] for n in (news, expected)
    )
    lasting = (after - foreseen) / max(1 - optimum.description.persistence, 1e-8)
    in_target = (e**2 - variance + lasting) / optimum.days
    passed_on = information(optimum)[:, -1:] * in_target
    result = inverse_hessian @ (scores - passed_on)
    result[-1] = in_target
    return result
