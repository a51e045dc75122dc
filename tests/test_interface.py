"""What a user of Python can guess: one name for one thing, and results that show themselves."""

import inspect
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars
import pytest
import statsmodels.api as sm
from arch import arch_model

import volfit
from tests.conftest import ROOT
from volfit.options.backtest import Design
from volfit.options.credit import DefaultRateOptions
from volfit.options.declaring import options_of
from volfit.options.model import ModelOptions
from volfit.options.reading import ReadOptions
from volfit.options.stress import MarginOptions

PRICES = ROOT / "data" / "ecb_rates.csv"
HELD = {"$a$": {"USD": 5e8, "GBP": -2e8}, "b": {"JPY": 3e9}}
GJR_T = {"vol": "gjr", "dist": "t"}


@pytest.fixture(scope="module")
def returns():
    return volfit.read_returns(PRICES, ["USD", "GBP", "JPY"], kind="price").iloc[-1300:]


def test_the_tests_of_parameters_and_the_residuals_are_archs(returns):
    usd = 100 * returns["USD"]
    ours, theirs = volfit.fit(usd, dist="t"), arch_model(usd, dist="t").fit(disp="off", tol=1e-12)
    assert ours.tvalues.to_numpy() == pytest.approx(theirs.tvalues.to_numpy(), rel=0.02)
    assert ours.pvalues.to_numpy() == pytest.approx(theirs.pvalues.to_numpy(), abs=0.005)
    assert ours.resid.to_numpy() == pytest.approx(theirs.resid.to_numpy(), abs=1e-4)
    assert {"t", "p-value"} < {*ours.summary().parts[1]}


def test_a_regressions_are_statsmodels(returns):
    x, y = returns[["GBP"]].iloc[:20], returns["USD"].iloc[:20]
    ours, theirs = volfit.ols(y, x, "classical"), sm.OLS(y, sm.add_constant(x)).fit()
    for name in "bse", "tvalues", "pvalues", "resid":
        assert getattr(ours, name).to_numpy() == pytest.approx(getattr(theirs, name).to_numpy())


def test_a_parameter_on_its_bound_has_no_test():
    rng, variance, values = np.random.default_rng(3), 1.0, []
    for _ in range(1500):  # only falls raise the variance, and rises lower it
        values.append(shock := np.sqrt(variance) * rng.normal())
        variance = 0.05 + 0.85 * variance + (0.25 if shock < 0 else -0.01) * shock**2
    fit = volfit.fit(values, "gjr")
    assert fit.params["alpha"] == 0
    assert fit.pvalues.isna().to_dict() == {name: name == "alpha" for name in fit.params.index}


@pytest.mark.parametrize(
    ("functions", "group"),
    [
        ("fit fit_panel select fit_multivariate portfolio backtest compare", ModelOptions),
        ("backtest_portfolio backtest_margin", ModelOptions),
        ("backtest compare backtest_portfolio backtest_margin", Design),
        ("backtest_margin", MarginOptions),
        ("read_returns read_realised", ReadOptions),
        ("default_rate", DefaultRateOptions),
    ],
)
def test_a_signature_shows_every_setting(functions, group):
    for name in functions.split():
        parameters = inspect.signature(getattr(volfit, name)).parameters
        assert options_of(group).keys() <= parameters.keys(), name
        assert group is not ModelOptions or "window" in parameters
        assert not any(each.kind is each.VAR_KEYWORD for each in parameters.values())


def test_a_misspelt_argument_gets_a_hint(returns):
    fit, book = volfit.fit(returns["USD"]), volfit.portfolio(returns, HELD)
    for call, meant in [
        (lambda: volfit.fit(returns["USD"], windw=500), "window"),
        (lambda: volfit.backtest(returns["USD"], refit=5, days=20), "refit_every"),
        (lambda: volfit.portfolio(returns, HELD, curency="EUR"), "currency"),
        (lambda: volfit.read_returns(PRICES, knd="price"), "kind"),
        (lambda: fit.risk(horizons=10), "horizon"),
        (lambda: book.stress(shock={"USD": -0.1}), "shocks"),
        (lambda: book.by_book(metod="gpd"), "method"),
    ]:
        with pytest.raises(volfit.SettingError, match=meant) as caught:
            call()
        assert isinstance(caught.value, TypeError)


@pytest.mark.parametrize("vol", ["gjr", "auto"])
def test_a_window_and_a_pool_mean_the_same_everywhere(returns, vol):
    asked = {"vol": vol, "window": 700} | ({"pool": returns} if vol == "auto" else {})
    pair, alone = returns[["USD", "GBP"]], volfit.fit(returns["USD"], **asked)
    fits = [
        volfit.fit_panel(pair, **asked)["USD"],
        volfit.fit_multivariate(pair, **asked).margins["USD"],
        volfit.select(returns["USD"], [vol], **asked).best,
    ]
    if vol == "auto":
        fits.append(volfit.fit_panel(returns, **asked | {"pool": True})["USD"])
    assert alone.nobs == 700
    assert [fit.next_volatility for fit in fits] == pytest.approx(
        [alone.next_volatility] * len(fits)
    )
    book = volfit.portfolio(pair, {"USD": 1e6}, **asked)
    assert book.risk().var == pytest.approx(alone.risk(amount=1e6).var)


def test_select_takes_a_mean_that_follows_the_volatility(returns):
    assert volfit.select(returns["USD"], ["garch"], in_mean="volatility").best.model.in_mean


