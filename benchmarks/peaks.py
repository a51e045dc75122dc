"""How often the search finds the highest peak: `python -m benchmarks.peaks [seed]`."""

import sys

import numpy as np
import pandas as pd

import volfit
from benchmarks.reference import FOLDER, panel, windows
from volfit.fitting import Model, fit_many
from volfit.fitting.search.climbing import climb
from volfit.fitting.search.starts import FIRST_SHAPES, FURTHER_SHAPES, moment_starts, with_shapes
from volfit.fitting.specification.batch import prepare
from volfit.fitting.specification.sample import specify, trimmed
from volfit.models import MODELS

NESTS = {
    "garch": ["arch", "igarch"],
    "gjr": ["garch"],
    "aparch": ["gjr", "tarch"],
    "ngarch": ["garch"],
    "cgarch": ["garch"],
}


def hard_fits() -> pd.Series:
    """The share of the hard windows that each ends within 0.01 of the best known on."""
    cases = pd.read_csv(FOLDER / "hard_fits.csv")
    cases["volfit"] = [
        volfit.fit(
            panel(c.panel)[c.column][c.start : c.start + c.size], vol=c.vol, dist=c.dist
        ).loglik
        for c in cases.itertuples()
    ]
    ends = cases[["volfit", "arch_percent", "arch_decimal"]]
    return ends.gt(cases["best_loglik"] - 0.01, axis=0).mean()


def fresh_windows(seed: int, count: int = 2000) -> pd.Series:
    """By model, the share of random windows that end within 0.01 of a search from 52 starts."""
    random, shares = np.random.default_rng(seed), {}
    persistence = 1 - 10 ** random.uniform(-3.5, 0, 40)
    alphas = persistence * 10 ** random.uniform(-3, 0, 40)
    shapes = (*FIRST_SHAPES, *FURTHER_SHAPES, *zip(alphas, persistence - alphas, strict=True))
    series = windows(count, (500, 1000, 2500, 5000), seed)

    def best_known(returns: np.ndarray, model: Model) -> float:
        batch = prepare(specify(model), trimmed(pd.Series(returns)).to_numpy()[None, None])
        climbs = climb(batch, with_shapes(batch.engine, moment_starts(batch), shapes))
        highest = climbs.loglik[climbs.arrived].max(initial=-np.inf)
        return highest - batch.days[0] * np.log(batch.constant("scale")[0])

    for model in (Model(vol, dist) for vol in ("garch", "gjr") for dist in ("normal", "t")):
        pairs = zip(fit_many(series, model), series, strict=True)
        reached = [fit.loglik > best_known(returns, model) - 0.01 for fit, returns in pairs]
        shares[model.label] = np.mean(reached)
    return pd.Series(shares | {"all": np.mean([*shares.values()])})


def cases() -> list[tuple[dict, list[dict]]]:
    """Settings to try, each with the settings that it nests."""
    found = [
        ({"vol": vol, "dist": dist}, [{"vol": inner} for inner in NESTS.get(vol, [])])
        for vol in MODELS
        if not volfit.Model(vol).takes_realised
        for dist in ("normal", "t")
    ]
    return [
        *found,
        ({"vol": "gjr", "dist": "skewt"}, [{"dist": "t"}]),
        ({"vol": "gjr", "dist": "ged"}, [{"dist": "normal"}]),
        ({"vol": "gjr", "dist": "jsu"}, [{"vol": "garch"}]),
        ({"dist": "t", "p": 2, "q": 2}, [{"p": 1}, {"q": 1}]),
        ({"dist": "t", "mean": "arma", "ar": 1, "ma": 1}, [{"ma": 0}, {"ar": 0}]),
        ({"dist": "t", "in_mean": "volatility"}, [{"in_mean": None}]),
    ]


def study(settings: dict, nested: list[dict], series: list[np.ndarray], arch: bool = True) -> dict:
    def logliks(changes: dict) -> np.ndarray:
        model = Model.of(settings | changes, presample="sample")
        return np.array([fit.loglik for fit in fit_many(series, model)])

    fits = fit_many(series, Model.of(settings))
    checks = [fit.crosscheck() for fit in fits] if arch else []
    best_nested = np.max([logliks(changes) for changes in nested or [{}]], axis=0)
    return {
        "model": fits[0].model.label,
        "not converged": sum(not fit.converged for fit in fits),
        "below a nested model": int(np.sum(logliks({}) < best_nested - 0.01)),
        "disagrees with arch": sum(check.verdict == "disagrees" for check in checks),
        "above arch": sum(check.verdict == "arch_lower_peak" for check in checks),
    }


if __name__ == "__main__":
    print(hard_fits().map("{:.1%}".format).to_string(), end="\n\n")
    seed = int(sys.argv[1]) if sys.argv[1:] else 0
    print(fresh_windows(seed).map("{:.2%}".format).to_string(), end="\n\n")
    series = windows(200, (500, 1000, 2500), seed)
    print("Of 200 windows:")
    print(pd.DataFrame([study(*case, series) for case in cases()]).to_string(index=False))
