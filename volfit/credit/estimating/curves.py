"""The share defaulted by each age, with no model of the hazard."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from volfit.arrays import Array


def survival(entries: Array, exits: Array, ended: Array) -> Any:
    """Kaplan and Meier's estimate, with a step at each age at which a spell `ended`."""
    from statsmodels.duration.survfunc import SurvfuncRight

    # Ages come from differences of days, so those that are the same must be made to tie.
    entries, exits = entries.round(9), exits.round(9)
    seen = exits > entries
    entry = entries[seen] if entries.any() else None
    return SurvfuncRight(exits[seen], ended[seen].astype(float), entry)


def surviving(fit: Any, ages: Array, side: Any = "right") -> Array:
    """Its value at some ages; or with `side` left, just before them."""
    return np.append(1, fit.surv_prob)[fit.surv_times.searchsorted(ages, side)]


def curve(
    entries: Array, exits: Array, defaulted: Array, repaid: Array | None, level: float
) -> pd.DataFrame:
    fit = survival(entries, exits, defaulted)
    alive, ages = fit.surv_prob, fit.surv_times
    with np.errstate(all="ignore"):  # Greenwood's error, on the scale of log(-log)
        power = np.exp(ndtri((1 + level) / 2) * fit.surv_prob_se / (alive * np.log(alive)))
    columns = {
        "at_risk": fit.n_risk.astype(int),
        "defaults": fit.n_events.astype(int),
        "kaplan_meier": 1 - alive,
        "low": 1 - alive**power,
        "high": 1 - alive ** (1 / power),
    }
    if repaid is not None:  # Aalen and Johansen's; that of statsmodels knows no late entry
        in_book = surviving(survival(entries, exits, defaulted | repaid), ages, "left")
        columns["incidence"] = np.cumsum(in_book * fit.n_events / fit.n_risk)
    return pd.DataFrame(columns, pd.Index(ages, name="age"))
