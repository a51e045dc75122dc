"""Markov switching, GARCH-MIDAS and score-driven volatility: `python -m benchmarks.regimes [part]`.

Of every panel, the columns in even places are for tuning, and those in odd places are reported.
"""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import yaml
from arch import arch_model

import volfit
from benchmarks import auto
from benchmarks.long_memory import volfit_fit
from benchmarks.reference import FOLDER, LONG_PANELS, PANELS, panel
from benchmarks.timing import best_of
from tests.models import simulated
from volfit.backtesting.forecasts import rolling_forecasts
from volfit.fitting.rolling import roll
from volfit.fitting.search.climbing import climb
from volfit.fitting.search.regimes import has_collapsed
from volfit.fitting.search.starts import moment_starts
from volfit.fitting.specification.batch import Batch, prepare
from volfit.fitting.specification.model import EWMA
from volfit.fitting.specification.sample import checked_sample, specify
from volfit.models.regime_starts import drawn
from volfit.options.backtest import Design
from volfit.risk import RiskSpec
from volfit.risk.backtests.scoring import qlike, quantile_loss

TUNING, TEST = 0, 1
MODELS = {
    "gjr": {"vol": "gjr", "dist": "t"},
    "auto": {"vol": "auto"},
    "regimes": {"vol": "gjr", "dist": "t", "regimes": 2},
    "gas": {"vol": "gas"},
    "garchmidas": {"vol": "garchmidas", "dist": "t"},
}
_SEARCHED = (
    ("gjr", "t", 2, 100),
    ("gjr", "t", 2, 400),
    ("garch", "normal", 2, 100),
    ("garch", "normal", 3, 50),
)
_PROFILED = 100  # samples, as these intervals take a hundred fits each
_REACHED = 0.01  # of log-likelihood
_CRISES = ("2008-09-01", "2009-03-31"), ("2020-02-20", "2020-06-30")


def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(FOLDER / name, index_col=0, parse_dates=True)


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


# Published results


def published() -> Iterator[str]:
    results = yaml.safe_load((FOLDER / "published_regimes.yaml").read_text())
    ardia, midas = results["msgarch_ardia2019"], results["garch_midas"]["housing_starts"]
    gaussian = ardia["gaussian_garch_two_regimes"]
    smi, us = _table("benchmarks/smi.csv.gz")["ret"], _table("benchmarks/mfgarch_sp500.csv.gz")
    theirs = {"regimes": 2, "mean": "zero", "presample": "stationary"}
    housing = simulated.with_driver(us["dhousing"], 0)
    for result, fit in (
        (ardia, volfit.fit(smi, "gjr", dist="t", **theirs)),
        (gaussian | gaussian["check_here"], volfit.fit(smi, "garch", **theirs)),
        (midas, volfit.fit(us["return"], lags=36, **housing)),
    ):
        gaps = (fit.params[result["params"]] - result["coef"]).abs()
        logliks = f"{result['loglik']:.3f}", f"{fit.loglik:.3f}"
        yield _row(fit.model.label, fit.nobs, *logliks, f"{gaps.max():.4f} ({gaps.idxmax()})")


# Simulations whose truth is known


def recovery(count: int = 400, days: int = 5000) -> Iterator[str]:
    """The median's miss in the estimates' spreads, and how often 95% intervals cover."""
    random = np.random.default_rng(0)
    table, figures = simulated.driven(random, days, count)
    for truth, samples, settings in (
        (simulated.SWITCHING, simulated.switching(random, days, count)[0], MODELS["regimes"]),
        (simulated.GAS, simulated.gas(random, days, count), MODELS["gas"]),
        (simulated.REALISED, simulated.on_realised(random, days, count), {"vol": "garchmidas"}),
        (simulated.DRIVEN, [own for _, own in table.items()], simulated.with_driver(figures)),
    ):
        fits, true = [volfit.fit(returns, **settings) for returns in samples], pd.Series(truth)
        estimates = pd.DataFrame([fit.params[true.index] for fit in fits])
        bias = ((estimates.median() - true) / estimates.std()).abs()
        cells = [f"{bias.max():.2f} ({bias.idxmax()})"]
        for method, chosen in ("profile", fits[:_PROFILED]), ("wald", fits):
            ends = (fit.interval(method=method).loc[true.index] for fit in chosen)
            covers = pd.DataFrame([true.between(own["low"], own["high"]) for own in ends]).mean()
            cells.append(f"{covers.min():.1%} ({covers.idxmin()}) to {covers.max():.1%}")
        yield _row(fits[0].model.label, *cells)


