"""VaR and contributions against the truth, where series have drawn together or come apart."""

import numpy as np
import pandas as pd
import pytest

import volfit
from tests.portfolios.markets import Z99, changed, half_a_day_apart, one_factor


@pytest.mark.parametrize(
    ("before", "after", "hedge"),
    [(0.95, 0.6, -1), (0.95, 0.6, -0.85), (0.6, 0.95, -1), (0.2, 0.8, 1), (-0.5, 0.3, 1)],
)
@pytest.mark.parametrize("horizon", [1, 10])
def test_var_and_its_parts_follow_a_correlation_that_has_changed(before, after, hedge, horizon):
    amounts, ratios, signs = 1e6 * np.array([1, hedge]), [], []
    parts = amounts * (np.array([[1, after], [after, 1]]) @ amounts)
    truth = 0.01 * Z99 * np.sqrt(horizon * parts.sum())
    for seed in range(40):
        held = dict(zip("ab", amounts, strict=True))
        book = volfit.portfolio(changed(seed, before, after), held, levels=["a", "b"])
        risk = book.risk(horizon=horizon)
        ratios.append(risk.var / truth)
        large = np.abs(parts) > parts.sum() / 5
        signs += [*(np.sign(risk.contributions["var"]) == np.sign(parts))[large]]
    assert np.mean(ratios) == pytest.approx(1, abs=0.12)
    assert np.median(np.abs(np.array(ratios) - 1)) < 0.15
    assert np.mean(signs) >= 0.9


def test_a_hedge_that_has_come_apart_is_seen_among_many_other_series():
    ratios = []
    for seed in range(4):
        returns = changed(seed, 0.95, 0.6, others=60)
        held = {"pair": {"a": 1e6, "b": -1e6}, "rest": dict.fromkeys(returns.columns[2:], 1e6)}
        table = volfit.portfolio(returns, held).by_book()
        truths = [np.sqrt(2 * (1 - 0.6)), np.sqrt(60**2 * 0.36 + 60 * 0.64)]
        ratios.append(table.loc[["pair", "rest"], "var"] / truths / (1e4 * Z99))
    assert np.mean(ratios, axis=0) == pytest.approx([1, 1], abs=0.12)


@pytest.mark.parametrize("sign", [1, -1])
def test_ten_days_allow_for_closes_half_a_day_apart(sign):
    truth, errors = 1e6 * 0.01 * np.sqrt(20 + sign * 19 * 0.9) * Z99, []
    for seed in range(8):
        book = volfit.portfolio(half_a_day_apart(seed), {"a": 1e6, "b": sign * 1e6}, levels=[*"ab"])
        errors.append(book.risk(horizon=10).var / truth - 1)
    # Days drawn apart would be 12% too low for the long book, and 95% too high for the hedge.
    assert abs(np.mean(errors)) < 0.06 and np.median(np.abs(errors)) < 0.15


@pytest.mark.parametrize("horizon", [1, 10])
@pytest.mark.parametrize("others", [0, 40, 230])
def test_a_tight_hedge_gets_no_noise_from_the_pairing(horizon, others):
    """A fund tracks ten stocks closely, and three yields have a still tighter butterfly."""
    rng = np.random.default_rng(0)
    level, slope, bend, market, error = rng.standard_t(5, (5, 1500)) * (3 / 5) ** 0.5
    stocks = 0.006 * market[:, None] + 0.008 * rng.normal(size=(1500, 10 + others))
    returns = pd.DataFrame(stocks).assign(
        fund=stocks[:, :10].mean(axis=1) + 3e-4 * error,
        short=0.05 * (level - 0.1 * slope),
        middle=0.05 * (level + 0.005 * bend),
        long=0.05 * (level + 0.1 * slope),
    )
    held = {
        "basis": dict.fromkeys(range(10), 1e6) | {"fund": -1e7},
        "fly": {"short": 1e6, "middle": -2e6, "long": 1e6},
        "rest": dict.fromkeys(range(10 + others), 1e6),
    }
    fixed = {"alpha": 0, "beta": 0}  # so that all the noise would be the pairing's
    desk = volfit.portfolio(returns, held, levels=returns.columns, fixed=fixed)
    found = [desk.book(name).risk(horizon=horizon).volatility for name in ("basis", "fly")]
    assert np.array(found) / horizon**0.5 == pytest.approx([3000, 500], rel=0.12)


def test_a_very_large_set_keeps_each_variance_and_follows_a_hedge():
    returns = changed(0, 0.95, 0.6, others=260)
    held = {"pair": {"a": 1e6, "b": -1e6}, "rest": dict.fromkeys(returns.columns[2:], 1e6)}
    desk = volfit.portfolio(returns, held)
    own = volfit.portfolio(returns, {"a": 1}).moves()["a"]
    assert desk.moves()["a"].std() == pytest.approx(own.std(), rel=0.01)
    assert desk.book("pair").risk().var == pytest.approx(1e4 * Z99 * 0.8**0.5, rel=0.15)


def test_ten_days_keep_a_series_own_autocorrelation():
    market = one_factor()
    market["b"] = market["b"].rolling(2, min_periods=1).mean()
    desk = volfit.portfolio(market, {"x": {"a": 1e6}, "y": {"b": 1e6}})
    own = volfit.fit(market["b"]).risk(horizon=10, amount=1e6)
    assert "autocorrelated" in [flag.code for flag in own.flags]
    assert desk.book("y").risk(horizon=10).es == pytest.approx(own.es, rel=0.05)


@pytest.mark.parametrize("name", "abcde")
@pytest.mark.parametrize("model", [{}, {"vol": "gjr", "dist": "t"}], ids=str)
def test_a_crash_in_a_long_position_does_not_lower_a_long_books_var(name, model):
    calm, held = one_factor(), dict.fromkeys("abcde", 1e6)
    crashed = calm.copy()
    crashed.loc[calm.index[-1], name] = np.log(0.55)
    before, after = (volfit.portfolio(each, held, **model).risk() for each in (calm, crashed))
    assert after.var > before.var and after.es > before.es


def test_an_unchanged_positions_part_of_the_var_is_steady():
    market, held = one_factor(), {"a": 5e6, "b": -1e6, "c": 5e5}
    risks = [volfit.portfolio(market.iloc[: 1480 + d], held, window=1000).risk() for d in range(20)]
    # As a share of its own risk, of which the one scenario at the VaR would be 40% noise.
    shares = pd.DataFrame([risk.contributions["var"] for risk in risks])[["b", "c"]]
    own = Z99 * market[["b", "c"]].std() * [1e6, 5e5]
    assert (shares.diff().std() / own).max() < 0.04
