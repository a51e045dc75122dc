"""Events of a known size, through fits, backtests, covariances and portfolios."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import volfit
from tests.forecasting.days.reporting import AHEAD, DAYS, market_of, stock

Z99 = stats.norm.ppf(0.99)
STILL = {"vol": "ewma", "decay": 0.995, "mean": "zero"}


def test_the_size_is_recovered_and_its_error_covers_it():
    cases = [stock(seed) for seed in range(60)]
    rows = pd.concat(volfit.fit(r, events=dates, **STILL).events for r, dates in cases)
    assert rows["extra_variance"].mean() == pytest.approx(15, rel=0.1)
    assert ((rows["extra_variance"] - 15).abs() < 2 * rows["std_error"]).mean() > 0.9
    assert (rows["seen"] == 39).all() and (rows["next"] == AHEAD[2500].date()).all()


@pytest.mark.parametrize("vol", ["garch", "egarch", "figarch", "ewma", "auto"])
def test_every_equation_widens_the_day_and_no_other(vol):
    returns, dates = stock(0, lead=3)
    fit = volfit.fit(returns, vol=vol, events=dates)
    days = fit.forecast(5)
    size = fit.events.at["earnings", "extra_variance"]
    assert days["events"].tolist() == ["", "", "earnings", "earnings", ""]
    assert days["volatility"][3] / days["volatility"][1] == pytest.approx(
        (1 + size) ** 0.5, rel=0.1
    )
    assert days["cumulative_volatility"][5] ** 2 == pytest.approx((days["volatility"] ** 2).sum())
    assert fit.returns.equals(returns) and fit.loglik > volfit.fit(returns, vol=vol).loglik + 50


def test_the_likelihood_is_that_of_the_returns_as_given():
    returns, dates = stock(1)
    fit = volfit.fit(returns, mean="zero", events=dates)
    assert fit.loglik == pytest.approx(stats.norm.logpdf(returns, 0, fit.volatility).sum())
    assert (returns / fit.volatility).to_numpy() == pytest.approx(fit.std_residuals.to_numpy())


def test_an_events_move_hardly_feeds_the_ordinary_volatility(sp500):
    returns = sp500[-1500:].copy()
    dates = returns.index[-3::-63]
    returns[dates] = 4 * returns.std() * np.resize([-1, 1], len(dates))
    known, unknown = (
        volfit.fit(returns, vol="gjr", dist="t", events=events).volatility.shift(-2)[dates]
        for events in (pd.DataFrame({"date": dates, "event": "earnings", "time": "pre"}), None)
    )
    truth = volfit.fit(sp500[-1500:], vol="gjr", dist="t").volatility.shift(-2)[dates]
    assert (known / truth).median() < 1.15 < 1.3 < (unknown / truth).median()


@pytest.mark.parametrize("model", [{"vol": "garch"}, {"mean": "arma", "ar": 1}, {"vol": "harch"}])
def test_paths_and_forecasts_agree_across_an_event(model):
    returns, dates = stock(2, lead=4)
    fit = volfit.fit(returns + 0.3 * returns.shift().fillna(0), events=dates, **model)
    total = fit.forecast(10)["cumulative_volatility"][10]
    assert fit.simulate(10, 40_000).returns.sum(axis=1).std() == pytest.approx(total, rel=0.02)
    risk = fit.risk(horizon=10, method="parametric", paths=40_000)
    assert risk.var == pytest.approx(Z99 * total - fit.forecast(10)["mean"].sum(), rel=0.04)


def test_a_release_after_the_close_counts_for_the_next_trading_day():
    returns, dates = stock(3)
    evening = dates.assign(date=dates["date"] - pd.offsets.BDay(), time="AMC")
    weekend = dates.assign(date=dates["date"] - pd.Timedelta(days=1), time="")
    weekend = weekend.where(dates["date"].dt.day_of_week == 0, dates)
    expected = volfit.fit(returns, events=dates).next_volatility
    for same in evening, weekend:
        assert volfit.fit(returns, events=same).next_volatility == pytest.approx(expected)


@pytest.mark.parametrize("is_late", [False, True])
def test_an_unknown_hour_is_learnt(is_late):
    returns, dates = stock(4, lead=2)
    filed = dates.drop(columns="time").assign(date=dates["date"] - pd.offsets.BDay(int(is_late)))
    fit = volfit.fit(returns, events=filed)
    assert fit.events.at["earnings", "falls_on_next_day"] == pytest.approx(int(is_late), abs=0.01)
    first, second, third = fit.forecast(3)["volatility"]
    assert second > 2.5 * max(first, third)


def test_dates_on_which_nothing_happens_soon_count_for_nothing():
    cases = [stock(seed, extra=0) for seed in range(20)]
    rows = pd.concat(volfit.fit(r, events=dates, **STILL).events for r, dates in cases)
    assert rows["extra_variance"].median() < 0.5 and rows["extra_variance"].mean() < 1


def test_bare_dates_are_soon_known_for_earnings():
    returns, dates = stock(3)
    own, bare = (volfit.fit(returns, events=e[-8:], **STILL) for e in (dates, dates["date"]))
    sizes = [fit.events["extra_variance"].item() for fit in (own, bare)]
    assert sizes[1] == pytest.approx(sizes[0], rel=0.1)


def test_without_earlier_events_a_stocks_own_is_large_and_a_markets_small():
    returns, dates = stock(5, extra=0)
    own, shared = (
        volfit.fit(returns, events=dates[-1:].assign(series=name, event="day"), **STILL)
        for name in ("ACME", "")
    )
    assert own.events["seen"].item() == 0 and 8 < own.events["extra_variance"].item() < 16
    assert 0.2 < shared.events["extra_variance"].item() < 1


def test_a_calendar_that_has_run_out_or_lacks_the_series_says_so():
    returns, dates = stock(6)
    cases = {"": dates, "events_ended": dates[:-1], "no_events": dates.assign(series="OTHER")}
    for code, events in cases.items():
        flags = volfit.fit(returns, events=events, **STILL).risk().flags
        assert "".join(flag.code for flag in flags) == code
    assert not volfit.fit(returns[:-40], events=dates[:-1], **STILL).flags
    with pytest.raises(volfit.InputError, match="a return a day, with dates"):
        volfit.fit(returns.to_numpy(), events=dates)


@pytest.mark.parametrize("vol", ["garch", "auto"])
@pytest.mark.parametrize("horizon", [1, 10])
def test_a_backtest_knows_the_dates_and_learns_only_from_the_past(vol, horizon):
    returns, dates = stock(7, lead=63 - 9)
    untimed, design = dates.drop(columns="time"), {"window": 1000, "horizon": horizon}
    rolled = volfit.backtest(returns, vol=vol, events=untimed, days=200, **design).forecasts
    (day,) = rolled.index[rolled["volatility"].argmax() :][:1]
    as_of = rolled.at[day, "as_of"]
    assert rolled.at[day, "var"] > 1.3 * rolled["var"].median()
    fit = volfit.fit(returns[:as_of], vol=vol, events=untimed, window=1000)
    assert fit.risk(horizon=horizon, paths=10_000).var == pytest.approx(rolled.at[day, "var"], 1e-3)
    wilder = returns.where(returns.index <= as_of, 3 * returns)
    again = volfit.backtest(wilder, vol=vol, events=untimed, days=200, **design).forecasts
    assert again.at[day, "var"] == rolled.at[day, "var"]


def test_an_update_passes_an_event_and_a_saved_fit_keeps_the_calendar():
    returns, dates = stock(8, lead=60)
    fit = volfit.fit(returns[:-10], events=dates)
    updated, whole = fit.update(returns[-10:]), volfit.fit(returns, events=dates, fixed=fit.params)
    assert updated.volatility[-10:].to_numpy() == pytest.approx(whole.volatility[-10:], rel=1e-3)
    assert updated.volatility.iloc[-4] == pytest.approx(fit.update(returns[-10:-4]).next_volatility)
    opened = volfit.Fit.from_json(updated.to_json())
    assert opened.risk(horizon=66) == updated.risk(horizon=66)
    assert opened.events.equals(updated.events)


@pytest.mark.parametrize(
    ("version", "volatility", "var"),
    [
        (1, 0.004046425476758522, 0.010891240252158832),
        (2, 0.004120166057917993, 0.011188626917297842),
    ],
)
def test_a_saved_blend_gives_the_figures_that_it_gave(version, volatility, var):
    text = (Path(__file__).parents[1] / f"auto_format_{version}.json").read_text()
    fit = volfit.Fit.from_json(text)
    assert (fit.next_volatility, fit.risk().var) == pytest.approx((volatility, var), rel=1e-9)


@pytest.mark.parametrize("correlation", ["dcc", "blend"])
@pytest.mark.parametrize(("horizon", "lead"), [(1, 1), (10, 5)])
def test_an_event_adds_to_a_variance_and_to_no_covariance(correlation, horizon, lead):
    returns, dates = market_of(3, lead=lead)
    joint = volfit.fit_multivariate(returns, events=dates, correlation=correlation, **STILL)
    matrix = joint.covariance(horizon).to_numpy() / 1e-4
    own = [100 * fit.cumulative_volatility(horizon)[-1] for fit in joint.margins.values()]
    assert matrix.diagonal() == pytest.approx(np.square(own), rel=0.05)
    assert matrix.diagonal().min() > horizon + 8
    assert matrix[0, 1] == pytest.approx(0.5 * horizon, rel=0.25)


@pytest.mark.parametrize(("horizon", "lead"), [(1, 1), (10, 5)])
def test_a_books_events_diversify_and_a_markets_do_not(horizon, lead):
    returns, dates = market_of(40, lead=lead)
    held = dict.fromkeys(returns, 1e6)
    book = volfit.portfolio(returns, held, levels=returns.columns, events=dates, **STILL)
    fits = volfit.fit_panel(returns, events=dates, **STILL).fits.values()
    own = sum(fit.events["extra_variance"].item() for fit in fits) * (1.06 if horizon > 1 else 1)
    truth = 1e4 * np.sqrt(horizon * (40**2 * 0.5 + 40 * 0.5) + own)
    assert book.risk(horizon=horizon).volatility == pytest.approx(truth, rel=0.08)
    specific = book.by_factor(returns.mean(axis=1), horizon=horizon).loc["specific", "share"]
    assert specific == pytest.approx(1e8 * own / truth**2, rel=0.15)
    alone = book.moves(horizon)["S0"].std()
    assert alone == pytest.approx(next(iter(fits)).cumulative_volatility(horizon)[-1], rel=0.06)

    decisions = dates[["date"]].drop_duplicates().assign(event="rates", time="pre")
    shaken = returns.mul(np.where(DAYS.isin(decisions["date"]), 3, 1), axis=0)
    book = volfit.portfolio(
        market_of(40, 0, lead)[0].where(shaken == returns, shaken), held, events=decisions, **STILL
    )
    assert book.moves(horizon).corr().to_numpy()[0, 1:].mean() > 0.4


def test_a_portfolios_backtest_has_the_figures_of_its_event_day():
    returns, dates = market_of(3, lead=40)
    held, day = dict.fromkeys(returns, 1e6), dates["date"].iloc[-2]
    rolled = volfit.backtest_portfolio(returns, held, events=dates, days=50).forecasts
    book = volfit.portfolio(returns[: day - pd.offsets.BDay()], held, events=dates, window=1000)
    assert rolled["var"].idxmax() == day
    assert rolled.at[day, "var"] == pytest.approx(book.risk().var, rel=1e-3)
    margins = volfit.backtest_margin(returns, held, events=dates, days=50, horizon=1).margins
    assert margins["none"].max() > 2 * margins["none"].median()