def support(count: int = 200, days: int = 2500) -> Iterator[str]:
    """How often a second regime is said to be unsupported."""
    random = np.random.default_rng(1)
    one = {"omega": 0.03, "alpha": 0.03, "gamma": 0.1, "beta": 0.89}
    alike = simulated.SWITCHING | {f"{name}{k}": x for name, x in one.items() for k in (1, 2)}
    for title, samples in {
        "One regime": simulated.switching(random, days, count, alike)[0],
        "Two regimes": simulated.switching(random, days, count)[0],
        "Real windows": real_windows(TEST, 100),
    }.items():
        flags = (volfit.fit(returns, **MODELS["regimes"]).flags for returns in samples)
        said = [any(flag.code == "unsupported_regime" for flag in own) for own in flags]
        yield _row(title, f"{np.mean(said):.1%}")


# The search


def real_windows(half: int, count: int, sizes=(1000, 2500), panels=PANELS) -> list[np.ndarray]:
    """Drawn at random, leaving out pegs and others that hardly trade."""
    random, found = np.random.default_rng(half), []
    while len(found) < count:
        columns, size = [*panel(random.choice(panels)).values()][half::2], random.choice(sizes)
        returns = columns[random.integers(len(columns))]
        if len(returns) >= size:
            window = returns[(start := random.integers(len(returns) - size + 1)) : start + size]
            if np.mean(window == 0) < 0.3:
                found.append(100 * window)
    return found


def batch_of(returns: np.ndarray, model: volfit.Model) -> Batch:
    specification = specify(model)
    return prepare(specification, checked_sample(returns, specification).columns[None])


def heights(batch: Batch, starts: list) -> np.ndarray:
    """The log-likelihood at which each start ends; -inf unless at a maximum with sound regimes."""
    equations, x = batch.engine.equations, moment_starts(batch).repeat(len(starts), axis=0)
    for row, start in zip(x, starts, strict=True):
        values = equations.volatility.start_at(start)
        row[:] = [values.get(p.name, own) for p, own in zip(equations.free, row, strict=True)]
    alone = batch.take(np.zeros(len(x), int))  # so that no start is given up for another
    climbs = climb(alone, x[:, None], 1e-4)[:, 0]
    is_sound = climbs.arrived & ~has_collapsed(alone, climbs.inputs)
    return np.where(is_sound, climbs.loglik - batch.days * np.log(batch.constant("scale")), -np.inf)


def search(half: int = TEST) -> Iterator[str]:
    """How often a fit reaches the best sound maximum of 50 random starts."""
    for vol, dist, regimes, count in _SEARCHED:
        model, random, rows = volfit.Model(vol, dist, regimes=regimes), np.random.default_rng(2), []
        for returns in real_windows(half, count):
            starts = [drawn(random, regimes) for _ in range(50)]
            fit, best = volfit.fit(returns, model), heights(batch_of(returns, model), starts).max()
            ours = fit.loglik if fit.has_maximum else -np.inf
            rows.append((0.0 if ours == best else ours - best, fit.has_maximum))
        leads, are_sound = np.transpose(rows)
        shares = (f"{np.mean(x):.1%}" for x in (leads > -_REACHED, leads > _REACHED, are_sound))
        yield _row(model.label, count, *shares, f"{-leads[np.isfinite(leads)].min():.2f}")


# Out of sample


def _pegs() -> auto.Series:
    """To the euro, and to the dollar. The franc's and the yuan's were given up."""
    rates = _table("panels/ecb_fx_prices.csv")
    per_dollar = rates[["HKD", "CNY"]].div(rates["USD"], axis=0)
    return auto._of_prices(rates[["DKK", "CHF", "HRK", "BGN"]].join(per_dollar))


def _dirty() -> auto.Series:
    """Uncleaned quotes, with stale prices and wild ticks."""
    nepse, ftse = (_table(f"panels/{name}_prices.csv") for name in ("nepse", "ftse100"))
    return auto._of_prices(nepse.iloc[:, :40].join(ftse.iloc[:, :20], how="outer"))


