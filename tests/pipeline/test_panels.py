"""A run over each file of real, uncleaned series in the reference data."""

from math import ceil

import pandas as pd
import pytest

from tests.store.redrawing import redraw
from volfit import pipeline

MOST_SERIES = 50  # of a wider file, evenly spaced
PANELS = {
    "crypto_2018_prices": {},
    "dji30_logret": {"kind": "log_return", "units": "decimal"},
    "ecb_fx_prices": {},
    "energy_prices": {},
    "ftse100_prices": {},
    "gold_prices": {},
    "indices_prices": {},
    "nepse_prices": {},
    "radioshack_prices": {},
    "sp500_452_unadjusted_prices": {},
    "usd_zero_yields": {"kind": "level"},
}


@pytest.mark.parametrize("panel", PANELS)
def test_every_series_has_figures_or_a_reason(desk, reference_data, panel):
    path = reference_data / "panels" / f"{panel}.csv"
    names = pd.read_csv(path, nrows=0).columns[1:].tolist()
    names = names[:: ceil(len(names) / MOST_SERIES)]
    desk.configure({"path": str(path), "columns": names} | PANELS[panel])
    run = desk.run()
    results = {result.series: result for result in run.series}
    assert list(results) == names
    for result in results.values():
        assert bool(result.reason) == (result.status != "ok")
        assert "Internal error" not in result.reason
        assert (result.var is None) == (result.status == "failed")
    with pipeline.open_store(desk.config) as store:
        for name, fit in redraw(store, run, results).items():
            assert fit.next_volatility == pytest.approx(results[name].volatility, rel=1e-8), name
    statuses = {name: result.status for name, result in results.items()}
    if panel == "indices_prices":
        assert {name for name, status in statuses.items() if status == "suspect"} <= {"VIX"}
    if panel == "energy_prices":
        assert statuses["WTI"] == "failed" and "2020-04-20" in results["WTI"].reason
    if panel == "ecb_fx_prices":
        assert (statuses["EEK"], statuses["RUB"]) == ("failed", "stale")
        assert results["ISK"].var < 0.05
