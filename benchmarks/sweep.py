"""Looks for absurd figures on every panel: `python -m benchmarks.sweep [STEP]`.

Each series is assessed as a run would on crisis dates and on random ones, for both sides at one and
ten days, with six seeds. STEP takes only every so many of the large panels' series.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import numpy as np

import volfit
from benchmarks.reference import FOLDER
from volfit.assessment.assess import assess
from volfit.assessment.figures import risk_figures
from volfit.assessment.jobs import Job, Plan
from volfit.assessment.records import Recipe
from volfit.ingest import ReadOptions, load
from volfit.options.model import FitOptions
from volfit.options.risk import RiskOptions

CRISES = ["1987-10-20", "2008-10-15", "2015-01-20", "2020-03-20", "2021-02-19", "2022-03-03"]
KINDS = {"dji30_logret": "log_return", "usd_zero_yields": "level"}
RISK = RiskOptions(horizons=(10,), short=True)
MODELS = [volfit.Model("gjr", "t"), volfit.Model(), volfit.Model("egarch", "t")]


def cases(step: int) -> Iterator[tuple[date, Job]]:
    rng = np.random.default_rng(0)
    for path in sorted((FOLDER / "panels").glob("*.csv")):
        series = list(load(path, ReadOptions(kind=KINDS.get(path.stem, "price"))).series.values())
        for quotes in series[:: step if len(series) > 45 else 1]:
            if len(quotes.dates) < 200:
                continue
            days = rng.choice(quotes.dates[150:], 2).tolist()
            days += [date.fromisoformat(d) for d in CRISES if np.datetime64(d) in quotes.dates]
            for day in days:
                recipe = Recipe(
                    int(rng.choice([1000, 2500])), last_day=None if quotes.dated else day
                )
                yield day if quotes.dated else date.today(), Job(quotes, recipe)


def sweep(step: int = 1) -> tuple[Counter[str], list[str]]:
    """Counts of what was seen, and each figure that needed no action and should have."""
    counts, faults = Counter[str](), []
    for number, (day, job) in enumerate(cases(step)):
        model = MODELS[number % len(MODELS)]
        (found,) = assess(Plan(day, [model], FitOptions(), RISK), [job])
        counts[found.result.status] += 1
        counts.update({finding.code for finding in found.result.findings} & {"noisy", "lopsided"})
        if found.result.needs_action:
            continue
        seeds = [risk_figures(found.forecaster, job, replace(RISK, seed=s)) for s in range(6)]
        for figures in zip(*seeds, strict=True):
            values = np.array([(figure.var, figure.es) for figure in figures], float)
            values = values[~np.isnan(values[:, 0])]  # withheld under that seed, with an action
            (var, es), spread = values[0], np.max(np.ptp(values, axis=0) / values.min(axis=0))
            counts["figures"] += 1
            if not (np.isfinite(values).all() and es <= 4 * var and spread <= 0.15):
                where = f"{job.quotes.name} {job.recipe.last_day or day} {model.label}"
                what = f"{figures[0].horizon}d {figures[0].side}"
                faults.append(f"{where} {what}: VaR {var:.3g}, ES {es:.3g}, spread {spread:.0%}")
    return counts, faults


if __name__ == "__main__":
    seen, absurd = sweep(int(sys.argv[1]) if sys.argv[1:] else 1)
    print(dict(seen), f"{len(absurd)} absurd", *absurd, sep="\n")
