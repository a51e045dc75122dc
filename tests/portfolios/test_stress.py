"""Stressed figures against plain pandas, and against simulations whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import volfit
from tests.portfolios.markets import dated
from volfit import InputError, SettingError
from volfit.portfolios.calendar import Daily
from volfit.portfolios.crises import as_close_as_then
from volfit.portfolios.filling import filling
from volfit.portfolios.history import History

HELD = {"USD": 5e6, "GBP": -2e6, "JPY": 3e6}


@pytest.fixture(scope="module")
def returns(rates):
    return np.log(rates).diff().iloc[1:]


@pytest.fixture(scope="module")
def book(returns):
    return volfit.portfolio(returns, HELD, window=500)


def losses_of(returns, held, horizon=10):
    changes = np.expm1(returns[list(held)].rolling(horizon).sum().dropna())
    return -(changes @ pd.Series(held))


def var_es(losses):
    ranked, count = np.sort(losses)[::-1], 0.025 * (len(losses) + 1)
    weights = np.clip(count - np.arange(len(ranked)), 0, 1)
    return np.quantile(losses, 0.99, method="weibull"), np.average(ranked, weights=weights)


def market(seed=0, days=3000):
    """B is 1.5 times A plus noise, C is unrelated, and all are four times as rough in 2002."""
    random, index = np.random.default_rng(seed), pd.bdate_range("2000", periods=days)
    a, noise, c = 0.01 * random.normal(size=(3, days)) * np.where(index.year == 2002, 4, 1)
    return pd.DataFrame({"A": a, "B": 1.5 * a + 0.7 * noise, "C": c}, index)


@pytest.mark.parametrize("horizon", [1, 10])
@pytest.mark.parametrize(
    "period",
    [
        "2008",
        2008,
        ("2008-01", "2008-12"),
        "2008-01-01 to 2008-12-31",
        (pd.Timestamp("2008"), 2008),
    ],
)
def test_a_named_period_is_its_overlapping_changes(book, returns, period, horizon):
    found = book.stress(period, horizon=horizon)
    expected = var_es(losses_of(returns.loc["2008"], HELD, horizon))
    assert (found.var, found.es) == pytest.approx(expected, rel=1e-10)
    assert found.contributions.sum().tolist() == pytest.approx(expected, rel=1e-10)
    assert not found.flags and "2008-12-31" in repr(found)


@pytest.mark.parametrize("held", [HELD, {"CHF": 1e6}, {"GBP": -1e6}], ids=str)
def test_the_worst_year_is_searched_beyond_the_window(returns, held):
    found = volfit.portfolio(returns, held, window=500).stress()
    losses = losses_of(returns, held).to_numpy()
    highest = max(var_es(losses[i : i + 243])[1] for i in range(losses.size - 242))
    own = returns.loc[str(found.start) : str(found.end)]
    assert found.es == pytest.approx(highest, rel=1e-10) and len(own) == 252
    assert found.var == pytest.approx(var_es(losses_of(own, held))[0], rel=1e-10)
    assert found.end < returns.index[-500].date()


def test_a_replay_is_the_change_in_value(book, rates):
    prices = rates.loc["2008-09-12":"2008-12-31", list(HELD)]
    path = (prices / prices.iloc[0] - 1) @ pd.Series(HELD)
    found = book.stress(replay=("2008-09-15", "2008-12-31"))
    assert (found.loss, found.worst_loss) == pytest.approx((-path.iloc[-1], -path.min()))
    assert found.contributions["loss"].sum() == pytest.approx(found.loss)
    assert not found.moves["implied"].any()


def test_a_level_is_linear_and_a_holiday_loses_no_move():
    returns = market().assign(Y=lambda table: 5 * table["C"])
    shut = returns.copy()
    shut.loc["2002-03-05", "A"] += shut.loc["2002-03-04", "A"]
    shut.loc["2002-03-04", "A"] = np.nan
    book = volfit.portfolio(shut, {"A": 1e6, "Y": -1e5}, levels=["Y"])
    moves = returns.loc["2002-03"].sum()
    found = book.stress(replay="2002-03")
    assert found.loss == pytest.approx(1e5 * moves["Y"] - 1e6 * np.expm1(moves["A"]))
    assert not found.flags
    assert book.stress(shocks={"Y": 0.5, "A": "-10%"}).loss == pytest.approx(150_000)
    with pytest.raises(SettingError, match="own unit"):
        book.stress(shocks={"Y": "1%"})


def test_a_seven_day_market_does_not_shorten_the_horizon():
    coin = pd.Series(
        np.random.default_rng(1).normal(0, 0.03, 4200), pd.date_range("2000", periods=4200)
    )
    returns = pd.concat([market()["A"], coin.rename("coin")], axis=1, sort=True)
    found = volfit.portfolio(returns, {"A": 1e6, "coin": 1e6}).stress("2002")
    weekdays = returns.fillna(0).cumsum().loc[market().index].diff().loc["2002"]
    assert found.es == pytest.approx(var_es(losses_of(weekdays, {"A": 1e6, "coin": 1e6}))[1])


def test_the_others_follow_a_shock_by_their_betas():
    books = (volfit.portfolio(market(seed), {"B": 1e6, "C": 1e6}) for seed in range(10))
    found = [book.stress(shocks={"A": -0.2}) for book in books]
    betas = sum(np.log1p(each.moves["move"]) for each in found) / np.log(0.8) / 10
    assert betas.to_dict() == pytest.approx({"A": 1, "B": 1.5, "C": 0}, abs=0.06)
    assert found[0].loss == pytest.approx(-1e6 * found[0].moves["move"][["B", "C"]].sum())


@pytest.mark.parametrize(("shocked", "other"), [("A", "east"), ("east", "A")])
def test_a_market_that_closes_at_another_hour_catches_up_with_a_shock(shocked, other):
    betas = []
    for seed in range(10):
        table = market(seed)
        table["east"] = 0.3 * table["A"] + 0.7 * table["A"].shift(fill_value=0)
        found = volfit.portfolio(table, {other: 1e6}).stress(shocks={shocked: -0.2})
        betas.append(np.log1p(found.moves["move"][other]) / np.log(0.8))
    assert np.mean(betas) == pytest.approx(1, abs=0.2)  # on one day, 0.3 and 0.5


def test_implied_falls_are_the_conditional_mean():
    returns = market().assign(D=lambda table: table["A"] + table["C"] + market(1)["C"])
    covariance = returns[[*"BDAC"]].iloc[-1000:].ewm(alpha=0.01).cov().to_numpy()[-4:]
    expected = covariance[:2, 2:] @ np.linalg.solve(covariance[2:, 2:], np.log([0.9, 1.05]))
    book = volfit.portfolio(returns, dict.fromkeys("ABCD", 1e6), window=500)
    found = book.stress(shocks={"A": -0.1, "C": 0.05})
    assert found.moves["move"][["B", "D"]].tolist() == pytest.approx(np.expm1(expected), rel=1e-8)
    assert (found.direct_loss, found.implied_loss) == pytest.approx(
        (5e4, -1e6 * np.expm1(expected).sum())
    )
    fixed = book.stress(shocks={"A": -0.1, "C": 0.05}, others="fixed")
    assert fixed.loss == pytest.approx(5e4) and not fixed.moves["implied"].any()
    assert not found.flags


def test_a_deeper_shock_never_turns_a_hedged_loss_into_a_gain():
    returns = market().assign(fear=lambda table: -7 * table["A"] + 3 * table["C"])
    book = volfit.portfolio(returns, {"A": 1e6, "fear": 3e4})
    found = [book.stress(shocks={"A": -fall}) for fall in (0.05, 0.2, 0.4, 0.7, 0.99)]
    assert np.diff([0, *(each.loss for each in found)]).min() > 0
    assert found[2].moves.at["fear", "move"] == pytest.approx(7 * 0.4, rel=0.1)
    assert book.stress(shocks={"A": 0.5}).moves.at["fear", "move"] > -1
    # Nor is a rise compounded where a replay has to imply it.
    returns.loc["2002-03", "A"] = -0.025
    returns.loc[:"2004", "fear"] = np.nan
    replay = volfit.portfolio(returns, {"A": 1e6, "fear": 3e4}).stress(replay="2002-03")
    assert replay.loss > 0 and 1 < replay.moves.at["fear", "move"] < 5


def test_a_books_stress_is_its_part_of_the_totals():
    late = market().assign(B=lambda table: table["B"].loc["2005":])
    desk = volfit.portfolio(late, {"x": {"A": 1e6, "C": 2e6}, "y": {"B": -1e6}})
    for asked in {"replay": "2002-03"}, {"shocks": {"A": -0.2}}:
        parts = desk.stress(**asked).contributions["loss"]
        assert desk.book("y").stress(**asked).loss == pytest.approx(parts["y"].sum())
    whole, x, y = (desk.book(name).stress("2002") for name in ("total", "x", "y"))
    pd.testing.assert_series_equal(x.pnl + y.pnl, whole.pnl)
    assert (-1e6 * np.expm1(whole.moves["B"])).tolist() == pytest.approx(y.pnl.tolist())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("start", ["2006", "2010-06"])
def test_a_filled_periods_es_holds_still_from_day_to_day(seed, start):
    late = market(seed).assign(B=lambda t: t["B"].loc[start:], C=lambda t: t["C"].loc[start:])
    held = {"A": 1e6, "B": -1e6, "C": 1e6}
    es = [volfit.portfolio(late[:-day], held, window=500).stress("2002").es for day in range(1, 12)]
    assert max(es) / min(es) < 1.05


@pytest.mark.parametrize("seed", range(12))
def test_so_does_that_of_new_series_with_loose_peers(seed):
    rng = np.random.default_rng(seed)
    returns = dated(0.01 * (rng.standard_t(3, (1200, 1)) + rng.standard_t(3, (1200, 8))))
    returns.loc["2010"] *= 3
    returns.iloc[:-130, :4] = np.nan
    es = []
    for day in range(1, 12):
        past = History.of({name: Daily.of(own.dropna()) for name, own in returns[:-day].items()})
        moves = past.scenarios(10, past.within("2010"))
        losses = np.repeat([1, -1], 4) @ [moves[name] for name in returns]
        es.append(np.sort(losses)[-6:].mean())
    assert max(es) / min(es) < 1.05


@pytest.mark.parametrize("days", [30, 60, 120])
def test_a_series_of_a_few_months_shares_the_roughness_of_a_crisis(days):
    whole = market()
    late = {name: Daily.of(own[-days if name == "B" else 0 :]) for name, own in whole.items()}
    past = History.of(late)
    filled = past.scenarios(1, past.within("2002"))["B"]
    assert filled.std() == pytest.approx(whole.loc["2002", "B"].std(), rel=0.3)


def test_the_worst_year_is_not_one_that_is_mostly_filled_in():
    late = market().assign(B=lambda table: table["B"].loc["2005":])
    mostly, partly = (volfit.portfolio(late, {"A": 1e6, "B": b}).stress() for b in (1e7, 1e5))
    assert mostly.filled <= 0.5 and mostly.searched_from.year == 2004
    assert partly.start.year in (2001, 2002) and partly.searched_from.year == 2000
    found = volfit.portfolio(late, {"A": 1e6}).stress(since="2003-06")
    assert found.searched_from.isoformat() == "2003-06-02" and found.es < partly.es / 2


def test_a_shock_to_a_peg_says_little_of_the_others(returns):
    book = volfit.portfolio(returns.loc[:"2015-01-14"], {"CHF": 1e6, "USD": 1e6}, window=500)
    assert [flag.code for flag in book.stress(shocks={"CHF": -0.2}).flags] == ["far_shocks"]


@pytest.mark.parametrize("name", ["B", "C"])
def test_a_series_that_had_not_begun_is_as_risky_as_it_would_have_been(name):
    ratios = []
    for seed in range(8):
        whole, held = market(seed), {"A": 5e5, name: 1e6}
        late = whole.assign(**{name: whole[name].loc["2005":]})
        found = volfit.portfolio(late, held).stress("2002", horizon=1)
        ratios.append(found.es / var_es(losses_of(whole.loc["2002"], held, 1))[1])
        assert [flag.code for flag in found.flags] == ["no_history"] and found.filled > 0.4
        assert name in found.flags[0].message
    assert np.mean(ratios) == pytest.approx(1, abs=0.12)


def test_series_that_had_not_begun_draw_together_in_a_crisis_as_the_others_did():
    index, ratios = pd.bdate_range("2000", periods=2000), []
    shared = np.where(index.year == 2002, 0.75, 0.25)[:, None]
    for seed in range(8):
        noise = np.random.default_rng(seed).normal(0, 0.01, (index.size, 11))
        moves = np.sqrt(shared) * noise[:, :1] + np.sqrt(1 - shared) * noise[:, 1:]
        whole = pd.DataFrame(moves, index, list("ABCDEFGHIJ"))
        whole.loc["2002-03"] -= 0.01
        late = whole.assign(**{name: whole[name].loc["2004":] for name in "ABCDE"})
        books = (volfit.portfolio(table, dict.fromkeys(whole, 1e6)) for table in (late, whole))
        found, true = (
            np.array([book.stress("2002", horizon=1).es, book.stress(replay="2002-03").loss])
            for book in books
        )
        ratios.append(found / true)
    assert np.mean(ratios, axis=0) == pytest.approx([1, 1], abs=0.06)


def test_a_replay_implies_what_a_series_lacks():
    late = market().assign(B=lambda table: table["B"].loc["2005":])
    found = volfit.portfolio(late, {"A": 1, "B": 1e6}).stress(replay="2002-03")
    moves = np.log1p(found.moves["move"])
    assert moves["B"] / moves["A"] == pytest.approx(1.5, abs=0.12)
    assert found.moves["implied"].tolist() == [False, True] and found.flags
    with pytest.raises(InputError, match="history runs from 2005"):
        volfit.portfolio(late, {"B": 1e6}).stress("2002")


def test_a_period_that_the_history_cuts_short_is_flagged(book):
    assert [flag.code for flag in book.stress(("1990", "2008")).flags] == ["period_cut"]
    assert [flag.code for flag in book.stress(("2008-07", "2008-12")).flags] == ["few_changes"]


def test_returns_without_dates_take_day_numbers():
    returns = market().reset_index(drop=True)
    found = volfit.portfolio(returns, {"A": 1e6}).stress((500, 800))
    assert found.es == pytest.approx(var_es(losses_of(returns.loc[500:800], {"A": 1e6}))[1])


@given(st.floats(0.01, 100))
def test_stress_grows_with_the_positions(book, times):
    larger = book.what_if({name: (times - 1) * amount for name, amount in HELD.items()})
    assert larger.stress("2008").es == pytest.approx(times * book.stress("2008").es)


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"period": "2008-13"}, "a year, a month or a date"),
        ({"period": ("2009", "2008")}, "ends before"),
        ({"period": "2008-10"}, "replay the episode"),
        ({"period": (5, 80)}, "names none"),
        ({"replay": "2040"}, "history runs from"),
        ({"replay": "2008", "period": "2008"}, "separate tests"),
        ({"replay": "2008", "horizon": 1}, "is for a period"),
        ({"shocks": {"USD": -20}}, "no price"),
        ({"shocks": {"USD": np.nan}}, "must be a number"),
        ({"shocks": {"USDD": 0.1}}, "Did you mean 'USD'"),
        ({"shocks": 5}, "must be a mapping"),
        ({"shocks": {}}, "at least one"),
        ({"period": "2008", "since": "2005"}, "search for the worst"),
        ({"others": "fixed"}, "give shocks"),
        ({"shocks": {"USD": 0.1}, "others": "zero"}, "others must be"),
        ({"since": "2026-06"}, "a year's history"),
        ({"horizon": 300}, "a horizon within it"),
    ],
    ids=str,
)
def test_refusals(book, asked, words):
    with pytest.raises(volfit.VolfitError, match=words):
        book.stress(**asked)


def test_a_filled_series_draws_closer_in_a_crisis_and_keeps_its_variance():
    rng, crisis = np.random.default_rng(0), slice(500, 1000)
    correlation = np.full(4000, 0.3)
    correlation[crisis] = 0.7
    common, own = rng.normal(size=4000), rng.normal(size=(12, 4000))
    z, known = np.sqrt(correlation) * common + np.sqrt(1 - correlation) * own, np.ones((12, 4000))
    known[0, :2000] = 0
    filled = sum(as_close_as_then(filling(z * known, known, np.arange(4000)), known[:1] > 0))[0]
    assert filled[crisis].var() == pytest.approx(1, rel=0.15)
    assert np.corrcoef(filled[crisis], z[1:, crisis])[0, 1:].mean() == pytest.approx(0.7, abs=0.12)
