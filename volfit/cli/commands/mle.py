"""`volfit mle`: plain distributions and least squares."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from volfit.cli.options import Given, with_options
from volfit.errors import SettingError
from volfit.options.reading import ReadOptions

_DISTS = (
    "bernoulli, poisson, exponential, normal, uniform, power, gamma, t, lognormal, weibull, "
    "normal_mixture, merton or regime_switching. Left out: rank those that suit the data."
)


@with_options("reading", ReadOptions)
def mle(
    file: Annotated[str, Argument(help="A table with the sample in one column.")],
    reading: Given,
    dist: Annotated[str | None, Option(help=_DISTS)] = None,
    moments: Annotated[
        bool | None, Option("--moments", help="Use the method of moments instead.")
    ] = None,
    on: Annotated[
        list[str] | None, Option(help="Regress on this column instead; may be repeated.")
    ] = None,
    criterion: Annotated[str | None, Option(help="Rank by bic (default) or aic.")] = None,
    components: Annotated[int | None, Option(help="Of a mixture, or regimes (2).")] = None,
    max_variance_ratio: Annotated[
        float | None, Option(help="The bound on a mixture's variances (100).")
    ] = None,
    errors: Annotated[str | None, Option(help="observed (default), expected or sandwich.")] = None,
    interval: Annotated[str | None, Option(help="exact, profile or wald.")] = None,
    level: Annotated[float | None, Option(help="Of the intervals (0.95).")] = None,
    test: Annotated[
        list[str] | None, Option(help="NAME=VALUE, for a likelihood-ratio test; may be repeated.")
    ] = None,
    quantile: Annotated[
        list[float] | None, Option(help="Estimate this quantile; may be repeated.")
    ] = None,
    exceedance: Annotated[
        list[float] | None, Option(help="Estimate P(X > this); may be repeated.")
    ] = None,
    plot: Annotated[
        Path | None, Option(help="Draw the Q-Q plot and the profiles: a .png, .svg or .pdf.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Fit a distribution by maximum likelihood, or rank several.

    The column's values are the sample. With --kind, its returns are.
    """
    from volfit.estimators.files import read_sample
    from volfit.estimators.request import Request

    request = Request(
        dist=dist,
        moments=moments,
        criterion=criterion,
        components=components,
        max_variance_ratio=max_variance_ratio,
        errors=errors,
        interval=interval,
        level=level,
        test=dict(map(_hypothesis, test or ())),
        quantile=quantile,
        exceedance=exceedance,
        plot=plot,
    )
    answer = request.answer(*read_sample(file, ReadOptions(**reading), on or []))
    print(json.dumps(answer.to_dict(), indent=2, allow_nan=False) if as_json else answer)
    raise typer.Exit(0 if answer.converged else 1)


def _hypothesis(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise SettingError(f"--test takes NAME=VALUE, such as shape=1; got {text!r}.") from None
