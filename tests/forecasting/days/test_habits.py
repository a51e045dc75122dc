"""What `auto` learns with no calendar."""

import exchange_calendars
import numpy as np
import pandas as pd
import pytest

import volfit
from tests.forecasting.days.reporting import DAYS, stock
from volfit.calendars import coming_days, days_of

NEW_YORK = exchange_calendars.get_calendar("XNYS", start="2010-01-01", end="2025-12-31").sessions


def test_weekdays_and_holidays_are_learnt():
    days = NEW_YORK[NEW_YORK <= "2024-05-23"]
    after_holiday = np.busday_count(days[:-1].to_numpy("M8[D]"), days[1:].to_numpy("M8[D]")) > 1
    sizes = np.where(after_holiday, 1.6, np.where(days[1:].day_of_week == 4, 1.3, 1.0))
    draws = sizes * np.random.default_rng(0).normal(size=(8, sizes.size))
    fits = [volfit.fit(returns := pd.Series(row, days[1:]), vol="auto") for row in draws]
    variances = 1 + sum(fit.events["extra_variance"] for fit in fits) / len(fits)
    ratios = variances / variances["Wednesday"]
    assert ratios[["Friday", "after a holiday"]].tolist() == pytest.approx([1.69, 2.56], rel=0.2)
    # Monday the 27th was Memorial Day.
    ahead = fits[-1].forecast(3)
    assert ahead["date"].dt.day.tolist() == [24, 28, 29]
    assert ahead["volatility"][2] > 1.25 * ahead["volatility"][3]
    assert volfit.fit(returns, vol="gjr").events.empty


def test_the_holidays_that_a_series_keeps_are_foreseen():
    known, year = days_of(NEW_YORK[NEW_YORK < "2024"]), NEW_YORK[NEW_YORK.year == 2024]
    coming = coming_days(known, len(year))
    # Juneteenth had fallen on the 19th, and been kept, only once.
    assert set(coming) - set(days_of(year)) == {days_of(pd.DatetimeIndex(["2024-06-19"]))[0]}
    assert set(days_of(year[:-1])) <= set(coming)
    assert coming_days(known, len(year), "XNYS").tolist() == days_of(year).tolist()


def test_a_quarterly_rhythm_is_found_and_a_calendar_replaces_it():
    rng, places = np.random.default_rng(0), np.arange(len(DAYS) + 2, 30, -65)[1:]
    returns = pd.Series(0.01 * rng.normal(size=len(DAYS)), DAYS)
    plain = volfit.fit(returns, vol="auto").forecast(5)["volatility"]
    returns.iloc[places] *= 6
    ahead = volfit.fit(returns, vol="auto").forecast(5)["volatility"]
    assert ahead[3] > 2.5 * ahead[1] and plain.max() < 1.15 * plain.min()
    returns, dates = stock(0, lead=3)
    fit = volfit.fit(returns, vol="auto", events=dates)
    days = fit.forecast(3)["volatility"]
    size = fit.events.at["earnings", "extra_variance"]
    assert (days[3] / days[1]) ** 2 == pytest.approx(1 + size, rel=0.2)


def test_months_of_surprises_raise_the_forecast():
    growth = np.exp(np.maximum(np.arange(2000) - 1850, 0) / 80)
    returns = growth * np.random.default_rng(0).normal(size=2000)
    fit = volfit.fit(returns[:1850], vol="auto")
    plain = volfit.fit(returns[:1850], vol="auto", fixed={**fit.params, "correction": 0})
    ours, theirs = (one.update(returns[1850:]) for one in (fit, plain))
    assert 1 < ours.std_residuals[-80:].std() < theirs.std_residuals[-80:].std() - 0.08


def test_weekdays_that_differ_only_by_chance_are_left_nearly_alike():
    draws = np.random.default_rng(1).normal(size=(6, 1000))
    fits = [volfit.fit(pd.Series(row, DAYS[-1000:]), vol="auto") for row in draws]
    extras = pd.concat(fit.events["extra_variance"] for fit in fits)
    assert extras.abs().mean() < 0.025  # the weekdays' own variances are off by 0.08


def test_a_simulated_path_does_not_correct_itself_for_its_own_surprises():
    fit = volfit.fit(np.random.default_rng(0).normal(size=1500), vol="auto")
    plain = volfit.fit(fit.returns, vol="auto", fixed=fit.params.to_dict() | {"correction": 0})
    shocks = np.tile([1.3, -1.3], (1, 20))
    ends = [each.simulate(shocks=shocks).volatility[0, -1] for each in (fit, plain)]
    assert ends[0] == pytest.approx(ends[1], rel=0.02)