def _heavy() -> auto.Series:
    coins = pd.read_csv(FOLDER / "panels" / "crypto_2018_prices.csv")[["BTC"]]
    others = _table("panels/ecb_fx_prices.csv")[["RUB", "TRY", "IDR"]]
    return auto._of_prices(_table("panels/energy_prices.csv").join(others)) | auto._of_prices(coins)


SETS = {"indices": auto.indices, "stocks": auto.stocks, "currencies": auto.currencies}
SETS |= {"dirty": _dirty, "pegs": _pegs, "heavy": _heavy}


def series_of(name: str, half: int, most: int) -> dict[str, pd.Series]:
    """The pegs and the heavy tails are too few to halve, and are never for tuning."""
    series = [(key, returns) for key, (returns, _) in SETS[name]().items()]
    series = series[half::2] if name not in ("pegs", "heavy") else series * half
    return dict([own for own in series if len(own[1]) >= auto.FEWEST][:most])


def forecasts(returns: pd.Series, settings: dict, horizon: int, window: int = auto.WINDOW):
    """Each period's return and volatility, and both tails' 99% VaR."""
    settings = dict(settings)
    regressors = settings.pop("variance_regressors", ())
    rolled = partial(roll, specify(volfit.Model(**settings), (), regressors))
    specs = [RiskSpec(0.99, 0.975, horizon, side, paths=2000) for side in ("long", "short")]
    design = Design(window, auto.REFIT, horizon=horizon)
    long, short = rolling_forecasts(returns, rolled, design, specs)
    return long[["realised", "volatility", "status"]].assign(long=long["var"], short=short["var"])


def losses(table: pd.DataFrame) -> pd.DataFrame:
    y = table["realised"]
    tails = quantile_loss(y, table["long"], 0.99) + quantile_loss(-y, table["short"], 0.99)
    breach = (-y > table["long"]).where(table["long"].notna())
    return pd.DataFrame({"qlike": qlike(y, table["volatility"]), "loss": tails, "breach": breach})


def _beside_gjr(tables: dict[str, pd.DataFrame], days=slice(None)) -> pd.Series:
    """On the days that all cover: the gain in QLIKE, the ratio of quantile losses, and breaches."""
    daily = pd.concat({name: losses(table) for name, table in tables.items()}, axis=1)
    means = daily.astype(float).loc[days].dropna().mean().unstack()
    gain, ratio = means["qlike"]["gjr"] - means["qlike"], means["loss"] / means["loss"]["gjr"]
    return pd.concat({"gain": gain, "loss": ratio, "breach": means["breach"]})


def _cells(rows: list[pd.Series], models) -> list[str]:
    """Medians over the series, as one broken peg would decide a mean."""
    table = pd.DataFrame(rows).dropna()
    middle, breaches = table.median(), table["breach"].mean()
    return [f"{breaches['gjr']:.1%}"] + [
        f"{middle['gain', m]:+.3f}, {middle['loss', m]:.3f}, {breaches[m]:.1%}"
        for m in models
        if m != "gjr"
    ]


def accuracy(half: int = TEST, most: int = 10) -> Iterator[str]:
    yield _row("Series", "Days", *MODELS)
    in_crises = {1: [], 10: []}
    for name in SETS:
        series = series_of(name, half, most).values()
        for horizon in (1, 10, 66) if series else ():
            tables = [{m: forecasts(r, s, horizon) for m, s in MODELS.items()} for r in series]
            yield _row(
                f"{len(tables)} {name}", horizon, *_cells([*map(_beside_gjr, tables)], MODELS)
            )
            for own in tables if name in ("indices", "stocks", "currencies") else ():
                days = own["gjr"].index
                is_crisis = np.any([(days >= a) & (days <= b) for a, b in _CRISES], axis=0)
                in_crises.get(horizon, []).append(_beside_gjr(own, is_crisis))
    for horizon, rows in in_crises.items():
        yield _row("The first three, in 2008 and 2020", horizon, *_cells(rows, MODELS))


