"""The options of `volfit mle`. None, or nothing listed, is one that was not given."""

from collections.abc import Mapping
from dataclasses import dataclass

from volfit.options.declaring import Options, option


@dataclass(frozen=True)
class MleOptions(Options):
    dist: str | None = option(None, "Such as gamma, t or merton. Left out: rank those that suit.")
    moments: bool | None = option(None, "Use the method of moments instead.")
    criterion: str | None = option(None, "Rank by bic (default) or aic.")
    components: int | None = option(None, "Of a mixture, or regimes (2).")
    max_variance_ratio: float | None = option(None, "The bound on a mixture's variances (100).")
    errors: str | None = option(None, "observed, expected, sandwich or serial; --on has others.")
    interval: str | None = option(None, "exact, profile or wald.")
    level: float | None = option(None, "Of the intervals (0.95).")
    test: Mapping[str, float] = option({}, "A likelihood-ratio test, such as shape=1.")
    quantile: tuple[float, ...] = option((), "Estimate this quantile.")
    exceedance: tuple[float, ...] = option((), "Estimate P(X > this).")
    plot: str | None = option(None, "Draw the Q-Q plot and the profiles: a .png, .svg or .pdf.")
