"""What is fitted, on which days, and how."""

from collections.abc import Mapping
from dataclasses import dataclass

from volfit.options.declaring import (
    Options,
    fraction,
    number,
    one_of,
    option,
    or_estimate,
    share,
    true_or_false,
    whole,
)

CRITERIA = ("bic", "aic")
ERROR_KINDS = ("sandwich", "hessian", "opg", "bollerslev_wooldridge", "newey_west")
TRANSFORMS = ("value", "squared_value", "return", "squared_return")  # of a regressor
FEWEST_DAYS = 50  # that any model is fitted to
RISKMETRICS_DECAY = 0.94
HARCH_LAGS, MIDAS_LAGS, MF2_LAGS = (1, 5, 22), (22,), (63,)
GARCH_MIDAS_LAGS = (12,)
FIGARCH_TRUNCATION = 1000
_window = whole(1, 5000)
_order = whole(0, 30)


_decay = or_estimate("from 0.5 to 1", lambda decay: 0.5 <= decay <= 1)


@dataclass(frozen=True)
class ModelOptions(Options):
    """`volfit.Model` checks these against the registries, and against each other."""

    vol: str = option("garch", "The volatility equation, such as garch, gjr, egarch or auto.")
    dist: str = option("normal", "The distribution of the shocks, such as normal, t or skewt.")
    mean: str = option("constant", "constant, zero or arma.", one_of(("constant", "zero", "arma")))
    p: int | None = option(None, "Lags of the shock.", _order)
    o: int | None = option(None, "Lags of its asymmetric part.", _order)
    q: int | None = option(None, "Lags of the variance.", _order)
    lags: tuple[int, ...] | None = option(
        None,
        "The days in each of harch's means, or in the window of midas or mf2; garchmidas's months "
        "or figures.",
        _window,
    )
    truncation: int | None = option(None, "The lags that figarch keeps.", _window)
    ar: int | None = option(
        None, "Autoregressive lags of an arma mean. With neither this nor ma, both are 1.", _order
    )
    ma: int | None = option(None, "Moving-average lags of an arma mean.", _order)
    in_mean: str | None = option(
        None, "Adds the volatility or variance to the mean.", one_of(("volatility", "variance"))
    )
    decay: float | str | None = option(None, "EWMA's: a number, or 'estimate'.", _decay)
    presample: str = option(
        "backcast",
        "backcast (arch's rule), sample or stationary.",
        one_of(("backcast", "sample", "stationary")),
    )
    variance_targeting: bool = option(False, "Set omega from the sample variance.", true_or_false)
    fixed: Mapping[str, float] = option({}, "Parameters to hold, such as nu=6.", number())
    max_persistence: float | None = option(None, "A cap, such as 0.995.", fraction, read=share)
    pool: bool = option(
        False, "With vol auto, learn from the source's other series.", true_or_false
    )
    regimes: int = option(1, "2 or 3, for Markov switching.", whole(1, 3))
    publication_lag: int | None = option(
        None,
        "For garchmidas: days from the end of a figure's period to its release.",
        whole(0, 366),
    )


@dataclass(frozen=True)
class FitOptions(Options):
    window: int = option(
        2500,
        "The latest returns to fit. Default: 2500 in a run or a check, else all.",
        whole(FEWEST_DAYS, 1_000_000),
    )
    std_errors: str = option(
        "sandwich", f"{', '.join(ERROR_KINDS)}.", one_of(ERROR_KINDS), flag="--errors"
    )
    criterion: str = option("bic", "To choose among models by: bic or aic.", one_of(CRITERIA))
