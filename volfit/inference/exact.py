"""Exact intervals for a rate, which the plain MLEs and the default rates share."""

from scipy.special import gammainccinv, gammaincinv


def gamma_interval(shape: float, total: float, tail: float) -> tuple[float, float]:
    """For a rate such that rate x total is Gamma(shape), with `tail` left out on each side."""
    return float(gammaincinv(shape, tail) / total), float(gammainccinv(shape, tail) / total)


def garwood_interval(events: float, exposure: float, tail: float) -> tuple[float, float]:
    """For the rate of a Poisson count. It covers at least as often as it says."""
    low = gamma_interval(events, exposure, tail)[0] if events else 0.0
    return low, gamma_interval(events + 1, exposure, tail)[1]