def test_a_portfolio_takes_a_fitted_panel(returns):
    panel = volfit.fit_panel(returns.assign(flat=0.0), **GJR_T)
    var = volfit.portfolio(returns, HELD, **GJR_T).risk().var
    assert volfit.portfolio(panel, HELD).risk().var == var
    assert volfit.portfolio(panel.returns, HELD, panel).risk().var == var
    with pytest.raises(volfit.InputError, match="constant"):
        volfit.portfolio(panel, {"flat": 1.0})
    with pytest.raises(volfit.SettingError, match="already fitted"):
        volfit.portfolio(panel, HELD, dist="ged")


def test_prices_in_memory_give_the_returns_of_their_file():
    expected = volfit.read_returns(PRICES, kind="price")
    prices = pd.read_csv(PRICES, index_col=0, parse_dates=True)
    long = prices.stack().rename_axis(["date", "symbol"]).rename("close").reset_index()
    for table in prices, pd.read_csv(PRICES), prices[::-1], polars.read_csv(PRICES), long:
        found = volfit.read_returns(table, kind="price")
        pd.testing.assert_frame_equal(found[expected.columns], expected, check_names=False)
    assert volfit.read_returns(prices["USD"], kind="price")["USD"].equals(expected["USD"])
    with pytest.raises(volfit.InputError, match="the table has no series 'US'"):
        volfit.read_returns(prices, "US", kind="price")


def test_the_type_of_a_result_does_not_depend_on_the_arguments(returns):
    book, usd = volfit.portfolio(returns, HELD), returns["USD"]
    tests = book.stress(), book.stress(replay="2025-04"), book.stress(shocks={"USD": -0.1})
    assert {type(test) for test in tests} == {volfit.Stress} and tests[0].loss == tests[0].var
    one, two = (volfit.compare(usd, ["gjr"], horizons=h) for h in (None, [1, 5]))
    assert type(one) is type(two) is volfit.Comparison
    assert one[1] is one and [*two] == [1, 5] and two[1].table.equals(one.table)
    with pytest.raises(volfit.SettingError, match="Choose a horizon"):
        two.best()


def test_every_function_hints_at_a_misspelt_argument():
    for function in filter(inspect.isfunction, (getattr(volfit, n) for n in volfit.__all__)):
        *_, last = inspect.signature(function).parameters
        with pytest.raises(volfit.SettingError, match=last):
            function(**{f"{last}x": 1})


def test_what_a_run_gives_reads_well(tmp_path):
    config = tmp_path / "desk.yaml"
    config.write_text(
        f"name: desk\ndata: {{path: '{PRICES}', kind: price, columns: [USD, GBP, JPY]}}\n"
        f"output: out\npositions: {{USD: 5e8, GBP: -2e8}}\n"
        "limits: {total: {var: 1}}\nmodel: {window: 500}\n"
    )
    run = volfit.run(config, since="2026-11-20")
    diff, trade = volfit.diff(config, "2026-11-20", "latest"), volfit.what_if(config, {"USD": 1e8})
    total = f"{run.portfolio.var:,.0f}"
    for result, text in [
        (run, "limit on total (breach)"),
        (run, total),
        (run.portfolio, total),
        (run.series[0], f"{run.series[0].var:.6g}"),
        (diff, total),
        (trade, f"{trade.books[0].var_after:,.0f}"),
        (volfit.validate(config, series=["USD"], days=50), "breaches"),
    ]:
        assert len(shown := repr(result)) < 4000 and not re.search(r"\de\+\d", shown)
        assert text in shown and text in result._repr_html_()
    assert sum(bar.get_width() for bar in diff.plot().patches) == pytest.approx(
        diff.portfolio["change"]
    )
    plt.close("all")
    with volfit.open_store(config) as store:
        assert repr(store).startswith("Store of desk at")


RESULTS = {
    "fit": lambda r: volfit.fit(r["USD"]),
    "risk": lambda r: volfit.fit(r["USD"]).risk(amount=1e9),
    "simulation": lambda r: volfit.fit(r["USD"]).simulate(250),
    "bootstrap": lambda r: volfit.fit(r["USD"]).bootstrap(20),
    "panel": lambda r: volfit.fit_panel(pd.concat([r] * 20, axis=1, ignore_index=True)),
    "backtest": lambda r: volfit.backtest(r["USD"]),
    "backtest of money": lambda r: volfit.backtest_var(1e9 * r["USD"], np.full(len(r), 1e7)),
    "comparison": lambda r: volfit.compare(r["USD"], ["gjr"]),
    "portfolio": lambda r: volfit.portfolio(r, {f"b{i}": {"USD": 1e8 + i} for i in range(99)}),
    "portfolio's risk": lambda r: volfit.portfolio(r, HELD).risk(),
    "stress": lambda r: volfit.portfolio(r, HELD).stress(shocks={"USD": -0.1}),
    "stressed period": lambda r: volfit.portfolio(r, HELD).stress(),
    "margin": lambda r: volfit.portfolio(r, HELD).margin(),
    "margin's backtest": lambda r: volfit.backtest_margin(r, HELD, days=20),
    "correlations": lambda r: volfit.fit_multivariate(r),
    "distribution": lambda r: volfit.mle(r["USD"], "t"),
}
UNDRAWN = "risk", "bootstrap", "panel", "margin"


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_reads_well_and_draws_on_the_axes_given(returns, name):
    result = RESULTS[name](returns)
    assert getattr(volfit, type(result).__name__) is type(result)
    assert len(text := repr(result)) < 4000 and not re.search(r"\de\+\d", text)
    assert "<h4>" in result._repr_html_()
    if name not in UNDRAWN:
        figure, ax = plt.subplots()
        assert result.plot(ax=ax).figure is figure and ax.has_data()
        figure.canvas.draw()
        assert result.plot().figure is not figure
        plt.close("all")
