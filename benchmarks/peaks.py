"""How often the search finds the highest peak: `python -m benchmarks.peaks [seed]`."""

import sys

import numpy as np
import pandas as pd

import volfit
from benchmarks.reference import FOLDER, panel, windows
from volfit.fitting import Model, fit_many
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
    series = windows(200, (500, 1000, 2500), seed=int(sys.argv[1]) if sys.argv[1:] else 0)
    print("Of 200 windows:")
    print(pd.DataFrame([study(*case, series) for case in cases()]).to_string(index=False))
