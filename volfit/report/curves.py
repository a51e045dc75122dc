"""The charts of one series in a run, each with its reading."""

from collections.abc import Collection
from datetime import date

import numpy as np

from volfit.arrays import Array
from volfit.assessment.records import SeriesResult
from volfit.display import counted
from volfit.distributions import DISTRIBUTIONS
from volfit.fitting import Fit
from volfit.fitting.regimes import as_shocks
from volfit.flags import ACTION_STATUSES, STATUSES
from volfit.inference.diagnostics import qq_ranks
from volfit.ingest import Quotes
from volfit.ingest.series.quotes import day_number
from volfit.parameters import Theta
from volfit.report import readings
from volfit.report.charts import YEAR_SHOWN, Chart, Trace, chart, marks
from volfit.report.formats import in_percent, measure
from volfit.report.past_runs import PastRuns
from volfit.risk import RiskSpec
from volfit.risk.spec import as_percent
from volfit.store.records import Run

_DAYS_AHEAD = 20
_PATHS = 2000  # of a simulated forecast: enough for a curve
_TAIL_POINTS = 40
_FLAGGED = "Named in a finding"


def quotes(run: Run, given: Quotes, result: SeriesResult, is_whole: bool) -> Chart | None:
    """Where a finding blames the data, the quickest check is to look at it."""
    window = result.recipe and result.recipe.window
    shown = slice(-(window + 1) if window else 0, None)
    days, values = given.days[shown], given.values[shown]
    if np.isfinite(values).sum() < 2:
        return None
    flagged = _flagged(days, result)
    traces = [Trace("As read", "line", values), Trace(_FLAGGED, "flag", marks(values, flagged))]
    reading = "The numbers that the run recorded, before any adjustment or exclusion."
    kind = "level" if given.kind == "price" else given.kind
    title = f"Data as read ({given.kind.replace('_', ' ')})"
    reach, gap = _reach(days, result), _gap(run, result)
    return chart(title, reading, given.dates[shown], traces, kind, reach, is_whole, gap)


def returns_against_var(
    run: Run, result: SeriesResult, fit: Fit, history: PastRuns, is_whole: bool
) -> Chart:
    volatility = fit.volatility
    index, scale = volatility.index.to_numpy(), volatility.to_numpy()
    days, returns = _numbers(index), fit.returns.to_numpy()[-scale.size :]
    mean = returns - fit.std_residuals.to_numpy() * scale
    traces = [Trace("Return" if in_percent(result.kind) else "Change", "bars", returns)]
    sentences = []
    for figure in result.risk:
        if figure.horizon > 1 or figure.var is None or not result.volatility:
            continue
        # Under every method, a one-day VaR is the mean plus a multiple of the volatility.
        sign = RiskSpec(side=figure.side).sign
        multiple = (figure.var - sign * (result.mean or 0)) / result.volatility
        fitted, published = sign * mean + multiple * scale, history.published(days, figure.side)
        breached = sign * returns > fitted
        traces += [
            Trace("VaR, in-sample", "fitted", sign * fitted),
            Trace("Breach, in-sample", "ring", marks(returns, breached)),
            Trace("VaR as published", "published", sign * published),
            Trace("Breach as published", "breach", marks(returns, sign * returns > published)),
        ]
        sentences.append(
            f"In-sample, the {figure.side} VaR is breached on {breached.sum():,} of "
            f"{days.size:,} days, against {days.size * (1 - run.var_level):,.1f} expected."
        )
    sentences.append(
        "Today's parameters and tail were fitted to those days, so that is no backtest."
    )
    sentences += [
        f"As published, the {score.side} VaR was breached on {score.breaches} of "
        f"{counted(score.days, 'day')}: the {score.zone} zone."
        for score in result.scores
    ]
    flagged = _flagged(days, result)
    traces.append(Trace(_FLAGGED, "flag", marks(returns, flagged)))
    what = "Log returns" if in_percent(result.kind) else "Changes, in the input's units,"
    title = f"{what} against the one-day {as_percent(run.var_level)} VaR"
    reach, gap = _reach(days, result), _gap(run, result)
    return chart(title, " ".join(sentences), index, traces, result.kind, reach, is_whole, gap)