def drivers() -> Iterator[str]:
    """The S&P 500 from 1994, on windows of 5,000 days. The figures are as later revised."""
    us = _table("benchmarks/mfgarch_sp500.csv.gz")
    models = {name: MODELS[name] for name in ("gjr", "auto", "garchmidas")}
    for column, lags, lag in ("dhousing", 36, 20), ("dindpro", 36, 17), ("nfci", 52, 5):
        models[column] = simulated.with_driver(us[column], lag) | {"dist": "t", "lags": lags}
    yield _row("Days", *models)
    for horizon in (1, 10, 66):
        tables = {
            m: forecasts(us["return"]["1974-03":], s, horizon, 5000) for m, s in models.items()
        }
        yield _row(horizon, *_cells([_beside_gjr(tables)], models))


def roles(half: int = TEST, most: int = 12) -> Iterator[str]:
    """The score-driven model in EWMA's place, and with a quarter of `auto`'s variance."""
    yield _row(
        "Series", "Joins auto: gain, loss, better", "Fallback days", "gas sound", "Beside EWMA"
    )
    for name in SETS:
        joined, needed = [], []
        for returns in series_of(name, half, most).values():
            models = {m: MODELS[m] for m in ("gjr", "auto", "gas")} | {"ewma": EWMA.settings()}
            own = {m: forecasts(returns, settings, 1) for m, settings in models.items()}
            sizes = ["volatility", "long", "short"]
            blend = own["auto"].copy()
            blend[sizes] = np.sqrt(0.75 * own["auto"][sizes] ** 2 + 0.25 * own["gas"][sizes] ** 2)
            joined.append(_beside_gjr({"gjr": own["auto"], "blend": blend}).xs("blend", level=1))
            # On these days EWMA serves, in place of GJR-t or of auto.
            served = (own[m]["volatility"] / own["ewma"]["volatility"] for m in ("gjr", "auto"))
            if (days := np.any([np.isclose(ratio, 1, 0, 1e-9) for ratio in served], axis=0)).any():
                beside = _beside_gjr({"gjr": own["ewma"], "gas": own["gas"]}, days)
                sound = (own["gas"]["status"][days] == "ok").sum()
                needed.append([days.sum(), sound, beside["gain", "gas"], beside["loss", "gas"]])
        if not joined:
            continue
        table, cells = pd.DataFrame(joined), [0, "", ""]
        if needed:
            days, sound, gains, ratios = np.transpose(needed)
            means = (np.average(x, weights=days) for x in (gains, ratios))
            against = "{:+.3f}, {:.3f}".format(*means)
            cells = [f"{days.sum():.0f} in {len(days)}", f"{sound.sum() / days.sum():.0%}", against]
        gain, loss, better = table["gain"].median(), table["loss"].median(), table["loss"].lt(1)
        yield _row(f"{len(table)} {name}", f"{gain:+.3f}, {loss:.3f}, {better.mean():.0%}", *cells)


# Time


def _in_arch(returns: pd.Series) -> pd.Series:
    return arch_model(returns, o=1, dist="t", rescale=False).fit(disp="off").std_err


def measure() -> Iterator[tuple[str, float, float]]:
    """Each fit with its errors, beside one GJR-t fit in arch."""
    housing = simulated.with_driver(_table("benchmarks/mfgarch_sp500.csv.gz")["dhousing"])
    models = {name: MODELS[name] for name in ("gas", "garchmidas", "regimes")}
    models |= {"garchmidas on 36 months of a driver": housing | {"dist": "t", "lags": 36}}
    models |= {"three regimes of garch": {"vol": "garch", "regimes": 3}}
    for days in (1_000, 2_500, 5_000):
        index = pd.bdate_range(end="2018-04-30", periods=days)
        series = [pd.Series(own, index) for own in real_windows(TEST, 12, (days,), LONG_PANELS)]
        works = [*(partial(volfit_fit, **settings) for settings in models.values()), _in_arch]
        # Each series' fits in turn, so that a busy spell of the machine slows them alike.
        times = [[best_of(partial(work, returns)) for work in works] for returns in series]
        *ours, theirs = np.mean(times, axis=0)
        for title, own in zip(models, ours, strict=True):
            yield f"{title}, {days:,} days, against GJR-t", own, theirs


PARTS = (published, recovery, support, search, accuracy, drivers, roles)

if __name__ == "__main__":
    for part in PARTS:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            print(f"\n{part.__name__}")
            for line in part():
                print(line, flush=True)