def volatility(run: Run, result: SeriesResult, fit: Fit) -> Chart:
    calendar = result.recipe.rules.get("calendar") if result.recipe else None
    forecast = fit.forecast(_DAYS_AHEAD, calendar, run.seed, _PATHS)
    before, ahead = fit.volatility.iloc[-YEAR_SHOWN:], forecast["volatility"].to_numpy()
    x = np.concatenate([before.index.to_numpy(), forecast["date"].to_numpy()])
    values, is_ahead = np.concatenate([before.to_numpy(), ahead]), np.arange(x.size) >= before.size
    traces = [
        Trace("In-sample", "line", marks(values, ~is_ahead)),
        Trace("Forecast", "forecast", marks(values, is_ahead)),
    ]
    how = {
        "simulated": " (simulated)",
        "median": " (the median of simulated paths)",
        "projected": " (with forecasts of the regressors)",
    }
    reading = (
        f"The forecast goes from {measure(ahead[0], result.kind)} to "
        f"{measure(ahead[-1], result.kind)} over {_DAYS_AHEAD} days"
        f"{how.get(forecast['method'].iloc[-1], '')}."
    )
    if result.estimate and not result.fallback:
        reading += f" {readings.persistence(result.estimate, result.volatility, result.kind)}"
        if long_run := result.estimate.long_run_volatility:
            # One far above the curve would flatten it.
            is_near = np.full(x.size, long_run < 2 * values.max())
            traces.append(Trace("Long run", "reference", marks(long_run, is_near)))
    unit = "" if in_percent(result.kind) else ", in the input's units"
    return chart(f"Daily volatility and its forecast{unit}", reading, x, traces, result.kind)


def quantiles(run: Run, fit: Fit) -> Chart:
    """The Q-Q plot: every point of the tails, and enough of those between."""
    residuals, dist = np.sort(as_shocks(fit)), fit.model.dist
    size, ranks = residuals.size, qq_ranks(residuals.size, _TAIL_POINTS)
    edges = [1 - run.var_level, run.var_level]
    probabilities = np.append((ranks + 1) / (size + 1), edges)
    *expected, low, high = DISTRIBUTIONS[dist].quantile(Theta(**fit.params), probabilities)
    seen_low, seen_high = np.quantile(residuals, edges, method="weibull")
    ratio, farthest = seen_low / low, max(residuals[[0, -1]], key=abs)
    verdict = "beyond" if ratio > 1.1 else "short of" if ratio < 0.9 else "close to"
    reading = (
        f"Residuals (up) against the fitted {dist} distribution (across). Their lowest "
        f"{as_percent(edges[0])} start at {seen_low:.2f}, {verdict} its {low:.2f}; the highest "
        f"start at {seen_high:.2f}, against {high:.2f}. The most extreme is {farthest:.1f}."
    )
    traces = [
        Trace(f"Fitted {dist}", "reference", expected),
        Trace("Standardised residual", "dots", residuals[ranks]),
    ]
    return chart("Q-Q plot, in-sample, in standard deviations", reading, expected, traces)


def parameter_history(history: PastRuns) -> tuple[list[Chart], str]:
    """A chart per parameter, over the runs that estimated the same model, and their reading."""
    if not history.params:
        return [], ""
    if len(days := history.dates) < 2:
        return [], "No recent earlier run estimated this model, so there is no history to show."
    charts, drifts = [], []
    for name, (values, errors) in history.params.items():
        band = [Trace("± 2 errors", "reference", values + side * errors) for side in (-2, 2)]
        charts.append(chart(name, "", days, [Trace(name, "line", values), *band]))
        if errors[-1] > 0:
            drifts.append((np.nanmax(np.abs(values - values[-1])) / errors[-1], name))
    reading = f"From {len(days)} runs since {days[0]}; the dots are two standard errors each side."
    if drifts:
        drift, name = max(drifts)
        reading += f" The most that any differed from today is {drift:.1f} errors, for {name}."
    return charts, reading


def _numbers(index: Array) -> Array:
    return (index.astype("M8[D]") if index.dtype.kind == "M" else index).astype(np.int64)


def _flagged(days: Array, result: SeriesResult, statuses: Collection[str] = STATUSES[1:]) -> Array:
    named = (finding.date for finding in result.findings if finding.status in statuses)
    return np.isin(days, [day_number(day, "date") for day in named if day])


def _reach(days: Array, result: SeriesResult) -> int:
    """The last year, or as far back as shows all that needs action, with the days before it."""
    (grave,) = _flagged(days, result, ACTION_STATUSES).nonzero()
    return max(YEAR_SHOWN, days.size - int(grave[0]) + _DAYS_AHEAD) if grave.size else YEAR_SHOWN


def _gap(run: Run, result: SeriesResult) -> tuple[int, int] | None:
    """From the day on which a stale series stopped arriving, or moving, to the run's."""
    if result.status != "stale" or result.last_date is None or result.recipe is None:
        return None
    today = run.as_of if isinstance(result.last_date, date) else result.recipe.last_day
    stopped = (finding.date for finding in result.findings if finding.status == "stale")
    first = min(map(day_number, (result.last_date, *filter(None, stopped))))
    last = day_number(today or result.last_date)
    return (first, last) if first < last else None
